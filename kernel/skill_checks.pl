:- module(skill_checks,
          [ flaw/3,                     % +Trace, +Candidate, -Doubt
            replay_flaw/3,              % +Held, +Broke, -Doubt
            names_position/3,           % +Forbidden, +Text, -What
            quoted_from/3,              % +Lines, +Quote, -Line
            direction/2,                % +Verify, -Mode
            recipe_clauses/1,           % -Names
            categories/1,               % -Names
            commit_verdict/3,           % +Mesh, +Score, -Verdict
            learning_says/2             % +Mesh, ?Goal
          ]).
:- use_module(library(apply), [exclude/3, maplist/2]).
:- use_module(library(error), [existence_error/2]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(packs, [first_says/2]).

/** <module> What may enter the skill library

No judge's score overrides these checks. A Doubt is `_{kind, text, refs}`, and is
what the miner rewrites from. Packs speak through these hooks:

  - commit_confidence(-Least): the product of advantage and grounding at which a skill commits.
  - skill_rewrites(-Count): how often the miner may rewrite a candidate in one sleep.
  - skill_candidates(-Count): how many candidates one sleep judges.
  - skill_failures(-Count): sleep quarantines a skill that has failed so many times in a row.
*/

:- multifile packs:hook/1.
packs:hook(commit_confidence/1).
packs:hook(skill_rewrites/1).
packs:hook(skill_candidates/1).
packs:hook(skill_failures/1).

%!  learning_says(+Mesh:atom, ?Goal) is det.
%   @error existence_error(hook, Goal) if no pack answers it, so that nothing commits by default.
learning_says(Mesh, Goal) :-
    (   first_says(Mesh, Goal)
    ->  true
    ;   existence_error(hook, Goal)
    ).

%!  commit_verdict(+Mesh:atom, +Score, -Verdict:atom) is det.
%   Score is score(Advantage, Grounding, Weakness), or `pending`, `timed_out` or `failed`.
commit_verdict(Mesh, score(Advantage, Grounding, _), Verdict) :-
    !,
    learning_says(Mesh, commit_confidence(Least)),
    (   \+ maplist(fraction, [Advantage, Grounding])
    ->  Verdict = failed
    ;   Advantage * Grounding >= Least
    ->  Verdict = commit
    ;   Verdict = low
    ).
commit_verdict(_, Unscored, Verdict) :-
    (   memberchk(Unscored, [pending, timed_out])
    ->  Verdict = Unscored
    ;   Verdict = failed
    ).

fraction(Number) :-
    number(Number),
    Number >= 0,
    Number =< 1.

%!  recipe_clauses(-Names:list(atom)) is det.
recipe_clauses([when, do, expect, verify, avoid]).

%!  categories(-Names:list(atom)) is det.
categories([mechanic, strategy, metacognitive, meta_skill, heuristic, invariant]).

%!  direction(+Verify:text, -Mode:atom) is semidet.
direction(Verify, Mode) :-
    member(Tag-Mode, ['[EXPLOIT]'-exploit, '[EXPLORE]'-explore]),
    sub_atom(Verify, 0, _, _, Tag),
    !.

%!  flaw(+Trace:dict, +Candidate:dict, -Doubt:dict) is semidet.
%   The first thing that is wrong with what Candidate says.
flaw(Trace, Candidate, _{kind: Kind, text: Text, refs: []}) :-
    once(flaw_(Trace, Candidate, Kind, Format-Arguments)),
    format(string(Text), Format, Arguments).

flaw_(_, Candidate, form, Why) :-
    malformed(Candidate, Why).
flaw_(_, Candidate, quote, "The evidence \"~w\" has fewer than 10 words."-[Quote]) :-
    member(Quote, Candidate.evidence),
    split_string(Quote, " \t\n", "", Parts),
    exclude(==(""), Parts, Words),
    length(Words, Count),
    Count < 10.
flaw_(Trace, Candidate, quote, "The evidence \"~w\" is not in the trace."-[Quote]) :-
    member(Quote, Candidate.evidence),
    \+ quoted_from(Trace.lines, Quote, _).
flaw_(Trace, Candidate, coordinate, "It names ~w. Say what must relate to what."-[What]) :-
    Trace.get(positional, @(true)) == @(true),
    claim(Candidate, Text),
    names_position(Trace.get(forbidden, []), Text, What).

malformed(Candidate, "The summary must be 1 to 1,024 characters."-[]) :-
    \+ ( get_dict(summary, Candidate, Summary), said(Summary), atom_length(Summary, Length), Length =< 1024 ).
malformed(Candidate, "The recipe has no `~w` clause."-[Name]) :-
    recipe_clauses(Names),
    member(Name, Names),
    \+ ( get_dict(recipe, Candidate, Recipe), is_dict(Recipe), get_dict(Name, Recipe, Clause), said(Clause) ).
malformed(Candidate, "The `verify` clause must open with [EXPLOIT] or [EXPLORE]."-[]) :-
    \+ direction(Candidate.recipe.verify, _).
malformed(Candidate, "The category must be one of ~w."-[Names]) :-
    categories(Names),
    \+ ( get_dict(category, Candidate, Category), memberchk(Category, Names) ).
malformed(Candidate, "It quotes no evidence."-[]) :-
    \+ get_dict(evidence, Candidate, [_|_]).
malformed(Candidate, "It has no expectation that can be replayed."-[]) :-
    \+ ( get_dict(expectation, Candidate, Expectation), is_dict(Expectation) ).

said(Text) :-
    ( atom(Text) ; string(Text) ),
    normalize_space(codes([_|_]), Text),
    !.

%!  quoted_from(+Lines:list(dict), +Quote:text, -Line:dict) is nondet.
quoted_from(Lines, Quote, Line) :-
    member(Line, Lines),
    once(sub_string(Line.text, _, _, _, Quote)).

claim(Candidate, Text) :-
    (   Text = Candidate.summary
    ;   get_dict(_, Candidate.recipe, Text)
    ;   member(Field, [applicability_conditions, retrieval_labels]),
        member(Text, Candidate.get(Field, []))
    ).

%!  names_position(+Forbidden:list(atom), +Text:text, -What:atom) is nondet.
%   Text names a coordinate, a level, or one of the Forbidden tasks.
names_position(Forbidden, Text, What) :-
    symbols(Text, Symbols),
    append(_, Rest, Symbols),
    names(Forbidden, Rest, What).

names(_, [Word|After], What) :-
    numbered(Word, What),
    (   After = [Next|_]
    ;   After = [Sign, Next|_],
        memberchk(Sign, [=, :, #, -, '_', '(', number])
    ),
    (   integer(Next)
    ;   What == 'a level',
        memberchk(Next, [one, two, three, four, five, six, seven, eight, nine, ten])
    ).
names(_, [Number, Suffix, Word|_], What) :-
    integer(Number),
    memberchk(Suffix, [st, nd, rd, th]),
    numbered(Word, What).
names(_, [Ordinal, level|_], 'a level') :-
    memberchk(Ordinal, [first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth]).
names(_, [Open, X, ',', Y|_], 'a coordinate') :-
    memberchk(Open, ['(', '[', at, to, cell, position]),
    integer(X),
    integer(Y).
names(Forbidden, Symbols, 'the task') :-
    member(Name, Forbidden),
    symbols(Name, [First|Others]),
    append([First|Others], _, Symbols).

numbered(Word, 'a level') :-
    memberchk(Word, [level, levels, lvl]).
numbered(Word, 'a coordinate') :-
    memberchk(Word, [row, rows, column, columns, col, cols, x, y]).

%   Text as lower-case runs of letters, integers, and single marks.
symbols(Text, Symbols) :-
    string_lower(Text, Lower),
    string_codes(Lower, Codes),
    phrase(symbols(Symbols), Codes).

symbols(Symbols) --> [Code], { code_type(Code, space) }, !, symbols(Symbols).
symbols([Number|Symbols]) --> run(digit, [C|Cs]), !, { number_codes(Number, [C|Cs]) }, symbols(Symbols).
symbols([Word|Symbols]) --> run(letter, [C|Cs]), !, { atom_codes(Word, [C|Cs]) }, symbols(Symbols).
symbols([Mark|Symbols]) --> [Code], !, { char_code(Mark, Code) }, symbols(Symbols).
symbols([]) --> [].

run(Class, [Code|Codes]) --> [Code], { of_class(Class, Code) }, !, run(Class, Codes).
run(_, []) --> [].

of_class(digit, Code) :-
    between(0'0, 0'9, Code).
of_class(letter, Code) :-
    code_type(Code, alnum),
    \+ of_class(digit, Code).

%!  replay_flaw(+Held:list(atom), +Broke:list(atom), -Doubt:dict) is semidet.
%   A skill's expectation must apply somewhere in the trace, and be right wherever it applies.
replay_flaw(_, [Ref|Refs], _{kind: replay, text: Text, refs: [Ref|Refs]}) :-
    !,
    length([Ref|Refs], Count),
    format(string(Text), "On replay its expectation is wrong ~d time(s), first at ~w.", [Count, Ref]).
replay_flaw([], [], _{kind: replay, text: "Its expectation applies nowhere in the trace.", refs: []}).
