:- module(question_finishing,
          [ finished/4,                 % +Parts, +Subject, +Query0, -Query
            with_joins/3                % +Words, +Query0, -Query
          ]).
:- use_module(library(apply), [include/3]).
:- use_module(library(lists), [append/3, last/2, member/2, subtract/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(glue).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(queries).
:- use_module(schema).
:- use_module(scopes, [sole_condition/2]).
:- use_module(selection, [said/2]).

/** <module> The last touches to a query, and the doubts that refuse it */

%!  finished(+Parts:list, +Subject, +Query0:dict, -Query:dict) is semidet.
%   @throws refusal(Reason)
finished(Parts, Subject, Query0, Query) :-
    with_share(Parts, Query0, Query1),
    with_overall(Parts, Query1, Summed),
    with_partners(Parts, Summed, Query2),
    (   \+ grouped(Query2),
        ( memberchk(p(_, distinct), Parts) ; Subject == values, Query2.order == [] )
    ->  Query = Query2.put(distinct, true)
    ;   Query = Query2
    ),
    forall(doubt(Parts, Subject, Query, Format, Arguments), refuse(Format, Arguments)).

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

%   A row that refers to no account is in no group "for each account".
with_partners(Parts, Query0, Query) :-
    findall(test(Key, not_empty, none),
            ( member(p(_, Part), Parts),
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
    Column = col(Table, _),
    column(Column, Facts),
    table_facts(Table, Whole),
    Facts.filled =:= Whole.rows.

%   "The total amount of the 10 largest deals" sums after the cut.
with_overall(Parts, Query0, Query) :-
    (   memberchk(p(_, overall(Op)), Parts)
    ->  Query0.by \== [],
        Query0.limit == none,
        (   memberchk(p(_, each(rows(Table))), Parts),
            Query0.where == []
        ->  new_query(Table, Empty),
            Query = Empty.put(_{select: [agg(count, rows(Query0.from), [])], overall: Op})
        ;   \+ memberchk(p(_, each(rows(_))), Parts),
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

doubt(Parts, _, Query, 'It is not clear what "~w" refers to in these tables.', [Verb]) :-
    member(p(Lead, _), Parts),
    member(Verb, Lead),
    tying_verb(Verb),
    findall(Table, ( sub_term(Thing, Parts), compound(Thing), ( Thing = col(Table, _) ; Thing = rows(Table) ) ), All),
    sort(All, Tables),
    Tables = [_],
    (   glue(Verb, relation)
    ->  \+ memberchk(agg(sum, _, _), Query.select),
        \+ memberchk(p(_, only_best), Parts)
    ;   Query.where == [],
        Query.by == [],
        Query.order == [],
        \+ ( Query.select = [agg(count_distinct, _, _)] ; Query.select = [_, _|_] ; Query.select = [agg(sum, _, _)]
           ; Query.distinct == true )
    ).
doubt(Parts, Subject, Query, 'It is not clear whether some row or no row is to meet that condition.', []) :-
    Query.select = [col(Table, Name)|_],
    \+ ( Table == Query.from, ( Subject == rows ; unique(col(Table, Name)) ) ),
    Query.by == [],
    member(p(Lead, Part), Parts),
    (   Part = none(_)
    ;   Part = fails(_),
        member(Word, Lead),
        ( memberchk(Word, [do, does, did, have, has]) ; tying_verb(Word) )
    ).
doubt(Parts, _, _, 'It is not clear what "~w" says of the rows.', [Word]) :-
    Parts = [p(Lead, thing(_))|_],
    last(Lead, Word),
    tying_verb(Word).
doubt(_, _, Query, 'Each row of ~w would be a group of its own.', [Query.from]) :-
    member(Key, Query.by),
    Key = col(Query.from, _),
    primary_key(Query.from, Key),
    ( Query.having \== [] ; Query.order = [agg(count, _, _)-_|_] ).
doubt(Parts, _, Query, 'It is not clear whether one row or two are meant by "both".', []) :-
    said(Parts, [both]),
    \+ ( member(Condition, Query.where), Condition = test(agg(_, _, _), _, _) ),
    Query.where \== [].
doubt(Parts, _, _, 'The second mention of ~w may mean other rows than the first.', [Table]) :-
    append(Before, [p(Lead, Again)|After], Parts),
    ( Again = thing(rows(Table)) -> Later = After ; sole_condition(Again, _), After = [p([], thing(rows(Table)))|_], Later = [p(Lead, Again)] ),
    \+ ( member(Word, Lead), memberchk(Word, [these, those, that, this, such, their]) ),
    member(p(_, First), Before),
    ( sole_condition(First, _) ; First == only_best ),
    sub_term(rows(Table), Before),
    member(p(_, Second), Later),
    ( sole_condition(Second, _) ; Second == only_best ).
doubt(Parts, _, _, 'Those are two questions. Ask them one at a time.', []) :-
    append(Before, [p(Lead, Asked)|After], Parts),
    ( Asked = measure(_) ; Asked = thing(_) ),
    ( memberchk(and, Lead) ; memberchk(?, Lead) ),
    member(p(_, First), Before),
    sole_condition(First, _),
    member(p(_, Second), After),
    sole_condition(Second, _).
doubt(Parts, _, Query, 'It is not clear among which rows the average or the extreme is to be taken.', []) :-
    sub_term(scalar(_), Query.where),
    (   said(Parts, [their, its, that, same])
    ;   memberchk(p(_, each(_)), Parts)
    ;   append(_, [p(_, Part)|After], Parts),
        sub_term(scalar(_), Part),
        member(p(Lead, Later), After),
        sole_condition(Later, _),
        \+ memberchk(and, Lead)
    ).
doubt(Parts, _, Query, 'It is not clear whether the conditions pick the best of ~w, or narrow what is shown of it.', [Table]) :-
    memberchk(p(_, only_best), Parts),
    Query.order = [col(Table, _)-_],
    Table \== Query.from,
    \+ ( lookup([], Query.from, Table, Links), forall(member(Column-_, Links), unique(Column)) ),
    ( Query.limit \== 1 ; tested(all(Query.where), col(Query.from, _)) ).
doubt(Parts, _, Query, 'The best of each group cannot be picked by an aggregate yet. Ask for all groups.', []) :-
    memberchk(p(_, within), Parts),
    Query.per == [].
doubt(Parts, _, _, 'It is not clear what "~w" adds.', [Word]) :-
    member(p(Lead, _), Parts),
    member(Word, Lead),
    (   Word == same
    ;   tying_verb(Word), \+ participle(Word), append(_, [Before, Word|_], Lead),     % It is a noun here.
        memberchk(Before, [a, an, the, by, of, in, on, at, for, with, from, their, its, our])
    ;   Word == every, \+ ( member(Before, [of, for, list, show]), append(_, [Before, every|_], Lead) )
    ;   Word == when, \+ ( sub_term(Column, Parts), Column = col(_, _), ( kind(Column, date) ; year_column(Column) ) ),
        Parts = [p(Lead, _)|_]
    ;   memberchk(Word, [where, when, how]), Parts = [p(Lead, First)|_], memberchk(Word, Lead), Lead = [Word|_],
        \+ ( First = thing(col(_, _)) )
    ;   Word == only, Lead \= [only|_], \+ ( member(Verb, [list, show, give, return, keep, select, now]), memberchk(Verb, Lead) )
    ;   Word == all, append(_, [Verb, all|_], Lead), Parts \= [p(Lead, _)|_],
        ( memberchk(Verb, [have, has, with, where, whose]) ; glue(Verb, relation) ; memberchk(Verb, [in, at, to]), \+ memberchk(p(_, measure(_)), Parts) )
    ).
doubt(Parts, _, _, 'It is not clear what the number ~w counts.', [Number]) :-
    member(p(Lead, holds(test(agg(_, _, _), eq, Number))), Parts),
    \+ ( member(Word, Lead), ( memberchk(Word, [with, has, have, had, having, by]) ; glue(Word, relation) ) ).
doubt(_, _, Query, 'Each group has just one of ~w, so they cannot be what is counted.', [Table]) :-
    query_term(Query, agg(count, rows(Table), _)),
    Table \== Query.from,
    member(Key, Query.by),
    ( Key = col(Table, _), unique(Key) ; link(Key, col(Table, _)) ).
doubt(Parts, _, Query, 'Say what to sort by.', []) :-
    memberchk(p(_, sorting), Parts),
    Query.order == [].
doubt(Parts, _, _, 'To "~w" may be to have that date, or to have the ~w "~w".', [Verb, Name, Label]) :-
    member(p(Lead, holds(Condition)), Parts),
    last(Lead, we),
    once(( tested(Condition, Term), sub_term(col(Table, Date), Term) )),
    kind(col(Table, Date), date),
    own_words(col(Table, Date), [Verb|_]),
    column(col(Table, Name), Facts),
    member(Label, Facts.labels),
    sub_atom_icasechk(Label, 0, Verb).
doubt(Parts, _, _, 'Yes-or-no questions are not read. Ask "how many" or "which".', []) :-
    Parts = [p([Word|_], _)|_],
    memberchk(Word, [is, are, was, were, do, does, did, has, have]).
doubt(Parts, _, _, 'It is not clear what "~w" applies to.', [Word]) :-
    append(_, [p(_, thing(Column))|Later], Parts),
    Column = col(_, _),
    ( Later = [p(_, plural), p(Lead, holds(test(Flag, in, _)))|_] ; Later = [p(Lead, holds(test(Flag, in, _)))|_] ),
    Flag = col(_, Word),
    flag(Flag, _, _),
    ( Lead == [and] ; Lead == [','] ; Lead == [',', and] ).

%!  with_joins(+Words:list(atom), +Query0:dict, -Query:dict) is nondet.
%   Where two columns lead to one table, as an origin and a destination do, Query goes through the one
%   that the Words of the question point to, or else through each in turn.
with_joins(Words, Query0, Query) :-
    findall(Table, ( sub_term(Thing, Query0), compound(Thing), ( Thing = col(Table, _) ; Thing = rows(Table) ) ), Found),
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
