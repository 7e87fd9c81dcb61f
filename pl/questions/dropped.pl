:- module(question_dropped, [dropped/4]).       % +Parts, +Query, -Format, -Arguments
:- use_module(library(lists), [append/3, intersection/3, last/2, member/2, select/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(glue).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(parts).
:- use_module(queries).
:- use_module(schema).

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
    ( tying_verb(Verb) ; memberchk(Verb, [has, have, had]) ),
    once(part(Parts, thing(Thing))),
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
    has(Parts, none(Table)),
    select(test(col(Table, _), is_empty, _), Query.where, Others),
    mentions(Others, Table).
dropped(Parts, Query, 'Say what to group by.', []) :-
    grouped(Query),
    Query.by == [],
    ( has(Parts, each(implied)) ; has(Parts, distinct), Query.select = [agg(sum, _, _)|_] ).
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
    adjacent(Parts, thing(col(Table, Name)), Next),
    ( Next = p([and], thing(col(Table, Name))) ; Next = p([and|_], thing(rows(Table))), label(Table, col(Table, Name)) ).
dropped(Parts, Query, 'It is not clear whether those values are to be counted together or apart.', []) :-
    has(Parts, holds(each(_))),
    has(Parts, each(_)),
    memberchk(agg(count, _, []), Query.select).
dropped(_, Query, 'That would leave out those of ~w that have none. Name the table first.', [Table]) :-
    (   member(test(agg(count, _, _), Op, _), Query.having),
        memberchk(Op, [lt, lte])
    ;   Query.order = [agg(count, _, _)-asc|_],
        Query.limit \== none
    ),
    member(col(Table, Name), Query.by),
    Table \== Query.from,
    unique(col(Table, Name)).
dropped(Parts, Query, 'It is not clear what makes one of ~w more common than another.', [Table]) :-
    append(_, [p(_, rank(agg(count, implied, _), _)), p(_, only_best), p([], thing(rows(Table)))|_], Parts),
    memberchk(agg(count, rows(Table), _)-_, Query.order).
dropped(Parts, Query, 'It is not clear whether those with none of ~w are to be left out.', [Table]) :-
    keeps_none(Query, Total),
    related_aggregate(Query.from, Total),
    table_of(Total, Table),
    member(p(Lead, Part), Parts),
    (   Part == thing(rows(Table)),
        among(Lead, [has, have, had, with])
    ;   append(Clause, [Verb, Joint|_], Lead),          % "among those who have visited, which"
        tying_verb(Verb),
        among(Clause, [who, that]),
        memberchk(Joint, [',', which, who])
    ).
dropped(Parts, _, 'That may be ~w rows, or the year. For the year, say "in ~w".', [Count, Count]) :-
    part(Parts, limit(Count)),
    between(1901, 2099, Count),
    Count =\= 2000.
dropped(Parts, _, 'Each of ~w has just one of ~w, so it is not clear what the number counts.', [Owner, Table]) :-
    adjacent(Parts, thing(rows(Owner)), p(_, holds(test(agg(count, rows(Table), _), _, _)))),
    Owner \== Table,
    reaches(Owner, Table).
dropped(Parts, Query, 'It is not clear whether ~w or ~w are meant.', [First, Second]) :-        % "how many film reviews"
    First = Query.from,
    append(_, [p(Lead, Noun), p([], thing(rows(Second))), p([], plural)|_], Parts),
    ( Noun = measure(agg(count, rows(First), _)) ; Noun = thing(rows(First)), memberchk(of, Lead) ),
    First \== Second.
dropped(Parts, _, 'It is not clear what the number is of.', []) :-               % "the largest number of total seats"
    append(_, [p(_, rank(agg(count, implied, _), _)), p(_, only_best), p([of|_], Part)|_], Parts),
    Part \= thing(rows(_)).
dropped(Parts, _, 'It is not clear what the number ~w counts.', [Number]) :-
    member(p(Lead, holds(test(agg(_, _, _), eq, Number))), Parts),
    \+ ( member(Word, Lead), ( memberchk(Word, [with, has, have, had, having, by]) ; glue(Word, relation) ) ).
dropped(_, Query, 'Each group has just one of ~w, so they cannot be what is counted.', [Table]) :-
    query_term(Query, agg(count, rows(Table), _)),
    Table \== Query.from,
    member(Key, Query.by),
    ( Key = col(Table, _), unique(Key) ; link(Key, col(Table, _)) ).
dropped([p([who|_], _)|_], Query, 'It is not clear which column says who.', []) :-
    Query.select = [agg(_, _, _)],
    Query.by == [].
dropped([p(Lead, _)|_], _, 'It is not clear what "~w" points to.', [Word]) :-
    last(Lead, Word),
    memberchk(Word, [this, his, her]).
dropped(Parts, Query, 'It is not clear what "~w" adds.', [Word]) :-
    append(Earlier, [p(Lead, Part)|_], Parts),
    append(Before, [Word|After], Lead),
    telling(Word, at{before: Before, after: After, part: Part, earlier: Earlier, parts: Parts, root: Query.from}).

%   The answer may have rows for which Total is of nothing at all.
keeps_none(Query, Total) :-
    ( Query.order = [Total-asc|_] ; Query.limit == none, query_term(Query, Total) ),
    \+ ( member(test(Total, Op, _), Query.where), \+ memberchk(Op, [lt, lte]) ).

%   Word is glue elsewhere, but says something here. At has the glue `before` and `after` it, the `part` that it
%   leads to, and the `earlier` parts.
telling(same, _).
telling(every, At) :-
    \+ ( last(At.before, Word), memberchk(Word, [of, for, list, show]) ).
telling(only, At) :-
    At.before \== [],
    append(At.before, At.after, Lead),
    ( At.part = fails(_), At.earlier \== [] ; \+ among(Lead, [list, show, give, return, keep, select, now]) ).
telling(all, At) :-                     % "who bought all products", "whose tickets are all closed"
    At.earlier \== [],
    last(At.before, Word),
    (   memberchk(Word, [have, has, with, where, whose])
    ;   glue(Word, relation)
    ;   memberchk(Word, [are, were]),
        said(At.parts, [whose])
    ;   memberchk(Word, [in, at, to]),
        \+ has(At.parts, measure(_))
    ).
telling(when, At) :-
    At.earlier == [],
    \+ ( sub_term(col(Table, Name), At.parts), ( kind(col(Table, Name), date) ; year_column(col(Table, Name)) ) ).
telling(Word, At) :-
    memberchk(Word, [where, when, how]),
    At.earlier-At.before == []-[],
    At.part \= thing(col(_, _)).
telling(including, At) :-               % It widens, and a condition would narrow.
    At.part = holds(Condition),
    forall(mentions(Condition, Table), reaches(At.root, Table)).
telling(with, At) :-                    % "with and without"
    At.after = [Joint|_],
    memberchk(Joint, [and, or]).
telling(about, At) :-
    At.part = holds(test(_, eq, Number)),
    number(Number).
telling(Word, At) :-                    % "deals that could be won"
    memberchk(Word, [to, can, could, would]),
    At.after = [be|_],
    At.part = holds(_).
telling(Word, At) :-                    % "deals like Acme"
    memberchk(Word, [like, need, want]),
    At.earlier \== [],
    \+ among(At.before, ['.', ?, ',']).
telling(Word, At) :-                    % "accounts that left Pro", though not "flights that left Oslo"
    memberchk(Word, [left, leave, leaves, leaving]),
    At.part = holds(test(Column, in, _)),
    mentions(Column, At.root),
    \+ ( name_words(Column, Words), member(Own, Words), heading_word(_, Own) ).
telling(Word, At) :-                    % "at work"
    tying_verb(Word),
    \+ participle(Word),
    last(At.before, Previous),
    memberchk(Previous, [a, an, the, by, of, in, on, at, for, with, from, their, its, our, what]).
telling(Word, At) :-                    % "staff who report to Kim", "orders with a return"
    glue(Word, asking),
    At.earlier \== [],
    (   last(At.before, Pronoun),
        memberchk(Pronoun, [who, that, which]),
        \+ memberchk(Word, [exist, exists, include, provide, make, get, got, show])
    ;   At.part == end,
        append(_, [Verb, Article], At.before),
        memberchk(Verb, [with, has, have]),
        memberchk(Article, [a, an, any])
    ).
