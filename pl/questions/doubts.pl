:- module(question_doubts, [doubt/5]).  % +Parts, +Subject, +Query, -Format, -Arguments
:- use_module(library(lists), [append/3, last/2, member/2, subtract/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(glue).
:- use_module(keys).
:- use_module(parts).
:- use_module(queries).
:- use_module(roles, [group_of/2]).
:- use_module(schema).

/** <module> Signs that a query, though sound, may not be what its question means */

%!  doubt(+Parts:list, +Subject, +Query:dict, -Format:atom, -Arguments:list) is nondet.
%   The reason to refuse Query as the reading of Parts.
doubt(Parts, _, Query, 'It is not clear what "~w" refers to in these tables.', [Verb]) :-
    member(p(Lead, _), Parts),
    member(Verb, Lead),
    tying_verb(Verb),
    setof(Table, mentions(Parts, Table), [_]),
    (   glue(Verb, relation)
    ->  \+ memberchk(agg(sum, _, _), Query.select),
        \+ has(Parts, only_best)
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
        \+ among(Lead, [where, whose])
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
    \+ memberchk(test(agg(_, _, _), _, _), Query.where),
    Query.where \== [].
doubt(Parts, _, _, 'The second mention of ~w may mean other rows than the first.', [Table]) :-
    append(Before, [p(Lead, Again)|After], Parts),
    (   Again = thing(rows(Table))
    ->  Later = After
    ;   After = [p([], thing(rows(Table)))|_],
        Later = [p(Lead, Again)],
        conditioned(Later)
    ),
    \+ among(Lead, [these, those, that, this, such, their]),
    sub_term(rows(Table), Before),
    forall(member(Half, [Before, Later]), ( conditioned(Half) ; has(Half, only_best) )).
doubt(Parts, _, _, 'Those are two questions. Ask them one at a time.', []) :-
    append(Before, [p(Lead, Asked)|After], Parts),
    ( Asked = measure(_) ; Asked = thing(_) ),
    among(Lead, [and, ?]),
    conditioned(Before),
    conditioned(After).
doubt(Parts, _, Query, 'It is not clear among which rows the average or the extreme is to be taken.', []) :-
    sub_term(scalar(_), Query.where),
    (   said(Parts, [their, its, that, same])
    ;   has(Parts, each(_))
    ;   append(_, [p(_, Part)|After], Parts),
        sub_term(scalar(_), Part),
        member(p(Lead, Later), After),
        sole_condition(Later, _),
        \+ memberchk(and, Lead)
    ).
doubt(Parts, _, Query, 'It is not clear whether the conditions pick the best of ~w, or narrow what is shown of it.', [Table]) :-
    has(Parts, only_best),
    Query.order = [col(Table, _)-_],
    Table \== Query.from,
    \+ same_rows(Query.from, Table),
    ( Query.limit \== 1 ; tested(all(Query.where), col(Query.from, _)) ).
doubt(Parts, _, Query, 'The best of each group cannot be picked by an aggregate yet. Ask for all groups.', []) :-
    has(Parts, within),
    Query.per == [].
doubt(Parts, _, Query, 'Say what to sort by.', []) :-
    has(Parts, sorting),
    Query.order == [].
doubt(Parts, _, _, 'To "~w" may be to have that date, or to have the ~w "~w".', [Verb, Name, Label]) :-
    member(p(Lead, holds(Condition)), Parts),
    last(Lead, we),
    once(( tested(Condition, Term), sub_term(col(Table, Date), Term) )),
    kind(col(Table, Date), date),
    own_words(col(Table, Date), [Verb|_]),
    listed_text(col(Table, Name), Label, Lower),
    atom_concat(Verb, _, Lower).
doubt(Parts, _, _, 'Yes-or-no questions are not read. Ask "how many" or "which".', []) :-
    Parts = [p([Word|_], _)|_],
    memberchk(Word, [is, are, was, were, do, does, did, has, have]).
doubt(Parts, _, _, 'It is not clear what "~w" applies to.', [Word]) :-
    adjacent(Parts, thing(col(_, _)), p(Lead, holds(test(Flag, in, _)))),
    Flag = col(_, Word),
    flag(Flag, _, _),
    memberchk(Lead, [[and], [','], [',', and]]).
doubt(Parts, _, Query, 'That would total whole rows of ~w for what only some of their ~w are.', [Root, Table]) :-
    Root = Query.from,
    query_term(Query, agg(sum, col(Root, _), _)),
    tested(all(Query.where), agg(count, rows(Table), _)),
    \+ sub_term(rows(Root), Parts).
doubt(Parts, _, _, 'Each of ~w has its own ~w, and counting it again for each of ~w is not read.', [Own, Name, Table]) :-
    append(_, [p(_, measure(agg(sum, col(Own, Name), _))), p([of|_], thing(rows(Table)))|_], Parts),
    \+ reaches(Own, Table).
doubt(Parts, _, _, 'One row has that ~w. Ask for the column that says how many there are.', [Name]) :-
    adjacent(Parts, measure(agg(count, implied, _)), p([], holds(test(col(Table, Name), _, _)))),
    unique(col(Table, Name)).
doubt(Parts, _, Query, 'It is not clear which of the ~w are current.', [Table]) :-
    tested(all(Query.where), agg(count, rows(Table), Conditions)),
    (   Parts = [_|Later],
        said(Later, [now])
    ;   append(_, [p(Lead, thing(rows(Table))), p(_, Next)|_], Parts),         % "on loan"
        last(Lead, on),
        Next \== plural
    ;   memberchk(test(Date, not_empty, _), Conditions),                       % "not returned"
        has(Parts, fails(test(Date, _, _)))
    ).
doubt(Parts, _, _, 'That may be ~w with their ~w, or both apart. Say "their", or ask for each on its own.', [First, Second]) :-
    adjacent(Parts, Part, p([and|Articles], Next)),
    subtract(Articles, [the, all, of], []),
    ( Part = thing(rows(First)) ; Part = measure(agg(count, rows(First), _)) ),
    (   Next = thing(rows(Second))
    ;   Next = thing(col(Second, Name)),
        label(Second, col(Second, Name)),
        label(First, Label),
        part(Parts, thing(Label)),
        part(Parts, thing(rows(Second)))
    ),
    First \== Second,
    \+ ( Part = thing(_), tied(Parts) ).
doubt(Parts, _, _, 'That may be ~w that meet both conditions, or either. Say "that are", or "or".', [Table]) :-
    append(Before, [p(_, thing(rows(Table)))|Later], Parts),
    conditioned(Before),
    next(Later, p([and], holds(_))).
doubt(Parts, _, Query, 'That may be the average total, or the average row of each group. For the latter, say "by".', []) :-
    part(Parts, per),
    Query.overall == none,
    member(agg(mean, Column, _), Query.select),
    Column = col(_, _),
    additive(Column).
doubt(Parts, _, _, 'That may be a ratio, or a group for each ~w. Say "divided by", or "by".', [Name]) :-
    adjacent(Parts, each(col(Table, Name)), p(_, per)),
    additive(col(Table, Name)).
doubt(Parts, _, Query, 'Say "total ~w", or name the ~w that are to have it.', [Name, Table]) :-  % "regions with a profit"
    Parts = [p(_, thing(Subject))|_],
    member(p(Lead, holds(test(col(Table, Name), Op, _))), Parts),
    \+ memberchk(Op, [eq, is_empty, not_empty]),
    \+ among(Lead, [any, some]),
    additive(col(Table, Name)),
    \+ sub_term(rows(Table), Parts),
    \+ memberchk(col(Table, Name), Query.select),
    group_of(Subject, Table).
doubt(Parts, _, _, 'Say "except" for what is to be left out.', []) :-             % "all but EMEA"
    append(Before, [p(Lead, holds(_))|_], Parts),
    memberchk(but, Lead),
    \+ memberchk(only, Lead),
    \+ conditioned(Before),
    \+ part(Before, none(_)).
doubt(Parts, _, Query, 'It is not known who "my" is. Give a name in ~w, or leave it out.', [Name]) :-
    said(Parts, [my]),
    column(col(Query.from, Name), Facts),
    among(Facts.lemmas, [owner, rep, salesperson, assignee, assigned, agent]).
doubt(Parts, _, Query, 'That may be one best of ~w, or the best of each of ~w.', [Table, Owner]) :-   % "whose last order was"
    append([p(_, thing(rows(Owner)))|_], [p(Lead, rank(col(Table, Name), _)), p(_, only_best)|After], Parts),
    \+ reaches(Owner, Table),
    conditioned(After),
    ( memberchk(whose, Lead) ; tested(all(Query.where), col(Table, Name)) ).
doubt(Parts, _, _, 'It is not clear how much is to be left out.', []) :-         % "except open orders over 500"
    append(_, [p(Lead, fails(_))|After], Parts),
    memberchk(except, Lead),
    (   After = [p([], thing(rows(_)))|Later],
        next(Later, p(Joint, Part))
    ;   After = [p(Joint, Part)|_],
        memberchk(ones, Joint)
    ),
    \+ among(Joint, [and, ',']),
    sole_condition(Part, _).

%   Some word ties the rows of two tables together.
tied(Parts) :-
    (   said(Parts, [their, its, they, corresponding, respective, with, which, that])
    ;   member(p(Lead, Part), Parts),
        ( Part = each(_) ; member(Verb, Lead), tying_verb(Verb) )
    ),
    !.
