:- module(question_roles,
          [ with_roles/3,               % +Anchor, +Parts0, -Parts
            group_of/2                  % +Subject, +Table
          ]).
:- use_module(library(apply), [include/3]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(glue).
:- use_module(keys).
:- use_module(lexicon, [takings/1]).
:- use_module(logic, [main_quantity/2]).
:- use_module(parts).
:- use_module(queries).
:- use_module(schema).

/** <module> What "by", "highest" and "top" do in the question at hand

"The highest amount" is a number, and "the deal with the highest amount" a deal. "By region" groups a total
and orders a list. After this, every order is rank(Term, Direction), `only_best` says that just the
first is wanted, and `within` that it is wanted of each group.
*/

%!  with_roles(+Anchor:atom, +Parts0:list, -Parts:list) is semidet.
with_roles(Anchor, Parts0, Parts) :-
    rewritten(superlative, Parts0, Parts1),
    rewritten(by_phrase, Parts1, Parts2),
    rewritten(sum_meant, Parts2, Summed),
    rewritten(distributed, Summed, Parts3),
    rewritten(direction(Anchor), Parts3, Parts4),
    include(subsumes_term(p(_, only_best)), Parts4, Bests),
    (   Bests = [_, _|_]
    ->  refuse('Ask for one highest or lowest at a time.', [])
    ;   Bests = [_],
        ( has(Parts3, sort(_)) ; has(Parts3, way(_)), has(Parts3, only_best) )
    ->  refuse('The best cannot be picked by one thing and sorted by another.', [])
    ;   ( Bests = [_] ; has(Parts4, limit(_)) ),
        part(Parts4, each(Key)),
        Key \== implied,
        \+ has(Parts0, measure(_))
    ->  Parts = [p([], within)|Parts4]
    ;   Parts = Parts4
    ).

%   call(Rule, Part, Lead, Before, After, Parts) gives what stands in Part's place, if it changes.
rewritten(Rule, Parts0, Parts) :-
    findall(Part,
            ( append(Before, [p(Lead, Old)|After], Parts0),
              (   call(Rule, Old, Lead, Before, After, [New|More])
              ->  ( Part = p(Lead, New) ; member(Each, More), ( Each = p(_, _) -> Part = Each ; Part = p([], Each) ) )
              ;   Part = p(Lead, Old)
              )
            ),
            Parts).

superlative(extreme(Column, Way), Lead, Before, After, Parts) :-
    (   (   has(Before, limit(_))
        ;   After = [p([], thing(_))|_]
        ;   Lead = [who|_]
        ;   subject(Before, _),
            member(Word, Lead),
            ( memberchk(Word, [with, has, have, had, having, whose, by, got, at, in]) ; tying_verb(Word) ),
            \+ memberchk(what, Lead)
        )
    ->  ranked(best, Column, Before, After, Term),
        Parts = [rank(Term, Way), only_best]
    ;   memberchk(Way-Op, [desc-max, asc-min]),
        Parts = [measure(agg(Op, Column, []))]
    ).
superlative(measure(agg(Op, Column, [])), Lead, Before, After, [rank(Term, Way), only_best]) :-
    memberchk(Op-Way, [max-desc, min-asc]),
    subject(Before, _),
    member(Word, Lead),
    memberchk(Word, [with, has, have, had, having]),
    \+ memberchk(along, Lead),
    ranked(best, Column, Before, After, Term).
superlative(best(Term0-Way), _, Before, After, [rank(Term, Way), only_best]) :-
    (   After = [p([], thing(_)), p([], plural)|_],
        \+ has(Before, limit(_))
    ->  refuse('Say how many, as in "the 5 largest".', [])
    ;   Term0 = col(_, _)
    ->  ranked(best, Term0, Before, After, Term),
        (   Term = col(Table, Name),
            After = [p([], thing(rows(Subject)))|_],
            \+ reaches(Subject, Table)
        ->  refuse('No column of ~w measures that. ~w is of ~w.', [Subject, Name, Table])
        ;   true
        )
    ;   Term = Term0
    ).

subject(Parts, Subject) :-
    findall(Thing, part(Parts, thing(Thing)), Things),
    last(Things, Subject).

%   The region with the highest amount has the highest total. The customer whose order has the highest
%   price has one row with it, but "the customer with the highest price" may have the highest average.
ranked(Manner, Column, Before, After, Term) :-
    table_of(Column, Table),
    (   ( After = [p([], thing(Subject))|_] -> true ; After = [p([], holds(_)), p([], thing(Subject))|_] -> true
        ; subject(Before, Subject) ),
        group_of(Subject, Table)
    ->  (   additive(Column),
            \+ has(After, single)
        ->  Term = agg(sum, Column, [])
        ;   ( term_kind(Column, date) ; year_column(Column) ; Subject = rows(_), Manner == best, named(Table, Before, After) )
        ->  Term = Column
        ;   refuse('Say whether the total, the average or a single row of ~w is to be compared.', [Table])
        )
    ;   Term = Column
    ).

named(Table, Before, After) :-
    ( has(After, single) ; sub_term(rows(Table), Before-After) ),
    !.

%!  group_of(+Subject, +Table:atom) is semidet.
%   Many rows of Table go with one Subject.
group_of(rows(Other), Table) :-
    \+ reaches(Other, Table).
group_of(bucket(_, _), _).
group_of(col(Own, Name), Table) :-
    (   reaches(Own, Table)
    ->  \+ quantity(col(Own, Name)),
        column(col(Own, Name), Facts),
        Facts.different < 0.8 * Facts.filled
    ;   true
    ).

by_phrase(by(Term0), _, Before, After, Parts) :-
    append(Before, After, Others),
    (   ( has(Before, top(_)) ; has(Others, way(_)), \+ has(Others, sort(_)) ),
        ( Term0 = agg(_, _, _) ; Term0 = tally(_) ; Term0 \= rows(_), \+ has(Others, measure(_)), \+ term_kind(Term0, text) )
    ->  ( Term0 = tally(Column) -> true ; Column = Term0 ),
        ( Column = agg(_, _, _) -> Term = Column ; ranked(by, Column, Before, [], Term) ),
        (   has(Before, top(_)),
            Term = agg(_, _, _)
        ->  Parts = [sort(Term), p([and], measure(Term))]
        ;   Parts = [sort(Term)]
        )
    ;   Term0 = agg(_, _, _)
    ->  Parts = [sort(Term0), p([and], measure(Term0))]
    ;   Term0 = col(_, _),
        \+ has(Others, measure(_)),
        (   has(Before, sorting)
        ;   Before = [p([list|_], _)|_], has(Before, thing(rows(_))), \+ has(Before, top(_))
        ;   has(After, way(_)), has(Before, thing(col(_, _))), \+ ( part(Before, thing(Each)), additive(Each) )
        ;   After = [p(_, sort(Term0-_))|_]
        )
    ->  Parts = [sort(Term0)]
    ;   Parts = [each(Term0)]
    ).
by_phrase(sort(Column), _, Before, _, [sort(Term), p([and], measure(Term))]) :-
    Column = col(_, _),
    additive(Column),
    \+ has(Before, measure(_)),
    \+ has(Before, thing(Column)),
    subject(Before, Subject),
    table_of(Column, Table),
    (   Subject = rows(_)
    ;   \+ has(Before, thing(rows(_))),
        has(Before, plural),
        \+ identifier(Subject),
        \+ label(Table, Subject)
    ),
    group_of(Subject, Table),
    Term = agg(sum, Column, []).

%   "Revenue by region" and "what is the revenue in EMEA" ask for totals, and "deals by stage" for counts.
sum_meant(thing(Column), Lead, Before, After, [measure(agg(sum, Column, []))]) :-
    Column \= rows(_),
    append(Before, After, Others),
    (   Column = col(Table, _),
        additive(Column),
        (   part(Others, each(Key)),
            Key \== implied,
            group_of(Key, Table),
            \+ has(Others, only_best)
        ;   \+ ( part(Others, Part), ( Part = thing(col(_, _)) ; Part = each(_) ; Part = sort(_) ; Part = way(_)
                                             ; Part = rank(_, _) ; Part == distinct ; Part = limit(_) ; Part = top(_) ) ),
            \+ among(Lead, [are, list, all, and, their]),
            \+ has(Before, thing(rows(_))),
            (   ( name_words(Column, [total|_]) ; name_words(Column, [number, _|_]), After \= [p([], plural), p(_, end)] )
            ;   own_words(Column, [Money]),
                memberchk(Money, [amount, revenue, value]),
                After \= [p([], plural)|_],
                append(_, [p(_, thing(rows(Table))), p([], plural)|_], After),
                \+ memberchk(show, Lead)
            ;   \+ has(After, thing(rows(_))),
                \+ ( part(Others, holds(test(Tested, _, _))), ( Tested == Column ; label(Table, Tested) ) ),
                ( conditioned(Others) ; Others = [p(_, end)] )
            )
        )
    ;   has(Others, total),
        term_kind(Column, number)
    ),
    !.
sum_meant(thing(rows(Table)), Lead, Before, After, [measure(Term)]) :-
    append(Before, After, Others),
    part(After, each(Key)),
    Key \== implied,
    Key \== rows(Table),
    \+ ( part(Others, Part), ( Part = measure(_) ; Part = thing(_) ; Part = rank(_, _) ; Part = limit(_) ; Part == share ) ),
    \+ said([p(Lead, end)|Before], [list]),
    !,
    (   Key = col(_, Name),
        quantity(Key),
        column(Key, Facts),
        ( additive(Key) ; Facts.different > 12 ; Facts.different > Facts.filled / 2 )
    ->  refuse('Say "sorted by ~w", or "number of ~w by ~w".', [Name, Table, Name])
    ;   name_words(rows(Table), [Word]),
        takings(Word)
    ->  main_quantity(Table, Column),
        Term = agg(sum, Column, [])
    ;   Term = agg(count, rows(Table), [])
    ).

%   "The average age and salary".
distributed(thing(Column), Lead, Before, After, [measure(agg(Op, Column, []))]) :-
    Column = col(_, _),
    memberchk(Lead, [[and], [','], [',', and]]),
    append(_, [p(_, measure(agg(Op, col(_, _), [])))|Between], Before),
    forall(part(Between, Part), ( Part = thing(col(_, _)) ; Part == plural )),
    \+ ( ( part(Before, Part) ; part(After, Part) ), ( Part = each(Column) ; Part = each(implied) ) ),
    ( memberchk(Op, [count, count_distinct]) -> \+ quantity(Column) ; quantity(Column) ),
    !.

direction(_, sort(Said), _, _, [p(Lead, sort(Column-_))|_], [sorting]) :-    % "by age, oldest first"
    \+ memberchk(and, Lead),
    ( Said == Column -> true ; refuse('It is not clear which way to sort.', []) ).
direction(_, sort(Said), _, Before, After, [rank(Term, Way)]) :-
    (   Said = Term-Way
    ->  true
    ;   ( Said = tally(Column) -> Term = Column ; Term = Said ),
        (   ( After = [p(_, way(Way))|_], \+ After = [_, p([], sort(_))|_] ; last(Before, p(_, way(Way))), \+ after_sort(Before) )
        ->  true
        ;   After = [p([], way(Way))|_]
        ->  true
        ;   has(Before, top(Way))
        ->  true
        ;   \+ has(Before, sort(_)),
            \+ has(After, sort(_)),
            ( has(Before, way(Way)) ; has(After, way(Way)) )
        ->  true
        ;   Term = agg(_, _, _),
            After = [p([and], measure(Term))|_]
        ->  Way = desc
        ;   Way = asc
        )
    ).
direction(_, way(Way), _, Before, After, [rank(Term, Way)]) :-
    append(Before, After, Others),
    \+ has(Others, sort(_)),
    findall(Each, ( part(Others, Part), ( Part = thing(Each), Each \= rows(_) ; Part = measure(Each) ) ), Terms),
    (   Terms = [Term]
    ->  true
    ;   Terms == [],
        has(Others, thing(rows(Table))),
        Way == asc,
        label(Table, Term)
    ->  true
    ;   refuse('Say what to sort by.', [])
    ).
direction(Anchor, top(Way), _, Before, After, Parts) :-
    append(Before, After, Others),
    ( has(Others, top(_)) -> refuse('Say "top" or "bottom", but not both.', []) ; true ),
    ( has(Others, limit(_)) -> Only = [] ; \+ has(After, plural) -> Only = [only_best]
    ; refuse('Say how many, as in "top 5".', []) ),
    (   ( has(Others, sort(_)) ; has(Others, rank(_, _)) )
    ->  Parts = [top(Way)|Only]
    ;   findall(Each, part(Others, measure(Each)), [Term])
    ->  Parts = [rank(Term, Way)|Only]
    ;   findall(Thing, part(After, thing(Thing)), [Thing|_]),
        ( Thing = col(_, _), quantity(Thing) -> Term = Thing ; Thing == rows(Anchor), main_quantity(Anchor, Term) )
    ->  Parts = [rank(Term, Way)|Only]
    ;   refuse('Say what to rank by, as in "top 5 by amount".', [])
    ).

after_sort(Before) :-
    append(_, [p(_, sort(_)), p(_, way(_))], Before).
