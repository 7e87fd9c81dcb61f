:- module(question_parts,
          [ said/2,                     % +Parts, +Words
            among/2,                    % +Lead, +Words
            part/2,                     % +Parts, ?Part
            has/2,                      % +Parts, ?Part
            next/2,                     % +Parts, ?Next
            adjacent/3,                 % +Parts, ?First, ?Next
            sole_condition/2,           % +Part, -Condition
            conditioned/1,              % +Parts
            any_of/2                    % +Condition0, -Condition
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/2, append/3, member/2]).
:- use_module(queries, [negated/2]).

/** <module> Looking through the parts of a question

Parts is a list of p(Lead, Part), in the order said. Lead is the glue before Part. The module `phrases` lists the parts.
*/

%!  said(+Parts:list, +Words:list(atom)) is semidet.
%   One of Words is in the glue.
said(Parts, Words) :-
    member(p(Lead, _), Parts),
    among(Lead, Words),
    !.

%!  among(+Lead:list(atom), +Words:list(atom)) is semidet.
among(Lead, Words) :-
    member(Word, Lead),
    memberchk(Word, Words),
    !.

%!  part(+Parts:list, ?Part) is nondet.
part(Parts, Part) :-
    member(p(_, Part), Parts).

%!  has(+Parts:list, ?Part) is semidet.
has(Parts, Part) :-
    memberchk(p(_, Part), Parts).

%!  next(+Parts:list, ?Next) is semidet.
%   Next is the first of Parts that is more than the ending of a plural.
next(Parts, Next) :-
    ( Parts = [p([], plural)|Later] -> next(Later, Next) ; Parts = [Next|_] ).

%!  adjacent(+Parts:list, ?First, ?Next) is nondet.
%   Next, with its lead, comes right after the part First.
adjacent(Parts, First, Next) :-
    append(_, [p(_, First)|Later], Parts),
    next(Later, Next).

%!  sole_condition(+Part, -Condition) is semidet.
%   Part narrows the rows to those that meet Condition.
sole_condition(holds(Condition), Condition).
sole_condition(fails(Condition0), Condition) :-
    any_of(Condition0, Any),
    negated(Any, Condition).
sole_condition(either(Parts), any(Conditions)) :-
    maplist(sole_condition, Parts, Conditions0),
    maplist(any_of, Conditions0, Conditions).

%!  conditioned(+Parts:list) is semidet.
conditioned(Parts) :-
    part(Parts, Part),
    sole_condition(Part, _),
    !.

%!  any_of(+Condition0, -Condition) is det.
%   Values joined by "and" are taken as choices.
any_of(Condition0, Condition) :-
    (   Condition0 = each(Tests)
    ->  Tests = [test(Column, _, _)|_],
        findall(Values, member(test(_, _, Values), Tests), Lists),
        append(Lists, All),
        Condition = test(Column, in, All)
    ;   Condition = Condition0
    ).
