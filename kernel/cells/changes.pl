:- module(cell_changes, [change/3]).    % +Cell, +Operation, -Reply
:- use_module(library(apply), [maplist/2]).
:- use_module(library(lists), [member/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module(admission, [head_refusal/2]).
:- use_module(allowed, [allow_list_hash/1, allowed/3]).
:- use_module(clauses,
              [add_record/2, clear_cell/1, reads_back/2, remove_record/3, settle/2, write_record/2]).
:- use_module(hints, [hint/3]).
:- use_module(json, [term_text/3]).
:- use_module(limits, [refuse/2, stop/1]).
:- use_module(predicates, [cell_clause/4, declared/5, defined/3, goal_parts/3, rule/4, version/2]).
:- use_module(proof, [fired/2, pattern_goal/3, query/4]).
:- use_module(source,
              [declarations/3, goal_term/2, locating/2, must_be_admitted/3, plain_clause/3, source_term/2]).

/** <module> The operations of a write

Each runs inside the write's transaction, and answers with the lines that it
`added` to the cell or `removed` from it, for the store. New clauses are
numbered from the First that the operation is given. Where an operation is given
Records, the gateway already has their lines.
*/

%!  change(+Cell:atom, +Operation:list, -Reply:dict) is det.
change(Cell, [Name|Arguments], Reply) :-
    atom_string(Operation, Name),
    change(Operation, Arguments, Cell, Reply).

change(clear, [], Cell, _{}) :-
    clear_cell(Cell).
change(load, [Records], Cell, _{}) :-
    maplist(add_record(Cell), Records).
change(unload, [Records], Cell, _{}) :-
    removing(Cell, Record, member(Record, Records), true, _).
change(commit, [Version], Cell, _{}) :-
    retractall(version(Cell, _)),
    assertz(version(Cell, Version)).
change(facts, [Records], Cell, _{predicates: Predicates}) :-
    add_facts(Records, Cell, none, Predicates0),
    sort(Predicates0, Predicates).
change(partial, [First, Predicates0], Cell, _{added: Added}) :-
    sort(Predicates0, Predicates),
    adding(First, Added, Next,
           forall(( member([Text, Arity], Predicates), atom_string(Name, Text) ),
                  add(d(_, partial(Name/Arity)), [], Cell, Next))).
change(clauses, [First, String, Line, Lenient, Skipped], Cell, Reply) :-
    Reply = _{added: Added, canonical: Canonical, allow_list: Hash, hint: Hint},
    Text = text(String, Line),
    adding(First, Added, Next,
           findall(Rule,
                   ( source_term(Text, Read),
                     locating(Read, add_term(Read, Lenient, Skipped, Cell, Next, Rule))
                   ),
                   Rules)),
    forall(member(rule(Body, Term, Names, Positions), Rules),
           must_be_admitted(Cell, Body, read(Term, Names, Positions, Text))),
    findall(Clause, ( member(rule(_, Term, Names, _), Rules), term_text(Term, Names, Clause) ), Canonical),
    allow_list_hash(Hash),
    hint(Cell, String, Hint).
change(remove, [First, Records], Cell, _{added: Added}) :-
    removing(Cell, Record, member(Record, Records), true, Emptied),
    keep_defined(Emptied, First, Cell, Added).
change(forget, [First, What, Argument, Limit], Cell, _{removed: Removed, added: Added}) :-
    atom_string(Kind, What),
    (   Limit == "all"
    ->  Generator = forgotten(Kind, Argument, Cell, Record)
    ;   Generator = limit(Limit, forgotten(Kind, Argument, Cell, Record))
    ),
    with_output_to(string(Removed), removing(Cell, Record, Generator, write_record(Record, []), Emptied)),
    (   Kind == predicate
    ->  Added = ""
    ;   keep_defined(Emptied, First, Cell, Added)
    ).
change(query, Request, Cell, Reply) :-
    query(Cell, Request, refused, Reply).
change(check, [], Cell, _{fired: Fired}) :-
    fired(Cell, Fired).

:- meta_predicate adding(+, -, -, 0), removing(+, ?, 0, 0, -).

adding(First, Added, Next, Goal) :-
    Next = next(First),
    with_output_to(string(Added), Goal).

add(Record, Names, Cell, Next) :-
    arg(1, Next, Id),
    arg(1, Record, Id),
    Following is Id + 1,
    nb_setarg(1, Next, Following),
    add_record(Cell, Record),
    write_record(Record, Names).

%   Rows of one predicate mostly come together, so a head is judged only where the predicate changes.
add_facts([], _, _, []).
add_facts([Record|Records], Cell, Previous, Predicates0) :-
    Record = f(_, Fact),
    functor(Fact, Name, Arity),
    (   Previous = Name/Arity
    ->  Predicates0 = Predicates
    ;   \+ defined(Cell, Name, Arity),
        head_refusal(Fact, Reason)
    ->  refuse(Fact, Reason)
    ;   atom_string(Name, Text),
        Predicates0 = [[Text, Arity]|Predicates]
    ),
    add_record(Cell, Record),
    add_facts(Records, Cell, Name/Arity, Predicates).

%   Succeeds once for each rule or declaration. Bodies are judged when all that the text defines is there.
add_term(read(Term, Names, Positions, _), Lenient, Skipped, Cell, Next, Rule) :-
    (   Skipped == [],
        flat_fact(Term, Cell)
    ->  add(f(_, Term), [], Cell, Next),
        fail
    ;   \+ reads_back(r(0, Term), Names)
    ->  refuse(Term, unwritable)
    ;   ( subsumes_term((:- _), Term) ; subsumes_term((?- _), Term) )
    ->  arg(1, Term, Directive),
        declarations(Directive, Lenient, Declarations),
        member(Declaration, Declarations),
        \+ skipped(Declaration, Skipped),
        add(d(_, Declaration), [], Cell, Next),
        Rule = rule(true, (:- Declaration), [], Positions)
    ;   plain_clause(Term, Head, Body),
        goal_parts(Head, Name, Arguments),
        length(Arguments, Arity),
        \+ skipped(dynamic(Name/Arity), Skipped),
        (   Head == Term
        ->  add(f(_, Term), Names, Cell, Next),
            fail
        ;   add(r(_, Term), Names, Cell, Next),
            Rule = rule(Body, Term, Names, Positions)
        )
    ).

%   Most of a large text is such facts, whose predicate has been judged and which hide nothing to expand.
flat_fact(Term, Cell) :-
    goal_parts(Term, Name, Arguments),
    maplist(atomic, Arguments),
    length(Arguments, Arity),
    defined(Cell, Name, Arity),
    !.

skipped(dynamic(Name/Arity), Skipped) :-
    Skipped \== [],
    format(string(Indicator), "~w/~w", [Name, Arity]),
    memberchk(Indicator, Skipped).

%   A predicate that loses its last fact stays defined, as in Prolog.
keep_defined(Emptied, First, Cell, Added) :-
    adding(First, Added, Next,
           forall(member(Indicator, Emptied), add(d(_, dynamic(Indicator)), [], Cell, Next))).

%   Then is called for each Record that is removed. Emptied are the predicates that lost their last fact.
removing(Cell, Record, Generator, Then, Emptied) :-
    findall(Indicator-Kind,
            ( call(Generator),
              remove_record(Cell, Record, Indicator),
              call(Then),
              functor(Record, Kind, _)
            ),
            All),
    sort(All, Touched),
    forall(member(Indicator-_, Touched), settle(Cell, Indicator)),
    findall(Name/Arity,
            ( member(Name/Arity-f, Touched), \+ defined(Cell, Name, Arity), \+ allowed(Name, Arity, _) ),
            Emptied).

forgotten(pattern, Pattern, Cell, f(Id, Fact)) :-
    (   string(Pattern)
    ->  goal_term(Pattern, read(Fact, _, _, _))
    ;   pattern_goal(Pattern, _, Fact)
    ),
    (   head_refusal(Fact, _)
    ->  refuse(Fact, pattern)
    ;   cell_clause(Cell, Fact, true, Id),
        \+ rule(Cell, Id, _, _)
    ).
forgotten(predicate, Text, Cell, Record) :-
    goal_term(Text, read(Written, _, _, _)),
    (   atom(Written)
    ->  Name = Written
    ;   Written = Name/Arity,
        atom(Name),
        integer(Arity)
    ->  true
    ;   stop(invalid("A predicate is written name/arity, or by its name alone."))
    ),
    defined(Cell, Name, Arity),
    (   functor(Head, Name, Arity),
        cell_clause(Cell, Head, _, Id),
        (   rule(Cell, Id, _, _)
        ->  Record = r(Id, Name/Arity)
        ;   Record = f(Id, Head)
        )
    ;   declared(Cell, Id, Name, Arity, _),
        Record = d(Id, Name/Arity)
    ).
