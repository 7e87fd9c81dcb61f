:- module(question_roles,
          [ with_roles/3                % +Anchor, +Parts0, -Parts
          ]).
:- use_module(library(apply), [include/3]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(glue).
:- use_module(keys).
:- use_module(logic, [main_quantity/2]).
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
        memberchk(p(_, sort(_)), Parts3)
    ->  refuse('The best cannot be picked by one thing and sorted by another.', [])
    ;   ( Bests = [_] ; memberchk(p(_, limit(_)), Parts4) ),
        member(p(_, each(Key)), Parts4),
        Key \== implied,
        \+ memberchk(p(_, measure(_)), Parts0)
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
    (   (   memberchk(p(_, limit(_)), Before)
        ;   After = [p([], thing(_))|_]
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
        \+ memberchk(p(_, limit(_)), Before)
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
    findall(Thing, member(p(_, thing(Thing)), Parts), Things),
    last(Things, Subject).

%   The region with the highest amount has the highest total. The customer with the highest price has one
%   row with it, but which customers are top "by price" is not said.
ranked(Manner, Column, Before, After, Term) :-
    table_of(Column, Table),
    (   ( After = [p([], thing(Subject))|_] -> true ; After = [p([], holds(_)), p([], thing(Subject))|_] -> true
        ; subject(Before, Subject) ),
        group_of(Subject, Table)
    ->  (   additive(Column),
            \+ memberchk(p(_, single), After)
        ->  Term = agg(sum, Column, [])
        ;   ( term_kind(Column, date) ; Subject = rows(_), Manner == best )
        ->  Term = Column
        ;   refuse('Say whether the total, the average or a single row of ~w is to be compared.', [Table])
        )
    ;   Term = Column
    ).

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
    (   ( memberchk(p(_, top(_)), Before) ; memberchk(p(_, way(_)), Others), \+ memberchk(p(_, sort(_)), Others) ),
        ( Term0 = agg(_, _, _) ; Term0 = tally(_) ; Term0 \= rows(_), \+ memberchk(p(_, measure(_)), Others), \+ term_kind(Term0, text) )
    ->  ( Term0 = tally(Column) -> true ; Column = Term0 ),
        ( Column = agg(_, _, _) -> Term = Column ; ranked(by, Column, Before, [], Term) ),
        (   memberchk(p(_, top(_)), Before),
            Term = agg(_, _, _)
        ->  Parts = [sort(Term), p([and], measure(Term))]
        ;   Parts = [sort(Term)]
        )
    ;   Term0 = agg(_, _, _)
    ->  Parts = [sort(Term0), p([and], measure(Term0))]
    ;   Term0 = col(_, _),
        \+ memberchk(p(_, measure(_)), Others),
        (   memberchk(p(_, sorting), Before)
        ;   memberchk(p(_, way(_)), After), memberchk(p(_, thing(col(_, _))), Before), \+ ( member(p(_, thing(Each)), Before), additive(Each) )
        ;   After = [p(_, sort(Term0-_))|_]
        )
    ->  Parts = [sort(Term0)]
    ;   Parts = [each(Term0)]
    ).
by_phrase(sort(Column), _, Before, _, [sort(Term), p([and], measure(Term))]) :-
    Column = col(_, _),
    additive(Column),
    \+ memberchk(p(_, measure(_)), Before),
    \+ memberchk(p(_, thing(Column)), Before),
    subject(Before, Subject),
    table_of(Column, Table),
    (   Subject = rows(_)
    ;   \+ memberchk(p(_, thing(rows(_))), Before),
        memberchk(p(_, plural), Before),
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
        (   member(p(_, each(Key)), Others),
            Key \== implied,
            group_of(Key, Table),
            \+ memberchk(p(_, only_best), Others)
        ;   \+ ( member(p(_, Part), Others), ( Part = thing(col(_, _)) ; Part = each(_) ; Part = sort(_) ; Part = way(_)
                                             ; Part = rank(_, _) ; Part == distinct ; Part = limit(_) ; Part = top(_) ) ),
            \+ ( member(Word, Lead), memberchk(Word, [are, list, all, and, their]) ),
            \+ memberchk(p(_, thing(rows(_))), Before),
            (   ( name_words(Column, [total|_]) ; name_words(Column, [number, _|_]), After \= [p([], plural), p(_, end)] )
            ;   own_words(Column, [Money]),
                memberchk(Money, [amount, revenue, value]),
                After \= [p([], plural)|_],
                append(_, [p(_, thing(rows(Table))), p([], plural)|_], After),
                \+ memberchk(show, Lead)
            ;   \+ memberchk(p(_, thing(rows(_))), After),
                \+ ( member(p(_, holds(test(Tested, _, _))), Others), ( Tested == Column ; label(Table, Tested) ) ),
                memberchk(p(_, holds(_)), Others)
            )
        )
    ;   memberchk(p(_, total), Others),
        term_kind(Column, number)
    ),
    !.
sum_meant(thing(rows(Table)), _, Before, After, [measure(Term)]) :-
    append(Before, After, Others),
    member(p(_, each(Key)), After),
    Key \== implied,
    Key \== rows(Table),
    \+ ( member(p(_, Part), Others), ( Part = measure(_) ; Part = thing(_) ; Part = rank(_, _) ; Part = limit(_) ; Part == share ) ),
    \+ ( member(p(Lead, _), Before), memberchk(list, Lead) ),
    !,
    (   name_words(rows(Table), [Word]),
        memberchk(Word, [sale, expense, revenue, cost])
    ->  main_quantity(Table, Column),
        Term = agg(sum, Column, [])
    ;   Term = agg(count, rows(Table), [])
    ).

%   "The average age and salary".
distributed(thing(Column), Lead, Before, After, [measure(agg(Op, Column, []))]) :-
    Column = col(_, _),
    memberchk(Lead, [[and], [','], [',', and]]),
    append(_, [p(_, measure(agg(Op, col(_, _), [])))|Between], Before),
    forall(member(p(_, Part), Between), ( Part = thing(col(_, _)) ; Part == plural )),
    \+ ( ( member(p(_, Part), Before) ; member(p(_, Part), After) ), ( Part = each(Column) ; Part = each(implied) ) ),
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
        ;   memberchk(p(_, top(Way)), Before)
        ->  true
        ;   \+ memberchk(p(_, sort(_)), Before),
            \+ memberchk(p(_, sort(_)), After),
            ( memberchk(p(_, way(Way)), Before) ; memberchk(p(_, way(Way)), After) )
        ->  true
        ;   Term = agg(_, _, _),
            After = [p([and], measure(Term))|_]
        ->  Way = desc
        ;   Way = asc
        )
    ).
direction(_, way(Way), _, Before, After, [rank(Term, Way)]) :-
    append(Before, After, Others),
    \+ memberchk(p(_, sort(_)), Others),
    findall(Each, ( member(p(_, Part), Others), ( Part = thing(Each), Each \= rows(_) ; Part = measure(Each) ) ), Terms),
    (   Terms = [Term]
    ->  true
    ;   Terms == [],
        memberchk(p(_, thing(rows(Table))), Others),
        Way == asc,
        label(Table, Term)
    ->  true
    ;   refuse('Say what to sort by.', [])
    ).
direction(Anchor, top(Way), _, Before, After, Parts) :-
    append(Before, After, Others),
    ( memberchk(p(_, limit(_)), Others) -> Only = [] ; \+ memberchk(p(_, plural), After) -> Only = [only_best]
    ; refuse('Say how many, as in "top 5".', []) ),
    (   ( memberchk(p(_, sort(_)), Others) ; memberchk(p(_, rank(_, _)), Others) )
    ->  Parts = [top(Way)|Only]
    ;   findall(Each, member(p(_, measure(Each)), Others), [Term])
    ->  Parts = [rank(Term, Way)|Only]
    ;   findall(Thing, member(p(_, thing(Thing)), After), [Thing|_]),
        ( Thing = col(_, _), quantity(Thing) -> Term = Thing ; Thing == rows(Anchor), main_quantity(Anchor, Term) )
    ->  Parts = [rank(Term, Way)|Only]
    ;   refuse('Say what to rank by, as in "top 5 by amount".', [])
    ).

after_sort(Before) :-
    append(_, [p(_, sort(_)), p(_, way(_))], Before).
