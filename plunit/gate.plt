:- use_module('../kernel/effects', [run_with/3]).
:- use_module('../pl/turns/figures', [allows/3, lexed/2]).
:- use_module('../pl/turns/gate', [verified/2]).

:- begin_tests(gate).

cell('turn.query', _, _{result: [ _{'S': acme, 'R': supplies, 'O': bolt_works}, _{'S': bolt_works, 'R': owns, 'O': cog},
                                  _{'S': ann, 'R': reports_to, 'O': bo}, _{'S': cog, 'R': audited_by, 'O': dyn} ]}).

result(Id, Tool, Args, Seen, Result) :-
    ( Id == d1 -> Kind = acquire, Lineage = [d1] ; Kind = transform, Lineage = [d1, Id] ),
    Result = _{id: Id, tool: Tool, args: Args, kind: Kind, lineage: Lineage, bound: [], partial: @(false)}.put(Seen).

results(Case, [Source|Results]) :-
    result(d1, 'crm.list_deals', _{},
           _{count: 4812, card: _{words: [list, deals]},
             columns: [ _{name: region, values: ['AMER', 'APAC', 'EMEA']},
                        _{name: stage, values: ['Closed Won', 'Lost']},
                        _{name: amount, min: 1000, max: 199950}, _{name: age, min: 1, max: 90} ]},
           Source),
    findall(Result, ( shown(Case, Tool, Args, Seen), result(s2, Tool, Args, Seen, Result) ), Results).

shown(regions, 'frame.group', _{by: [region], agg: [_{op: sum, field: amount, as: total}, _{op: count, as: n}]},
      _{count: 3, data: [ _{region: 'AMER', total: 1234567, n: 21}, _{region: 'APAC', total: 980400.5, n: 112},
                          _{region: 'EMEA', total: 45000, n: 1300} ]}).
shown(emea, 'frame.group', _{where: [_{field: region, op: eq, value: 'EMEA'}, _{field: amount, op: gt, value: 5000}],
                             agg: [_{op: mean, field: amount, as: total}]},
      _{count: 1, data: [_{total: 4512.3456}],
        bound: [_{path: [where, 0, value], from: goal}, _{path: [where, 1, value], from: goal}]}).
shown(months, 'frame.group', _{by: [month], agg: [_{op: sum, field: amount, as: total}]},
      _{count: 2, data: [_{month: '2024-01', total: 500, share: 0.256},
                         _{month: '2024-02', total: -70, share: 0.744}]}).
shown(rows, 'frame.sort', _{limit: 2, desc: @(true)},
      _{count: 2, data: [ _{id: 7, name: 'Acme Corp', closed: '2024-03-05T10:00:00Z', amount: 900},
                          _{id: 9, name: 'Zed 2000', closed: '2023-11-30', amount: '800'} ]}).
shown(reps, 'frame.select', _{},
      _{count: 3, data: [ _{rep: 'Ann', team: 'Red', sales: 900, returns: 30},
                          _{rep: 'Bob', team: 'Blue', sales: 800, returns: 95},
                          _{rep: 'Cy', team: 'Red', sales: 450, returns: 12} ]}).
shown(units, 'frame.select', _{},
      _{count: 2, data: [ _{unit: 'Retail', income: 700, cost: 900, profit: -200, growth: -0.05, audited: @(true)},
                          _{unit: 'Online', income: 950, cost: 500, profit: 450, growth: 0.12, audited: @(false)} ]}).
shown(course, 'frame.select', _{},
      _{count: 6, data: [ _{shop: 'Oslo', month: '2026-01', sales: 500}, _{shop: 'Rome', month: '2026-01', sales: 90},
                          _{shop: 'Oslo', month: '2026-02', sales: 420}, _{shop: 'Rome', month: '2026-02', sales: 80},
                          _{shop: 'Oslo', month: '2026-03', sales: 610}, _{shop: 'Rome', month: '2026-03', sales: 70}
                        ]}).
shown(stages, 'frame.select', _{},
      _{count: 2, data: [_{stage: 'Closed Lost', total: 300, share: 0.25}, _{stage: 'Open', total: 900, share: 0.75}]}).
shown(prices, 'frame.select', _{},
      _{count: 2, data: [ _{item: 'Desk', price: 400, currency: 'EUR', cost_gbp: 150, fee: '$12'},
                          _{item: 'Lamp', price: 60, currency: 'CAD', cost_gbp: 25, fee: '$3'} ]}).
