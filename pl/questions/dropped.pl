:- module(question_dropped, [dropped/4]).       % +Parts, +Query, -Format, -Arguments
:- use_module(library(lists), [append/3, intersection/3, last/2, member/2, select/3]).
:- use_module(glue).
:- use_module(queries).
:- use_module(schema, [label/2, unique/1]).
:- use_module(selection, [among/2, said/2]).

/** <module> Signs that some words of a question ask for more than its query gives */

%!  dropped(+Parts:list, +Query:dict, -Format:atom, -Arguments:list) is nondet.
%   The reason to refuse Query as the reading of Parts.
dropped(Parts, Query, 'It is not clear which columns "~w" asks for.', [Word]) :-
    Query.select = [col(_, _)|_],
    member(p(Lead, _), Parts),
    member(Word, Lead),
    ( memberchk(Word, [information, info, details]), Query.select = [_] ; Word == details, memberchk(and, Lead) ).
dropped(Parts, Query, 'It is not clear which column says who.', []) :-           % "who placed the last order"
    Parts = [p([who, Verb|_], _)|_],
    tying_verb(Verb),
    once(member(p(_, thing(Thing)), Parts)),
    Thing == rows(Query.from).
dropped(Parts, _, 'It is not clear which column says ~w.', [Word]) :-            % "and when did they join"
    Parts = [_|Later],
    member(p(Lead, _), Later),
    append(_, [Joint, Word, Verb|_], Lead),
    memberchk(Joint, [and, ',', ?]),
    memberchk(Word, [when, where, who]),
    memberchk(Verb, [is, are, was, were, do, does, did, they]).
dropped(Parts, Query, 'To be "shared" may be to meet every condition, or one of them.', []) :-
    said(Parts, [shared]),
    Query.where \== [].
dropped(_, Query, 'A row has one ~w, so it is not clear what the "not" leaves out.', [Name]) :-
    member(test(col(Table, Name), in, Values), Query.where),
    member(test(col(Table, Name), not_in, Others), Query.where),
    intersection(Values, Others, []).
dropped([_|Parts], _, 'Say whether that is exactly one of ~w, or at least one.', [Table]) :-
    member(p(Lead, thing(rows(Table))), Parts),
    last(Lead, one).
dropped(Parts, Query, 'It is not clear whether some row or no row of ~w is to meet that condition.', [Table]) :-
    memberchk(p(_, none(Table)), Parts),
    select(test(col(Table, _), is_empty, _), Query.where, Others),
    mentions(Others, Table).
dropped(Parts, Query, 'Say what to group by.', []) :-
    grouped(Query),
    Query.by == [],
    ( memberchk(p(_, each(implied)), Parts) ; memberchk(p(_, distinct), Parts), Query.select = [agg(sum, _, _)|_] ).
dropped(Parts, _, 'It is not clear whether that is a count, or part of a name.', []) :-    % "the account number"
    append(_, [p(_, Noun), p([], measure(agg(count, Of, _)))|_], Parts),
    Noun = thing(_),
    ( Of == implied ; Noun = thing(col(_, _)) ).
dropped(Parts, _, 'It is not clear whether ~w says how many rows, or which.', [Count]) :-  % "route 66"
    append(_, [p(_, thing(rows(_))), p([], limit(Count))|_], Parts).
dropped(Parts, Query, 'It is not clear whether ~w is to be shown, or sorted by.', [Name]) :-
    Query.limit == none,
    append(_, [p(_, Order), p(Lead, thing(col(_, Name)))|_], Parts),
    ( Order = rank(_, _) ; Order = way(_) ),
    ( Lead == [], Order \= way(_) ; append(_, [and|Rest], Lead), memberchk(Rest, [[], [the], [their], [its]]) ).
dropped(Parts, _, 'It is not clear whether that total is to be shown, or tested.', []) :-
    append(_, [p(_, First), p(Lead, measure(_))|_], Parts),
    (   First = measure(agg(count, _, _)),
        among(Lead, [has, have, had]),
        \+ among(Lead, [and, ',', ?])
    ;   ( First = measure(_) ; First == only_best ),
        Lead = [of|_]
    ;   First = measure(agg(_, implied, _)),
        Lead == []
    ).
dropped(Parts, _, 'Two of the things asked for both name ~w.', [Name]) :-
    append(_, [p(_, thing(col(Table, Name)))|Later], Parts),
    ( Later = [p(_, plural), Next|_] ; Later = [Next|_] ),
    ( Next = p([and], thing(col(Table, Name))) ; Next = p([and|_], thing(rows(Table))), label(Table, col(Table, Name)) ).
dropped([_|Parts], _, 'It is not clear what it is to "~w".', [Verb]) :-          % "staff who report to Kim"
    member(p(Lead, _), Parts),
    append(_, [Pronoun, Verb|_], Lead),
    memberchk(Pronoun, [who, that, which]),
    glue(Verb, asking),
    \+ memberchk(Verb, [exist, exists, include, provide, make, get, got, show]).
dropped(Parts, Query, 'It is not clear whether those values are to be counted together or apart.', []) :-
    memberchk(p(_, holds(each(_))), Parts),
    memberchk(p(_, each(_)), Parts),
    memberchk(agg(count, _, []), Query.select).
dropped(_, Query, 'That would leave out those of ~w that have none. Name the table first.', [Table]) :-
    member(test(agg(count, _, _), Op, _), Query.having),
    memberchk(Op, [lt, lte]),
    member(col(Table, Name), Query.by),
    Table \== Query.from,
    unique(col(Table, Name)).
dropped(Parts, Query, 'It is not clear what makes one of ~w more common than another.', [Table]) :-
    append(_, [p(_, rank(agg(count, implied, _), _)), p(_, only_best), p([], thing(rows(Table)))|_], Parts),
    memberchk(agg(count, rows(Table), _)-_, Query.order).
dropped(Parts, Query, 'It is not clear whether those with none of ~w are to be left out.', [Table]) :-
    _{order: [Total-_|_], where: [], limit: none} :< Query,
    related_aggregate(Query.from, Total),
    member(p(Lead, thing(rows(Table))), Parts),
    mentions(Total, Table),
    among(Lead, [has, have, had, with]).
dropped(Parts, _, 'It is not clear what the number is of.', []) :-               % "the largest number of total seats"
    append(_, [p(_, rank(agg(count, implied, _), _)), p(_, only_best), p([of|_], Part)|_], Parts),
    Part \= thing(rows(_)).
