:- use_module('../pl/turns/faithful', [faults/4]).

:- begin_tests(faithful).

sales(_{called: deals,
        columns: [ _{name: 'Id', type: string}, _{name: 'Name', type: string}, _{name: 'AccountId', type: string},
                   _{name: amount, type: integer}, _{name: discount, type: number}, _{name: is_new, type: boolean},
                   _{name: stage, type: string, values: ['Closed Won', 'Closed Lost', 'Open'], all: @(true)},
                   _{name: 'SalesRegion', type: string, values: ['AMER', 'EMEA', 'Italy'], all: @(true)},
                   _{name: signed_on, type: date} ]}).

%   A query is written as how it differs from the total amount.
form(Parts, Form) :-
    findall(_{column: Name, op: Op, value: Value}, ( member(Test, Parts), Test =.. [Op, Name, Value] ), Where),
    findall(_{column: Name}, member(by(Name), Parts), By),
    (   memberchk(show(Names), Parts)
    ->  findall(_{agg: @(none), column: Name}, member(Name, Names), Select)
    ;   ( memberchk(of(Op-Name), Parts) -> true ; Op-Name = sum-amount ),
        Select = [_{agg: Op, column: Name}]
    ),
    findall(_{column: amount, desc: @(Desc)}, ( member(Way-Desc, [desc-true, asc-false]), memberchk(Way, Parts) ),
            Order),
    ( memberchk(top(Limit), Parts) -> true ; Limit = @(none) ),
    Form = _{where: Where, by: By, select: Select, order: Order, limit: Limit}.

judged(Asked, Parts, Faults) :-
    sales(Table),
    form(Parts, Form),
    faults(_{earlier: [], notes: []}.put(Asked), [Form], [Table], Faults).

right('turnover by region', [by('SalesRegion')]).
right('dough sorted by region', []).
right('dough that we won', [eq(stage, 'Closed Won')]).
right('what are our wins worth', [eq(stage, 'Closed Won')]).
right('turnover of closed deals', [in(stage, ['Closed Won', 'Closed Lost'])]).
right('turnover of successful deals', [eq(stage, 'Closed Won')]).
right('Successful deals: their turnover', [eq(stage, 'Closed Won')]).
right('booked revenue per patch', [eq(stage, 'Closed Won'), by('SalesRegion')]).
right('dough of deals that fell through', [eq(stage, 'Closed Lost')]).
right('how many tickets got called off', [of(count-(*)), eq(stage, 'Closed Lost')]).
right('European dough', [eq('SalesRegion', 'EMEA')]).
right('dough ignoring flops', [neq(stage, 'Closed Lost')]).
right('dough from month to month', [by(signed_on)]).
right('dough in Europe', [eq('SalesRegion', 'EMEA')]).
right('dough in europe', [eq('SalesRegion', 'EMEA')]).
right('dough of live deals outside Europe', [eq(stage, 'Open'), neq('SalesRegion', 'EMEA')]).
right('Italian dough over 10k', [in('SalesRegion', ['Italy']), gt(amount, 10000)]).
right('dough last month', [gte(signed_on, '2024-02-01')]).
right('dough from new business', [eq(is_new, @(true))]).
right('dough of discounted deals', [gt(discount, 0)]).
right('dough at each rung of the funnel', [by(stage)]).
right('dough by patch and rung', [by('SalesRegion'), by(stage)]).
right('dough, patch-wise', [by('SalesRegion')]).
right('regional dough', [by('SalesRegion')]).
right('dough per customer', [by('AccountId')]).
right('monthly dough', [by(signed_on)]).
right('dough of EMEA against AMER', [in('SalesRegion', ['EMEA', 'AMER']), by('SalesRegion')]).
right('top 3 for dough', [by(stage), top(3), desc]).
right('who has the most dough', [by('AccountId'), top(1), desc]).
right('which deal is the fattest', [show(['Name', amount]), top(1), desc]).
right('which territory is strongest', [by('SalesRegion'), top(1), desc]).
right('how much dough is typical', [of(mean-amount)]).
right('average dough per ticket', [of(mean-amount)]).
right('count every ticket', [of(count-(*))]).
right('give me an overview of the deals', [by(stage), of(mean-amount)]).
right('why is dough down', [by(signed_on)]).