shown(news, 'text.search', _{}, _{data: 'Rents rose 4% in Oslo. Prices fell 7% in Bergen.'}).
shown(prose, 'text.search', _{}, _{data: 'Oslo has 717,000 people. Bergen has 292,000 people and 7 hills.'}).
shown(partial, 'frame.group', _{}, _{partial: @(true), count: 1, data: [_{total: 77}]}).

report(Case, Goal, Answer, Report) :-
    results(Case, Results),
    run_with(verified(_{answer: Answer, goal: Goal, results: Results, claims: [], namespace: default}, Report),
             cell, _).

goal(emea, 'What is the average amount of EMEA deals over 5k?') :- !.
goal(rows, 'Show the top 2 deals') :- !.
goal(_, 'Tell me about the deals').

true_to(prices,
        [ 'The Desk has a price of €400.', 'The Desk has a price of 400 euros.', 'The Lamp has a price of $60.',
          'The Lamp has a price of 60 CAD.', 'The Desk has a cost of £150.', 'The Desk has a fee of $12.',
          'The Desk has a price of 400.' ]).
true_to(regions,
        [ 'AMER has 1,234,567, which is the highest.', 'EMEA has 45,000, the lowest of all.',
          'APAC has 980,400.50, the second highest.', 'AMER has 1,234,567, and the lowest is EMEA.',
          'APAC has 980,400.50, and the highest of all is AMER.',
          'APAC has 980,400.50, and the largest, AMER, has 1,234,567.' ]).
true_to(regions,
        [ 'AMER has 1,234,567, APAC 980,400.50 and EMEA 45,000.',
          'AMER: $1.2M; APAC: $980k; EMEA: forty-five thousand.',
          'The total is 1.23 million in AMER, ahead of APAC.',
          'AMER has about 1,200,000, and APAC just over 980,000.',
          'AMER and EMEA have 1234567 and 45000 respectively.',
          'In AMER, there are twenty-one deals and the total is 1,234,567.',
          'APAC has one hundred and twelve deals worth $980,401.',
          'AMER is the largest. It has 1,234,567.',
          'The highest total is 1,234,567.',
          'There are 3 regions: AMER, APAC and EMEA.',
          'There are 4,812 deals, and the largest amount is 199,950.',
          '1. AMER: 1,234,567\n2. APAC: 980,400.5',
          '| Region | Total | Count |\n|---|---|---|\n| AMER | 1,234,567 | 21 |\n| EMEA | 45,000 | 1,300 |',
          'AMER leads with $1.23M, followed by APAC ($980K) and EMEA ($45K).',
          'EMEA has the most deals (1,300), but AMER has a larger total than APAC. May I help with more?',
          'AMER has the highest total and EMEA the lowest.',
          'AMER beats APAC on total.', 'The total of EMEA trails APAC.',
          'EMEA is one of the regions, with 1,300 deals.'
        ]).
true_to(emea, ['EMEA deals over 5,000 average 4,512.35.', 'It is about 4,500.',
               'The mean amount is 4512.3 for deals above $5k.']).
true_to(months, ['January 2024 had 500, and February -70.', 'In 2024-01 the share was 25.6%.', 'Jan: 26 percent.']).
true_to(rows, [ 'The top 2 deals are Acme Corp (900) and Zed 2000 (800).', 'Acme Corp closed on March 5, 2024.',
                'Deal 9 is worth 800.', 'Zed 2000 closed in 2023, at 800.', 'Acme Corp closed in Q1 2024.' ]).
true_to(reps, [ 'Ann and Cy are in Red.', 'Bob has the second highest sales.', 'Cy is the lowest.',
                'Bob has 800 in sales, more than Cy.', 'Cy is not in Blue.' ]).
true_to(units, [ 'Retail fell 5%.', 'Retail fell by about 5% and Online grew 12%.', 'Retail saw a 5% drop.',
                 'Retail made a loss of 200.', 'Online is up 12%.', 'Retail is shrinking.', 'Retail has been audited.',
                 'Online is unaudited.', 'Retail\'s cost exceeds its income.', 'Online has more income than cost.',
                 'Retail comes last in income.' ]).
