:- module(cell_contents,
          [ spelled/2,                  % +Lines, -Clauses
            reflection/4                % +Cell, +About, +Limit, -Reply
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [maplist/4]).
:- use_module(library(lists), [member/2]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module(clauses, [stored_record/3]).
:- use_module(json, [json_value/2, term_text/3]).
:- use_module(predicates, [cell_clause/4, cell_head/2, goal_parts/3, rule/4]).

/** <module> What a cell holds, as data

A clause is described as `[Id, Kind, Text, Predicate, Arguments]`. Only a fact has the last two.
*/

%!  spelled(+Lines:string, -Clauses:list) is det.
%   Each is `[Id, Text]`.
spelled(Lines, Clauses) :-
    findall([Id, Text], ( stored_record(Lines, Record, Names), description(Record, Names, [Id, _, Text|_]) ), Clauses).

description(f(Id, Fact), Names, [Id, fact, Text, Predicate, Arguments]) :-
    clause_text(Fact, Names, Text),
    goal_parts(Fact, Name, Arguments),
    atom_string(Name, Predicate).
description(r(Id, Rule), Names, [Id, rule, Text, null, []]) :-
    clause_text(Rule, Names, Text).
description(d(Id, Declaration), Names, [Id, directive, Text, null, []]) :-
    clause_text((:- Declaration), Names, Text).

%   A full stop would become part of a symbol that it followed directly.
clause_text(Term, Names, Text) :-
    term_text(Term, Names, Written),
    sub_atom(Written, _, 1, 0, Last),
    (   char_type(Last, prolog_symbol)
    ->  string_concat(Written, " .", Text)
    ;   string_concat(Written, ".", Text)
    ).

%!  reflection(+Cell:atom, +About:list, +Limit:integer, -Reply:dict) is det.
%   Count by predicate, and describe up to Limit of, all clauses or the facts that mention `About = [Json]`.
reflection(Cell, About, Limit, _{summary: Summary, clauses: Clauses}) :-
    findall([Indicator, Count],
            ( cell_head(Cell, Head),
              aggregate_all(count, selected(About, Cell, Head, _), Count),
              Count > 0,
              functor(Head, Name, Arity),
              format(string(Indicator), "~q/~d", [Name, Arity])
            ),
            Summary),
    findall(Clause,
            limit(Limit, ( cell_head(Cell, Head),
                           selected(About, Cell, Head, Id),
                           held(Cell, Head, Id, Record),
                           lettered(Record, Names),
                           description(Record, Names, Clause)
                         )),
            Clauses).

selected([], Cell, Head, Id) :-
    cell_clause(Cell, Head, _, Id).
selected([Json], Cell, Head, Id) :-
    json_value(Json, Entity),
    goal_parts(Head, _, Arguments),
    distinct(Id, ( member(Entity, Arguments), cell_clause(Cell, Head, true, Id) )).

%   The host does not keep the names of a rule's variables. Those that occur twice are called A, B and so on.
lettered(Record, Names) :-
    term_variables(Record, Variables),
    copy_term(Record-Variables, Copy-Numbered),
    numbervars(Copy, 0, _, [singletons(true)]),
    maplist(letter, Numbered, Variables, Names).

letter(Numbered, Variable, Name=Variable) :-
    format(atom(Name), "~W", [Numbered, [numbervars(true)]]).

held(Cell, Fact, Id, Record) :-
    (   rule(Cell, Id, Head, Body)
    ->  Record = r(Id, (Head :- Body))
    ;   Record = f(Id, Fact)
    ).