wrong('typical dough at every stage', [show([amount]), by(stage)], "computes no such figure").
wrong('all our dough', [eq(stage, 'Open')], "does not say Open").
wrong('all our dough', [gt(amount, 500)], "does not say 500").
wrong('all our dough', [gt(amount, 0)], "does not say 0").
wrong('all our dough', [eq(is_new, @(true))], "does not say true").
wrong('how much did we scoop up', [eq('SalesRegion', 'AMER')], "does not say AMER").
wrong('what is the whole EMEA book worth', [eq('SalesRegion', 'EMEA'), in(stage, ['Open'])], "does not say Open").
wrong('dough of Closed Won', [in(stage, ['Closed Won', 'Closed Lost'])], "does not say Closed Lost").
wrong('dough in Europe', [eq('SalesRegion', 'EMEA'), eq(stage, 'Open')], "does not say Open").
wrong('dough in each patch', [by('SalesRegion'), eq('SalesRegion', 'AMER')], "does not say AMER").
wrong('dough for each month', [by(signed_on), gte(signed_on, '2024-02-01')], "does not say 2024").
wrong('dough of jumbo deals, meaning over 900', [gt(amount, 900), eq(stage, 'Open')], "does not say Open").
wrong('which region scoops up the most', [by('SalesRegion'), eq(stage, 'Open'), top(1), desc], "does not say Open").
wrong('all our dough', [by(stage)], "for each stage").
wrong('tally the jumbo deals', [of(count-(*)), by('Id')], "for each Id").
wrong('dough in each patch', [by('AccountId')], "for each AccountId").
wrong('dough in each patch', [by('SalesRegion'), by(stage)], "for each stage").
wrong('dough in each territory', [by(stage)], "for each stage").
wrong('amount at every stage', [by(stage), by(amount)], "for each amount").
wrong('dough by region', [], "group by SalesRegion").
wrong('dough in each patch', [], "for each patch").
wrong('how much dough in each patch', [show([amount])], "for each patch").
wrong('which manager is the kindest', [by('AccountId'), top(1), desc], "for each AccountId").
wrong('which seller is the kindest', [by('SalesRegion'), top(1), desc], "for each SalesRegion").
wrong('which seller is the kindest', [show(['Name']), top(1), desc], "no such column").
wrong('dough for all regions', [by('SalesRegion'), top(2)], "only 2 rows").
wrong('top 3 for dough', [by(stage), top(7), desc], "only 7 rows").
wrong('who has the most dough', [by(stage), top(1), asc], "is not asc").
wrong('which region has the most dough', [by('SalesRegion'), top(1)], "so sort").
wrong('how many deals', [], "needs a count").
wrong('how much dough', [of(count-(*))], "no count").
wrong('how much dough', [of(max-amount)], "the max of").
wrong('which region earns the most', [by('SalesRegion'), of(max-amount), top(1), desc], "the max of").
wrong('our dough', [of(mean-amount)], "the mean of").
wrong('typical dough', [], "\"typical\"").
wrong('the discount that we gave away', [], "the sum of amount").
wrong('dough above 900', [lt(amount, 900)], "is not lt").
wrong('dough in EMEA', [neq('SalesRegion', 'EMEA')], "is not neq").
wrong('dough in EMEA', [], "\"EMEA\"").

test(a_right_reading_passes, [forall(right(Goal, Parts)), Faults == []]) :-
    judged(_{goal: Goal}, Parts, Faults).

test(a_wrong_one_is_told_why, forall(wrong(Goal, Parts, Wanted))) :-
    judged(_{goal: Goal}, Parts, Faults),
    once(( member(Fault, Faults), sub_string(Fault, _, _, _, Wanted) )).

test(an_earlier_goal_or_a_note_allows_only_what_it_says) :-
    forall(member(Asked, [_{earlier: ['dough that we won']}, _{notes: ['Dough means Closed Won deals.']}]),
           ( judged(Asked.put(goal, 'and our dough'), [eq(stage, 'Closed Won')], []),
             judged(Asked.put(goal, 'and our dough'), [eq('SalesRegion', 'AMER')], [_])
           )).

:- end_tests(faithful).