true_to(course, [ 'Oslo fell from 500 in January 2026 to 420 in February 2026.', 'Oslo rose in March 2026.',
                  'Oslo rose to 610 in March 2026.', 'Rome declined every month.', 'Sales in Oslo grew.',
                  'Oslo peaked in March 2026.', 'Oslo has risen since February 2026.',
                  'In decreasing order, Oslo had 610 in March 2026.' ]).
true_to(stages, ['Closed Lost makes up 25%.', 'Closed Lost is a loss of 300.']).
true_to(news, ['Rents rose 4% in Oslo.', 'Prices dropped by 7% in Bergen.']).
true_to(prose, ['Bergen has 292,000 people.', 'Oslo: 717k.']).

false_to(regions,
         [ 'AMER has 1,234,568.', 'AMER has $1.3M.', 'AMER has 1M.', 'AMER has 1,200,000.',
           'AMER has twenty-two deals.',
           'APAC has 1,234,567.', 'AMER has 45,000 and EMEA 1,234,567.', 'The total is 1,234,567.',
           'AMER and EMEA have 45000 and 1234567 respectively.', 'AMER and APAC total 1,234,567.',
           'AMER has 1,234,567 deals.', 'The total for EMEA is 1,300.', 'EMEA has $1,300.',
           'The average for AMER is 1,234,567.', 'The total age in AMER is 1,234,567.', 'EMEA has 4,812 deals.',
           'There are 3 deals.', 'The total amount is 4,812.', 'The total amount is 199,950.',
           'EMEA has 45,000 in Lost deals.', 'AMER has 21%.', 'APAC has half of it.', 'AMER has millions.',
           'EMEA is the largest, with 45,000.', 'APAC has the highest total.', 'The best region is Narnia.',
           'AMER has under 1.2M.', 'AMER has ４２.', 'AMER has USD999.', '7.', 'EMEA leads. It has 1,234,567.',
           'EMEA has a higher total than AMER.', 'EMEA has the largest total.', 'AMER has the most deals.',
           'AMER does not have 21 deals.', 'AMER has no deals.', 'There are none.', 'The total is a third higher.',
           'APAC beats AMER on total.', 'The total of AMER trails APAC.', 'AMER has nothing.',
           'All regions together have 1,234,567, AMER among them.', 'It closed on the 21st.',
           'AMER has 1,234,567 per deal.',
           '| Region | Total | Count |\n|---|---|---|\n| AMER | 21 | 1,234,567 |'
         ]).
false_to(emea, ['APAC deals average 4,512.35.', 'The total is 4,512.35.', 'The average is 5,000.',
                'The average is over 5k.']).
false_to(months, ['February 2024 had 500.', 'February had 70.', 'In March 2024 it was 500.', 'January had 74.4%.',
                  'In 2023 it was 500.']).
false_to(rows, [ 'Acme Corp closed on March 6, 2024.', 'Zed 2000 closed on 2024-03-05.', 'Deal 7 is worth 800.',
                 'They total 1,700.', 'Zed 2000 is the smallest.', 'Globex has 900.' ]).
false_to(reps, [ 'Cy is in Blue.', 'Cy has the second highest sales.', 'Bob is the best.',
                 'Bob sold 800 more than Cy.', 'Bob sold more than Ann.', 'Cy is not in Red.' ]).
false_to(units, [ 'Online fell 12%.', 'Online saw a 12% decline.', 'Retail grew 5%.', 'Online made a loss of 450.',
                  'Retail dropped 700 in income.', 'Online has been audited.', 'Retail is not audited.',
                  'Retail\'s income exceeds its cost.', 'Online has less income than cost.', 'Online has no cost.',
                  'Retail and Online have the same income.', 'Retail ranks first in income.',
                  'Outside Retail, income is 700.' ]).
false_to(course, [ 'Oslo rose from 500 in January 2026 to 420 in February 2026.', 'Oslo rose in February 2026.',
                   'Oslo rose by 610 in March 2026.', 'Oslo rose every month.', 'Sales in Rome grew.',
                   'Oslo peaked in January 2026.', 'Oslo had 610 before March 2026.' ]).
