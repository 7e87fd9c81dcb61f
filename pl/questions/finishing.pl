:- module(question_finishing,
          [ finished/4,                 % +Parts, +Subject, +Query0, -Query
            with_joins/3                % +Words, +Query0, -Query
          ]).
:- use_module(library(apply), [include/3]).
:- use_module(library(lists), [append/3, last/2, member/2, subtract/3]).
:- use_module(doubts).
:- use_module(dropped).
:- use_module(hazards).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(parts).
:- use_module(queries).
:- use_module(rivals).
:- use_module(schema).

/** <module> The last touches to a query */

%!  finished(+Parts:list, +Subject, +Query0:dict, -Query:dict) is semidet.
%   @throws refusal(Reason) if Query is not what Parts mean, and doubt(Reason) if it may not be.
finished(Parts, Subject, Query0, Query) :-
    with_share(Parts, Query0, Query1),
    with_overall(Parts, Query1, Summed),
    apart(Parts, Summed, Split),
    with_partners(Parts, Split, Query2),
    (   \+ grouped(Query2),
        ( has(Parts, distinct) ; Subject == values, Query2.order == [] )
    ->  Query = Query2.put(distinct, true)
    ;   Query = Query2
    ),
    forall(dropped(Parts, Query, Format, Arguments), refuse(Format, Arguments)),
    forall(( doubt(Parts, Subject, Query, Format, Arguments) ; hazard(Query, Format, Arguments) ), doubted(Format, Arguments)),
    forall(rival(Parts, Query, Format, Arguments), refuse(Format, Arguments)).

doubted(Format, Arguments) :-
    format(atom(Reason), Format, Arguments),
    throw(doubt(Reason)).

%   The last condition is what is counted, and the others say among which rows.
with_share(Parts, Query0, Query) :-
    (   Query0.select = [agg(percent, Rows, [])]
    ->  once(append(_, [p(_, thing(Rows))|After], Parts)),
        findall(Lead, ( member(p(Lead, Part), After), sole_condition(Part, _) ), Leads),
        (   ( Leads = [_] ; Leads = [First, Last], \+ memberchk(and, Last), member(Verb, Last), memberchk(Verb, [are, were]),
                            \+ memberchk(Verb, First) ),
            append(Among, [Counted], Query0.where)
        ->  Query = Query0.put(_{select: [agg(percent, Rows, [Counted])], where: Among})
        ;   refuse('Ask for a percentage as in "what percentage of EMEA deals are won".', [])
        )
    ;   Query = Query0
    ).

%   "The average age of men and women" is two averages.
apart(Parts, Query0, Query) :-
    (   part(Parts, holds(each([test(Column, _, _)|_]))),
        \+ memberchk(Column, Query0.by),
        memberchk(agg(Op, _, _), Query0.select),
        ( memberchk(Op, [mean, median]) ; said(Parts, [respective, respectively]) ),
        \+ said(Parts, [together, overall])
    ->  Query = Query0.put(by, [Column|Query0.by])
    ;   Query = Query0
    ).

%   A row that refers to no account is in no group "for each account".
with_partners(Parts, Query0, Query) :-
    findall(test(Key, not_empty, none),
            ( part(Parts, Part),
              ( Part = each(rows(Table)) ; Part = thing(rows(Table)) ),
              memberchk(col(Table, _), Query0.by),
              once(lookup([], Query0.from, Table, Links)),
              last(Links, _-Key),
              once(( member(Column-Target, Links), \+ complete(Column, Target) ))
            ),
            Tests0),
    sort(Tests0, Tests),
    append(Query0.where, Tests, Where),
    Query = Query0.put(where, Where).

complete(Column, Key) :-
    overlap(Column, Key, Share),
    Share >= 1,
    filled(Column).

%   "The total amount of the 10 largest deals" sums after the cut.
with_overall(Parts, Query0, Query) :-
    (   has(Parts, overall(Op))
    ->  Query0.by \== [],
        Query0.limit == none,
        (   has(Parts, each(rows(Table))),
            Query0.where == []
        ->  new_query(Table, _{select: [agg(count, rows(Query0.from), [])], overall: Op}, Query)
        ;   \+ has(Parts, each(rows(_))),
            Query = Query0.put(overall, Op)
        )
    ;   Query0.by == [],
        Query0.order = [Key-_],
        Query0.limit \== none,
        \+ group_aggregate(Query0.from, Key),
        Query0.select = [agg(Op, Column, [])],
        Column = col(Root, _),
        Root == Query0.from,
        Op \== count_distinct
    ->  ( Query0.limit == 1 -> Overall = none ; Overall = Op ),
        Query = Query0.put(_{select: [Column], overall: Overall})
    ;   Query = Query0
    ).

%!  with_joins(+Words:list(atom), +Query0:dict, -Query:dict) is nondet.
%   Where two columns lead to one table, as an origin and a destination do, Query goes through the one
%   that the Words of the question point to, or else through each in turn.
with_joins(Words, Query0, Query) :-
    findall(Table, mentions(Query0, Table), Found),
    sort([Query0.from|Found], Tables),
    (   member(From, Tables),
        member(To, Tables),
        findall(Links, lookup(Query0.via, From, To, Links), [First, Second|More])
    ->  findall(Column, ( member(Links, [First, Second|More]), member(Column-Key, Links),
                          \+ forall(member(Other, [First, Second|More]), memberchk(Column-Key, Other)) ), Columns0),
        sort(Columns0, Columns1),
        subtract(Columns1, Query0.via, Columns),
        include(pointed_to(Words), Columns, Pointed),
        ( Pointed = [Via] -> true ; member(Via, Columns) ),
        Query = Query0.put(via, [Via|Query0.via])
    ;   Query = Query0
    ).

pointed_to(Words, Column) :-
    name_words(Column, Own),
    member(Name, Own),
    heading_word(Heading, Name),
    member(Word, Words),
    heading_word(Heading, Word),
    !.
