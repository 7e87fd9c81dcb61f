:- module(leftovers, [leftover/4]).     % +Requests, +Things, +Draft, -Gap
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module('../types/english').

/** <module> The parts of a goal that a plan does not serve

A plan that reads all the deals is no answer to "the total of the won deals".
So a word that narrows, computes or gives a value must show in some step. So
must the thing that is asked for, or the nearest tool would pass for the right one.
*/

most_words(20).

%!  leftover(+Requests:list(dict), +Things:list(atom), +Draft, -Gap:dict) is nondet.
%   Gap has a `request` that no step serves, or the `words` that no step heeds in the rest of the goal.
%   Things are the stems of what the tools nearest to the goal are about.
leftover(Requests, _, Draft, _{request: Text, why: unserved}) :-
    unserved(Requests, Draft, Request),
    maplist(get_dict(text), Request.around, Words),
    atomic_list_concat(Words, ' ', Text).
leftover(Requests, Things, Draft, _{words: Words, why: unheeded}) :-
    most_words(Most),
    findall(Word, limit(Most, distinct(Word, unheeded(Requests, Things, Draft, Word))), Words),
    Words \== [].

unserved(Requests, draft(_, _, Used, _), Request) :-
    member(Request, Requests),
    Request.kind == request,
    \+ memberchk(clause(Request.clause), Used).

unheeded(Requests, Things, Draft, Word) :-
    Draft = draft(_, _, Used, Steps),
    findall(Stem, ( member(Step, Steps), step_stem(Step, Stem) ), Heeded),
    findall(Stem, ( member(step(_, Tool, _), Steps), member(Field, Tool.outputs), member(Stem, Field.stems) ), Shown),
    distinct(Clause, ( member(Request, Requests), get_dict(clause, Request, Clause) )),
    \+ unserved([Request], Draft, _),
    append(_, [Before, Token|After], [_{word: start}|Request.around]),
    _{start: Place, text: Word, stems: Stems} :< Token,
    \+ memberchk(Place, Used),
    \+ ( among(Stems, Heeded), \+ mere_column(Steps, Before, Stems) ),
    (   selects(Before, Token)
    ->  true
    ;   \+ among(Stems, Shown),
        once(( content(Token), among(Stems, Things)
             ; sought(Request, Token)
             ; matters(Steps, Before, Token, After)
             ))
    ),
    \+ in_a_value(Word, Steps).

%   A first-party tool's description speaks of options that the step may not use.
step_stem(step(_, Tool, Arguments), Stem) :-
    (   member(Stem, Tool.title)
    ;   member(Stem, Tool.source)
    ;   ( Tool.origin \== builtin -> true ; Tool.integration == skills ),
        member(Stem, Tool.about)
    ;   member(Input-_, Arguments),
        member(Stem, Input.stems)
    ).

%   That a table has the column does not sort or group by it.
mere_column(Steps, Before, Stems) :-
    Before.word == by,
    forall(( member(Step, Steps), member(Stem, Stems), step_stem(Step, Stem) ),
           ( arg(2, Step, Tool), Tool.origin == (table) )).

among(Stems, Known) :-
    forall(member(Stem, Stems), memberchk(Stem, Known)).

in_a_value(Word, Steps) :-
    member(step(_, _, Arguments), Steps),
    member(_-value(Value, _), Arguments),
    atomic(Value),
    sub_atom(Value, _, _, _, Word).

%   "By region" is not served by a result that merely has a region.
selects(Before, Token) :-
    preposition(Before.word),
    content(Token).

%   The last word of the first phrase that names anything: "List the customer complaints of today."
sought(Request, Token) :-
    Request.action == find,
    once(( append(_, [First|Tokens], Request.around), content(First) )),
    head(Tokens, First, Head),
    Head.start == Token.start.

head(Tokens, Latest, Head) :-
    (   Tokens = [Next|Rest],
        content(Next)
    ->  head(Rest, Next, Head)
    ;   Head = Latest
    ).

matters(_, _, Token, _) :-
    ( qualifier(Token.word) ; \+ memberchk(Token.kind, [word, mark]) ).
matters(_, Before, Token, _) :-
    Before.word \== start,
    Token.capital == @(true),
    content(Token).
matters(Steps, _, Token, [Next|_]) :-   % "Overdue invoices."
    content(Token),
    member(step(_, Tool, _), Steps),
    member(Stem, Next.stems),
    memberchk(Stem, Tool.title),
    content(Next).
matters(Steps, Before, Token, _) :-     % "Move the file", if no step moves anything.
    Before.word == start,
    action(Token.word, Action),
    changes(Action),
    \+ ( member(step(_, Tool, _), Steps), Tool.action == Action ).

content(Token) :-
    _{kind: word, word: Word} :< Token,
    \+ ( function_word(Word) ; filler(Word) ; verb(Word) ; memberchk(Word, [id, table, tables]) ).
