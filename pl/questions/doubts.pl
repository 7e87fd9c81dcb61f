:- module(question_doubts, [doubt/5]).  % +Parts, +Subject, +Query, -Format, -Arguments
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(glue).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(queries).
:- use_module(schema).
:- use_module(scopes, [sole_condition/2]).
:- use_module(selection, [said/2]).

/** <module> Signs that a query, though sound, may not be what its question means */

%!  doubt(+Parts:list, +Subject, +Query:dict, -Format:atom, -Arguments:list) is nondet.
%   The reason to refuse Query as the reading of Parts.
doubt(Parts, _, Query, 'It is not clear what "~w" refers to in these tables.', [Verb]) :-
    member(p(Lead, _), Parts),
    member(Verb, Lead),
    tying_verb(Verb),
    findall(Table, mentions(Parts, Table), All),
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
    ;   Part = holds(test(_, is_empty, _)),
        ( memberchk(have, Lead) ; memberchk(has, Lead) )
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
    ( primary_key(Query.from, Key) ; label(Query.from, Key), unique(Key) ),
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
    \+ same_rows(Query.from, Table),
    ( Query.limit \== 1 ; tested(all(Query.where), col(Query.from, _)) ).
doubt(Parts, _, Query, 'The best of each group cannot be picked by an aggregate yet. Ask for all groups.', []) :-
    memberchk(p(_, within), Parts),
    Query.per == [].
doubt(Parts, _, _, 'It is not clear what "~w" adds.', [Word]) :-
    member(p(Lead, _), Parts),
    member(Word, Lead),
    (   Word == same
    ;   tying_verb(Word), \+ participle(Word), append(_, [Before, Word|_], Lead),     % It is a noun here.
        memberchk(Before, [a, an, the, by, of, in, on, at, for, with, from, their, its, our, what])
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
doubt(Parts, _, Query, 'That would total whole rows of ~w for what only some of their ~w are.', [Root, Table]) :-
    Root = Query.from,
    query_term(Query, agg(sum, col(Root, _), _)),
    tested(all(Query.where), agg(count, rows(Table), _)),
    \+ sub_term(rows(Root), Parts).
doubt(Parts, _, _, 'Each of ~w has its own ~w, and counting it again for each of ~w is not read.', [Own, Name, Table]) :-
    append(_, [p(_, measure(agg(sum, col(Own, Name), _))), p([of|_], thing(rows(Table)))|_], Parts),
    \+ reaches(Own, Table).
doubt(Parts, _, Query, 'One row has that ~w. Ask for the column that says how many there are.', [Name]) :-
    append(_, [p(_, measure(agg(count, implied, _))), p([], holds(test(col(Table, Name), _, _)))|_], Parts),
    Table == Query.from,
    unique(col(Table, Name)).
doubt(Parts, _, Query, 'It is not clear which of the ~w are current.', [Table]) :-
    tested(all(Query.where), agg(count, rows(Table), Conditions)),
    (   Parts = [_|Later],
        said(Later, [now])
    ;   append(_, [p(Lead, thing(rows(Table))), p(_, Next)|_], Parts),         % "on loan"
        last(Lead, on),
        Next \== plural
    ;   memberchk(test(Date, not_empty, _), Conditions),                       % "not returned"
        memberchk(p(_, fails(test(Date, _, _))), Parts)
    ).