false_to(stages, ['Open has a profit of 900.', 'Open is a loss of 900.']).
false_to(news, ['Rents fell 4% in Oslo.', 'Prices rose 7% in Bergen.']).
false_to(prose, ['Bergen has 717,000 people.', 'Oslo has 7 hills.']).
false_to(prices,
         [ 'The Desk has a price of $400.', 'The Desk has a price of 400 dollars.', 'The Lamp has a price of €60.',
           'The Lamp has a price of USD 60.', 'The Desk has a cost of €150.', 'The Desk has a fee of £12.' ]).
false_to(regions,
         [ 'EMEA has 45,000, which is the highest.', 'AMER has 1,234,567, the lowest of all.',
           'APAC has 980,400.50, making it the largest.', 'APAC has 980,400.50 and is the highest.' ]).
false_to(partial, ['The total is 77.']).

test(what_the_results_bear_out_passes, [forall(( true_to(Case, Answers), member(Answer, Answers) )), Critique == []]) :-
    goal(Case, Goal),
    report(Case, Goal, Answer, Report),
    Critique = Report.critique.

test(anything_else_is_refused, [forall(( false_to(Case, Answers), member(Answer, Answers) )), Passed == @(false)]) :-
    goal(Case, Goal),
    report(Case, Goal, Answer, Report),
    Passed = Report.passed.

test(a_figure_names_its_cell, Binding == '$s2.result.1.total') :-
    report(regions, '', 'APAC has 980k.', Report),
    Report.figures = [Figure],
    Binding = Figure.binding.

test(the_goal_may_say_which_row, Passed == @(true)) :-
    report(regions, 'What is the total for APAC?', 'It is 980,400.5.', Report),
    Passed = Report.passed.

claims('Acme supplies Bolt Works.', [grounded]).
claims('Bolt Works supplies Acme.', [inverted]).
claims('Bolt Works is supplied by Acme, and owns Cog.', [grounded, grounded]).
claims('Acme is supplied by Bolt Works.', [inverted]).
claims('Acme is a supplier of Bolt Works.', [grounded]).
claims('The supplier of Acme is Bolt Works.', [inverted]).
claims('Acme\'s supplier is Bolt Works.', [inverted]).
claims('Acme is Bolt Works\'s supplier.', [grounded]).
claims('Acme supplies Bolt Works and Cog.', [grounded, unsupported]).
claims('Acme supplies Bolt Works and Cog owns Bolt Works.', [grounded, inverted]).
claims('Currently, Acme supplies Globex.', [unsupported]).
claims('Acme does not supply Bolt Works.', [contradicted]).
claims('Bolt Works doesn\'t supply Acme.', [grounded]).
claims('Bo reports to Ann.', [inverted]).
claims('Ann manages Bo.', [unsupported]).
claims('Ann reports on Bo.', [unsupported]).
claims('Acme bought Cog.', [unsupported]).
claims('Acme supplies Bolt Works but bought Cog.', [grounded, unsupported]).
claims('It is Acme, which sued Cog.', [unsupported]).
claims('Ann is Bo\'s mother.', [unsupported]).
claims('The parent of Cog is Bolt Works.', [unsupported]).
claims('Acme supplies Bolt Works. Acme beats Cog.', [grounded]).
claims('Dyn audits Cog.', [grounded]).
claims('It is Bolt Works.', [inverted]).

test(relations, [forall(claims(Answer, Wanted)), Verdicts == Wanted]) :-
    report(none, 'Who supplies Acme?', Answer, Report),
    maplist(get_dict(verdict), Report.claims, Verdicts).

test(the_retry_is_given_the_fact) :-
    report(none, '', 'Cog owns Bolt Works.', Report),
    Report.critique = [Line],
    once(sub_string(Line, _, _, _, "The fact is: bolt_works owns cog.")).

test(a_number_allows_its_own_roundings_and_no_neighbour) :-
    set_random(seed(1)),
    forall(( between(1, 300, _), random_between(20_000, 999_999_999, Known) ),
           ( Near is Known + 1,
             Thousands is round(Known / 1000),
             Far is Thousands + 2,
             forall(member(Format-Value-Fits,
                           ["~D"-Known-true, "$~dk"-Thousands-true, "~D"-Near-false, "~dk"-Far-false]),
                    ( format(atom(Text), Format, [Value]),
                      lexed(Text, [fig(Said, _)]),
                      ( allows(Said, none, num(Known, 0, plain)) -> Fits == true ; Fits == false )
                    ))
           )).

:- end_tests(gate).
