:- module(turn_gate, [verified/2]).     % +Case, -Report
:- use_module(library(apply), [foldl/5, include/3, maplist/3, maplist/4]).
:- use_module(library(lists), [append/2, append/3, list_to_set/2, member/2, nth0/3]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english', [singular/2]).
:- use_module(currencies, [miscoined/4]).
:- use_module(evidence, [evidence/3, measure_word/2]).
:- use_module(figures, [lexed/2, value_figure/2]).
:- use_module(mentions).
:- use_module(origins, [leaf/3]).
:- use_module(relations, [grounded/2]).
:- use_module(statements, [key_fact/3, misstated/5]).
:- use_module(tracing, [counts/2, key_item/4, traced/4]).

/** <module> The evidence gate: an answer passes if the results bear out all that it can be held to

That is each of its figures, with the labels that it attaches; each name; each "highest", "more than" and "fell";
and each claim of a relation.
*/

most_faults(8).
most_inferences(40_000_000).

%!  verified(+Case:dict, -Report:dict) is det.
%   Case has the `answer`, the `goal`, the `results`, the `claims` that are stated apart, and their `namespace`.
%   Report has `passed`, a verdict on each of the `figures` and `claims`, and the `critique` for a retry.
verified(Case, _{passed: @(Passed), figures: Figures, claims: Claims, critique: Critique}) :-
    grounded(Case, Claims),
    most_inferences(Most),
    call_with_inference_limit(once(checked(Case, Claims, Figures, Critique)), Most, Outcome),
    (   Outcome == inference_limit_exceeded
    ->  Figures = [],
        Critique = ["The answer and its evidence are too long to check together. Narrow the results, or say less."]
    ;   true
    ),
    ( Critique == [] -> Passed = true ; Passed = false ).

checked(Case, Claims, Figures, Critique) :-
    _{answer: Answer, goal: Asked, results: Results} :< Case,
    evidence(Results, Facts, Labels),
    maplist(items(Facts, Labels), [Asked, Answer], [GoalItems, Items]),
    item_words(GoalItems, Words),
    findall(num(Limit, 1, plain), ( member(Result, Results), leaf(Result.args, [limit], Limit) ), Limits),
    uses(Items, Uses),
    maplist(judged(Facts, _{items: GoalItems, words: Words, answer: Items, limits: Limits}), Uses, Verdicts),
    maplist(figure_report, Uses, Verdicts, Measurements),
    findall(Key, key_report(Items, Facts, Key), Keys),
    append(Measurements, Keys, Figures),
    findall(Fault,
            (   nth0(Place, Uses, Use), nth0(Place, Verdicts, Verdict),
                ( Verdict = traced(Fact) -> miscoined(Use, Fact, Case, Fault) ; figure_fault(Verdict, Use, Fault) )
            ;   member(Claim, Claims), claim_fault(Claim.verdict, Claim, Fault)
            ;   sentences(Items, Sentences), member(Sentence, Sentences),
                misstated(Sentence, Results, Facts, Words, Fault)
            ;   stranger(Case, Claims, Items, Verdicts, Name),
                format(string(Fault), "Nothing in the results bears out \"~w\". Leave it out.", [Name])
            ),
            Faults0),
    list_to_set(Faults0, Faults),
    most_faults(Most),
    findall(Fault, limit(Most, member(Fault, Faults)), Critique).

judged(Facts, Goal, Use, Verdict) :-
    traced(Use, Facts, Goal, Verdict).

items(Facts, Labels, Text, Items) :-
    lexed(Text, Tokens0),
    prose([nl|Tokens0], 1, [nl|Tokens1]),
    untabled(Tokens1, Tokens),
    marked(Labels, Tokens, Marked),
    ranks_joined(Marked, Joined),
    zeros(Joined, Facts, Items0),
    foldl(keyed(Facts), Items0, Items, [], _).

%   In "EMEA has 45,000, which is the highest", the rank is said of what stands before the comma.
ranks_joined([], []).
ranks_joined([Item|After], Items) :-
    ( memberchk(Item, [p(','), w(and, _)]), phrase(bare_rank, After, _) -> Items = More ; Items = [Item|More] ),
    ranks_joined(After, More).

bare_rank -->
    [w(Word, _)], { memberchk(Word, [and, which, that, it, making, is, was, by, far, the, second, third]) }, !,
    bare_rank.
bare_rank -->
    [w(Word, _)], { measure_word(Measure, Word), memberchk(Measure, [max, min]) },
    ( [w(of, _), w(all, _)] -> [] ; [w(overall, _)] -> [] ; [] ),
    \+ [p(','), lab(_, _, _)],          % "The largest, AMER, has"
    ( [Next] -> { memberchk(Next, [nl, p('.'), p(','), p(;), p(!)]) } ; [] ).

%   "None" and "no deals" are figures.
zeros([], _, []).
zeros([Item0|After], Facts, [Item|Items]) :-
    (   Item0 = w(Word, Text),
        ( memberchk(Word, [none, nothing]) ; Word == no, counts_none(After, Facts) )
    ->  Item = fig(num(0, 1, plain), Text)
    ;   Item = Item0
    ),
    zeros(After, Facts, Items).

counts_none(After, Facts) :-
    member(Fact, Facts),
    ( counts(_{after: After}, Fact.things) ; Fact.role == cell, counts(_{after: After}, Fact.words) ).

keyed(Facts, Item0, Item, Before, [Item|Before]) :-
    key_item(Facts, Before, Item0, Item).

%   Without what only looks like a figure: the numbers of a list's items, "2nd", "one of", "the one".
prose([], _, []).
prose([Token|Tokens0], Next, [Token|Prose]) :-
    (   Token == nl,
        Tokens0 = [fig(num(Next, 1, plain), _), p(Mark), Word|Rest],
        memberchk(Mark, ['.', ')']),
        Word \== nl
    ->  Tokens = [Word|Rest],
        Later is Next + 1
    ;   Tokens0 = [fig(num(Value, _, _), Text), Following|Rest],
        (   Following = w(Ending, _), memberchk(Ending, [st, nd, rd, th]), Value =< 10
        ;   downcase_atom(Text, one),
            ( Following = w(of, _) ; Token = w(Lead, _),
              memberchk(Lead, [the, no, this, that, which, any, each, largest, smallest]) )
        )
    ->  Tokens = [Following|Rest],
        Later = Next
    ;   Tokens = Tokens0,
        Later = Next
    ),
    prose(Tokens, Later, Prose).

%   Each cell of a Markdown table is read after its heading, as a segment of its own.
untabled(Tokens, Prose) :-
    pieces(nl, Tokens, Lines),
    foldl(table_line, Lines, Lists, none, _),
    append(Lists, Prose).

table_line(Line, Prose, Headings0, Headings) :-
    (   Line = [p('|')|_]
    ->  pieces(p('|'), Line, Cells),
        (   Headings0 == none
        ->  Headings = Cells,
            append(Cells, Said)
        ;   Headings = Headings0,
            findall(Token, table_token(Headings, Cells, Token), Said)
        )
    ;   Headings = none,
        Said = Line
    ),
    append(Said, [nl], Prose).

table_token(Headings, Cells, Token) :-
    nth0(Place, Cells, Cell),
    Cell \== [],
    (   Cell = [fig(_, _)|_],
        nth0(Place, Headings, Heading),
        member(Token, Heading)
    ;   member(Token, Cell)
    ;   Token = p(',')
    ).

pieces(Mark, Tokens, Pieces) :-
    (   append(First, [Mark|Rest], Tokens)
    ->  Pieces = [First|More],
        pieces(Mark, Rest, More)
    ;   Pieces = [Tokens]
    ).

figure_report(Use, Verdict, Report) :-
    (   Verdict = traced(Fact)
    ->  Report = _{text: Use.text, verdict: traced, step: Fact.step, binding: Fact.binding}
    ;   functor(Verdict, Name, _),
        Report = _{text: Use.text, verdict: Name}
    ).

key_report(Items, Facts, _{text: Text, verdict: traced, step: Step, binding: Binding}) :-
    member(lab(Dimension, fig(Said), Text), Items),
    once(( key_fact(Facts, lab(Dimension, fig(Said), Text), Fact), _{step: Step, binding: Binding} :< Fact )).

figure_fault(untraced, Use, Fault) :-
    format(string(Fault), "~w is in no result. Copy figures from a result, and have a tool compute any other.",
           [Use.text]).
figure_fault(mislabelled(Fact), Use, Fault) :-
    findall(Word,
            (   member(Word, Fact.words)
            ;   Fact.role == rows, Word = 'number of rows'
            ;   ( member(_-Key, Fact.labels) ; member(scope(_-Key, is, _), Fact.scope) ),
                key_text(Key, Word)
            ),
            Words),
    atomic_list_concat(Words, ', ', About),
    format(string(Fault), "~w is not what the answer calls it. In ~w it belongs to: ~w. Say just that beside it.",
           [Use.text, Fact.step, About]).

key_text(Key, Text) :-
    (   Key = fig(date(Year, Month, Day))
    ->  include(\==(any), [Year, Month, Day], Parts),
        format(atom(Text), "~w", [Parts])
    ;   Key = fig(num(Value, _, _))
    ->  ( integer(Value) -> Text = Value ; Text is float(Value) )
    ;   atomic_list_concat(Key, ' ', Text)
    ).

claim_fault(unsupported, Claim, Fault) :-
    \+ get_dict(fact, Claim, _),
    format(string(Fault), "No fact says that ~w ~w ~w.", [Claim.subject, Claim.relation, Claim.object]).
claim_fault(Verdict, Claim, Fault) :-
    get_dict(fact, Claim, Fact),
    format(string(Fault), "The claim about ~w and ~w is ~w. The fact is: ~w ~w ~w.",
           [Claim.subject, Claim.object, Verdict, Fact.subject, Fact.relation, Fact.object]).

%   A name, a code or a word for a quantity that neither the goal nor a result has. A sentence's first word is
%   taken for a name where its figure belongs to a row that the answer does not name.
stranger(Case, Claims, Items, Verdicts, Written) :-
    findall(Token, suspect(Items, Verdicts, Token), Suspects),
    Suspects \== [],
    findall(Word, familiar(Case, Claims, Word), Familiar),
    member(w(Word, Written), Suspects),
    singular(Word, One),
    \+ memberchk(One, Familiar),
    \+ measure_word(_, One).

suspect(Items, Verdicts, Token) :-
    append(_, [Previous, Token|After], [nl|Items]),
    (   Token = w(Word, _),
        ( quantity(Word) ; Previous = w(a, _), memberchk(Word, [third, quarter, fifth, tenth]) )
    ->  true
    ;   name_token(Token),
        (   Previous = w(_, _)
        ->  true
        ;   After = [Next|_],
            leads_on(Next),
            \+ memberchk(lab(_, _, _), Items),
            member(traced(Fact), Verdicts),
            ( Fact.labels \== [] ; Next = w(_, _) )
        ->  true
        )
    ).
suspect(Items, _, w(Char, Char)) :-
    member(p(Char), Items),
    numeral(Char).

leads_on(Next) :-
    (   Next = w(Verb, _)
    ->  memberchk(Verb, [has, had, have, leads, made, sold])
    ;   Next \== p(',')
    ).

quantity(Word) :-
    (   memberchk(Word, [ half, twice, double, doubled, triple, tripled, thirds, quarters, dozens, hundreds,
                          thousands, millions, billions, hundred, thousand, million, billion, profit, profitable,
                          unprofitable ])
    ->  true
    ;   sub_atom(Word, _, 1, _, Char),
        numeral(Char)
    ->  true
    ).

%   ASCII digits, fractions, Arabic, Devanagari and full-width digits.
numeral(Char) :-
    char_code(Char, Code),
    member(First-Last, [0x30-0x39, 0xBC-0xBE, 0x660-0x669, 0x6F0-0x6F9, 0x966-0x96F, 0x2150-0x218F, 0xFF10-0xFF19]),
    between(First, Last, Code),
    !.

familiar(Case, Claims, Word) :-
    (   Text = Case.goal
    ;   Text = 'USD EUR GBP'
    ;   member(Claim, Claims), Claim.verdict \== unsupported, member(Text, [Claim.subject, Claim.object])
    ;   member(Result, Case.results),
        Seen = [Result.id, Result.tool, Result.get(card/name, ''), Result.get(data, []), Result.get(columns, [])],
        leaf(Seen, Path, Value),
        member(Text, [Value|Path])
    ),
    atom(Text),
    \+ value_figure(Text, num(_, _, _)),
    ( label_key(Text, Key) ; name_words(Text, Words), maplist(singular, Words, Key) ),
    member(Word, Key).
