:- module(survey, [survey/4]).          % +File, +Text, +Headed, -Survey
:- use_module(library(apply), [convlist/3]).
:- use_module(library(lists), [list_to_set/2, member/2, subset/2]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(library(solution_sequences), [distinct/2]).
:- use_module(packs, [syntax_advice/2]).
:- use_module(vocabulary, []).

/** <module> What kind of pack a file is, told by reading it and running none of it

A file that defines a hook is `policy`, unless it declares itself a battery. A
file of plunit tests is `tests`. Any other is for a `cell`.

So a slip in the name of its only hook would turn a policy into a harmless cell
pack. To catch that, a clause that nothing calls is checked for three signs that
it was meant to judge a call: a name near a hook's, a first argument called
`Call`, and a question from the vocabulary about that argument.
*/

:- op(600, xfx, ::).

%!  survey(+File:atom, +Text:text, +Headed:boolean, -Survey:dict) is det.
%   Headed says that Text has a `Battery:` comment. Survey has the `kind`, whether it is a `declared`
%   battery, the `problems` that break it, `warnings`, `unreadable` places, and what its manifest says.
%   It is `meant_as_policy` if it is policy, or would be but for a slip.
survey(File, Text, Headed, Survey) :-
    setup_call_cleanup(open_string(Text, In), items(In, Items), close(In)),
    convlist(item_clause, Items, Clauses),
    findall(Name/Arity, ( member(clause(Head, _, _, _), Clauses), functor(Head, Name, Arity) ), All),
    list_to_set(All, Defined),
    truth(( Headed == @(true) ; manifest(Clauses, module, _) ), Declared),
    kind(Declared, Defined, Items, Kind),
    findall(Severity-Complaint,
            complaint(Kind, Declared, File, Items, Clauses, Defined, Severity, Complaint),
            Found),
    findall(Problem, member(problem-Problem, Found), Problems),
    findall(Warning, member(warning-Warning, Found), Warnings),
    findall(Place,
            ( member(unreadable(Line, What), Items), syntax_advice(What, Said),
              placed(File, Line, "syntax error: ~w"-[Said], Place) ),
            Unreadable),
    truth(( member(term(Term, _, _), Items), weighted(Term) ), Weighted),
    findall(Key-Entries, ( member(Key, [module, exports, inputs, needs]),
                           findall(Entry, manifest(Clauses, Key, Entry), Entries)
                         ),
            Pairs),
    dict_pairs(Manifest, _, Pairs),
    findall(Shown, ( member(Name/Arity, Defined), format(string(Shown), "~w/~w", [Name, Arity]) ), Predicates),
    truth(( Declared == @(false), ( Kind == policy ; Problems \== [] ; unread_hook(Items, Text) ) ), Meant),
    Survey = _{kind: Kind, declared: Declared, problems: Problems, warnings: Warnings, unreadable: Unreadable,
               weighted: Weighted, manifest: Manifest, predicates: Predicates, meant_as_policy: Meant}.

%   Some line begins as a hook's clause does.
unread_hook(Items, Text) :-
    memberchk(unreadable(_, _), Items),
    split_string(Text, "\n", "", Lines),
    member(Line, Lines),
    split_string(Line, "(,", "", [Start, First|_]),
    \+ sub_string(Start, _, _, _, " "),
    (   First == "Call"
    ;   atom_string(Name, Start), packs:hook(Name/_), string_code(1, First, Code), code_type(Code, prolog_var_start)
    ).

:- meta_predicate truth(0, -).
truth(Goal, @(Truth)) :-
    (   \+ Goal
    ->  Truth = false
    ;   Truth = true
    ).

%   Unless quasi-quotations are asked for, reading one runs its parser.
reading([module(survey), variable_names(Names), term_position(Position), quasi_quotations(_)], Names, Position).

items(In, Items) :-
    reading(Options, Names, Position),
    catch(read_term(In, Term, Options), error(Error, Where), true),
    (   nonvar(Error)
    ->  (   Error-Where = syntax_error(What)-stream(_, Line, _, _)
        ->  true
        ;   What = Error,
            line_count(In, Line)
        ),
        Items = [unreadable(Line, What)|Rest],
        items(In, Rest)
    ;   Term == end_of_file
    ->  Items = []
    ;   stream_position_data(line_count, Position, Line),
        Items = [term(Term, Names, Line)|Rest],
        items(In, Rest)
    ).

item_clause(term(Term, Names, Line), clause(Head, Body, Names, Line)) :-
    callable(Term),
    \+ directive(Term, _),
    (   ( Term = (Head0 :- Body) ; Term = (Head0 => Body) )
    ->  true
    ;   Head0 = Term,
        Body = true
    ),
    (   subsumes_term((_, _), Head0)
    ->  Head0 = (Head, _)
    ;   Head = Head0
    ),
    ( atom(Head) ; compound(Head), compound_name_arity(Head, Functor, Arity), atom(Functor), Arity > 0 ),
    \+ ( functor(Head, Name, 2), memberchk(Name, [-->, ::]) ).

directive((:- Goal), Goal).
directive((?- Goal), Goal).

weighted(Term) :-
    ( subsumes_term(_::_, Term) ; subsumes_term((_::_ :- _), Term) ).

kind(Declared, Defined, Items, Kind) :-
    (   Declared == @(true)
    ->  Kind = cell
    ;   member(Indicator, Defined),
        packs:hook(Indicator)
    ->  Kind = policy
    ;   member(term(Term, _, _), Items),
        nonvar(Term),
        directive(Term, Directive),
        compound(Directive),
        compound_name_arity(Directive, begin_tests, _)
    ->  Kind = tests
    ;   Kind = cell
    ).

                 /*******************************
                 *     POLICY THAT MISSED       *
                 *******************************/

complaint(Kind, Declared, File, Items, Clauses, Defined, Severity, Complaint) :-
    distinct(Name/Arity,
             ( member(clause(Head, Body, Names, Line), Clauses),
               once(( Kind == policy ; \+ ground(Head) )),
               functor(Head, Name, Arity),
               findall(Sign, sign(Head, Body, Names, Defined, Items, Sign), Signs),
               missed(Kind, Declared, Name/Arity, Signs, Severity, Why)
             )),
    \+ mentioned(Name, Items),
    (   member(near(Hook), Signs)
    ->  format(string(Hint), "; the hook is ~q", [Hook])
    ;   Hint = ""
    ),
    placed(File, Line, "~q would never be asked~w~w"-[Name/Arity, Hint, Why], Complaint).
complaint(_, @(false), File, _, Clauses, _, problem, Complaint) :-
    member(clause(Clause, _, _, Line), Clauses),
    miswritten(Clause, Advice),
    placed(File, Line, "this rule would never apply: ~w"-[Advice], Complaint).
complaint(cell, @(false), File, Items, _, _, problem, Complaint) :-
    member(term(Term, _, Line), Items),
    nonvar(Term),
    directive(Term, Goal),
    nonvar(Goal),
    memberchk(Goal, [include(Other), consult(Other), ensure_loaded(Other), [Other|_]]),
    Other \= library(_),
    placed(File, Line, "a file with no hook is a pack for cells, and can load no other"-[], Complaint).
complaint(policy, _, File, _, Clauses, Defined, problem, Complaint) :-
    once(( member(clause(Head, Body, _, Line), Clauses),
           functor(Head, Name, Arity),
           packs:hook(Name/Arity),
           member(Base, [entity(_), attribute(_, _, _), relation(_, _, _), metric(_, _, _)]),
           functor(Base, BaseName, BaseArity),
           \+ memberchk(BaseName/BaseArity, Defined),
           ( subsumes_term(Base, Body) ; subsumes_term((Base, _), Body) )
         )),
    for_cells(Advice),
    Wording = "~q is a policy hook, and policy reads a cell only through fact/3~w",
    placed(File, Line, Wording-[Name/Arity, Advice], Complaint).

miswritten(Clause, Advice) :-
    (   ( Clause = Head-_ ; Clause = Head:_ )
    ->  is_hook(Head),
        Advice = "write `:-` after its head"
    ;   is_hook(Clause),
        arg(1, Clause, Call),
        Call == call,
        Advice = "write `Call`, with a capital"
    ).

is_hook(Head) :-
    compound(Head),
    functor(Head, Name, Arity),
    packs:hook(Name/Arity).

for_cells(" (if this pack is for cells, begin it with the comment `% Battery: NAME`)").

%   An unused helper must not take a whole policy out of force, so there only a near name breaks the pack.
missed(policy, _, Indicator, Signs, Severity, Why) :-
    \+ packs:hook(Indicator),
    (   memberchk(near(_), Signs)
    ->  Severity-Why = problem-""
    ;   member(Sign, Signs),
        Sign \== anonymous,
        Severity-Why = warning-": it is not a hook, and nothing calls it"
    ).
missed(cell, @(true), Indicator, Signs, problem, Why) :-
    Why = ": a battery runs in cells, so give policy a file of its own",
    packs:hook(Indicator),
    memberchk(asks(_), Signs).
missed(Kind, @(false), _, Signs, problem, Why) :-
    Kind \== policy,
    member(Enough, [ [asks(telling)], [asks(_), named], [asks(_), near(_)],
                     [near(_), named], [near(_), anonymous]
                   ]),
    subset(Enough, Signs),
    for_cells(Why).

sign(Head, _, _, _, _, near(Hook/HookArity)) :-
    functor(Head, Name, Arity),
    packs:hook(Hook/HookArity),
    (   Name == Hook
    ;   Arity == HookArity,
        near(Name, Hook)
    ).
sign(Head, Body, Names, Defined, Items, Sign) :-
    compound(Head),
    arg(1, Head, Call),
    var(Call),
    (   member(Written=Variable, Names),
        Variable == Call
    ->  (   memberchk(Written, ['Call', '_Call']),
            Sign = named
        ;   question(Body, Call, Name/Arity),
            \+ memberchk(Name/Arity, Defined),
            \+ mentioned_in_directive(Name, Items),
            (   memberchk(Name, [tool, tool_like, tool_words, integration, local_name, argument, ran])
            ->  Sign = asks(telling)
            ;   Sign = asks(everyday)   % A cell may well have facts called account/2 or balance/2.
            )
        )
    ;   Sign = anonymous
    ).

question(Body, Call, Name/Arity) :-
    sub_term(Goal, Body),
    compound(Goal),
    arg(1, Goal, First),
    First == Call,
    compound_name_arity(Goal, Name, Arity),
    module_property(vocabulary, exports(Exports)),
    memberchk(Name/Arity, Exports).

near(Name, Hook) :-
    downcase_atom(Name, Lower),
    atom_codes(Lower, Codes),
    atom_codes(Hook, HookCodes),
    once(( one_slip(Codes, HookCodes)
         ; sub_atom(Hook, 0, _, 1, Stem),
           atom_concat(Stem, Ending, Lower),
           memberchk(Ending, [ied, ies, ial])
         )).

one_slip([Code|Codes], [Code|Others]) :-
    one_slip(Codes, Others).
one_slip(Codes, Codes).
one_slip([_|Codes], Codes).
one_slip(Codes, [_|Codes]).
one_slip([_|Codes], [_|Codes]).
one_slip([First, Second|Codes], [Second, First|Codes]).

mentioned(Name, Items) :-
    member(term(Term, _, _), Items),
    nonvar(Term),
    ( Term = (_ :- Body) ; Term = (_ => Body) ; Term = (_ --> Body) ),
    names(Body, Name),
    !.

mentioned_in_directive(Name, Items) :-
    member(term(Term, _, _), Items),
    nonvar(Term),
    directive(Term, Goal),
    names(Goal, Name),
    !.

names(Term, Name) :-
    sub_term(Part, Term),
    (   compound(Part)
    ->  compound_name_arity(Part, Name, _)
    ;   Part == Name
    ).

placed(File, Line, Format-Arguments, Text) :-
    format(string(What), Format, Arguments),
    format(string(Text), "~w:~d: ~w", [File, Line, What]).

                 /*******************************
                 *           MANIFEST           *
                 *******************************/

manifest(Clauses, Key, Entry) :-
    member(clause(Fact, true, _, _), Clauses),
    Fact =.. [Name|Arguments],
    manifest_fields(Name, Key, Fields),
    fields(Fields, Arguments, Pairs),
    dict_pairs(Entry, _, Pairs).

manifest_fields(battery_module, module, [id, version, mode]).
manifest_fields(tether_module, module, [id, version, mode]).
manifest_fields(battery_export, exports, [id, signature, doc]).
manifest_fields(tether_export, exports, [id, signature, doc]).
manifest_fields(battery_input, inputs, [id, role, fact, type, presence, note]).
manifest_fields(battery_needs, needs, [id, role, fact, note]).

fields([], [], []).
fields([Field|Fields], [Value|Values], [Field-Text|Pairs]) :-
    format(string(Text), "~w", [Value]),
    fields(Fields, Values, Pairs).
