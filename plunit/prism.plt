:- use_module(calls).
:- use_module('../pl/prism/charts').
:- use_module('../pl/prism/findings').

:- begin_tests(prism).

sample(sales, 5000, [order_id-number-5000, region-text-4, product-text-30, unitPrice-number-90, amount-number-900,
                    closed-date-365]).
sample(totals, 4, [region-text-4, total-number-4]).
sample(monthly, 24, [month-period-12, region-text-2, total-number-24]).
sample(yearly, 5, [year-number-5, total-number-5]).
sample(readings, 400, [taken-date-400, level-number-300]).
sample(bodies, 80, [height-number-60, weight-number-70]).
sample(ages, 80, [age-number-40]).
sample(tickets, 80, [subject-text-80, status-text-3]).
sample(nested, 3, [items-other-3]).

columns(Table, Rows, Columns) :-
    sample(Table, Rows, Triples),
    findall(_{name: Name, kind: Kind, distinct: Count, months: 12}, member(Name-Kind-Count, Triples), Columns).

designed(Packs, Table, Goal, Fixed, Design) :-
    with_packs(Packs, Mesh),
    columns(Table, Rows, Columns),
    wish(Goal, Columns, Wish0),
    put_dict(_{x: '', y: [], series: ''}, Wish0, Wish1),
    put_dict(Fixed, Wish1, Wish),
    design(Mesh, Wish, Columns, Rows, Design).

chart(totals, '', _{form: bar, x: region, y: [total], series: '', sideways: @(false)}).
chart(totals, 'totals by region as a pie', _{form: pie, x: region}).
chart(monthly, '', _{form: line, x: month, series: region, axis: ordered}).
chart(monthly, 'heatmap of total', _{form: heatmap, x: month, series: region}).
chart(yearly, '', _{form: line, x: year, y: [total]}).
chart(readings, '', _{form: line, axis: time, bucket: ''}).
chart(bodies, 'weight against height', _{form: scatter, x: height, y: [weight]}).
chart(bodies, '', _{form: scatter, x: height, y: [weight]}).
chart(ages, '', _{form: histogram, x: age, y: []}).
chart(tickets, '', _{form: bar, x: status, y: []}).
chart(sales, 'distribution of unit prices', _{form: histogram, x: unitPrice}).
chart(sales, 'amount by product', _{form: bar, x: product, y: [amount], sideways: @(true)}).
chart(sales, 'amount over time by region', _{form: line, x: closed, series: region, bucket: month}).
chart(sales, 'Draw a bar chart of amount and unit price per region.', _{y: [amount, unitPrice], x: region}).
chart(sales, 'bar chart', _{x: region, y: [unitPrice]}).

test(the_form_follows_the_columns, forall(chart(Table, Goal, Expected))) :-
    designed([], Table, Goal, _{}, Design),
    assertion(Expected :< Design).

refused(sales, 'pie of amount by product', _{}, 'at most 10 slices').
refused(sales, 'amount by region and product', _{}, 'at most 10 colours').
refused(totals, 'scatter', _{}, 'two columns of numbers').
refused(totals, 'heatmap', _{}, 'two dimensions').
refused(tickets, 'histogram', _{}, 'give `x`').
refused(nested, '', _{}, 'give `x`').
refused(monthly, 'pie', _{series: region}, 'no `series`').
refused(sales, '', _{y: [amount, unitPrice], series: region}, 'one `y`').

test(what_cannot_be_drawn_is_refused, forall(refused(Table, Goal, Fixed, Why))) :-
    designed([], Table, Goal, Fixed, Design),
    get_dict(refusal, Design, Refusal),
    assertion(sub_atom(Refusal, _, _, _, Why)).

test(a_pack_moves_a_threshold, Form == pie) :-
    designed(["prism_threshold(series, 30)."], sales, 'pie of amount by product', _{}, Design),
    get_dict(form, Design, Form).

asks('Plot the average amount by region as a pie chart', pie, 'average amount by region').
asks('bar chart of amount where product is Pie', bar, 'amount where product is Pie').
asks('amount by region', '', '').

test(the_picture_is_parted_from_the_question, [forall(asks(Goal, Form, Question)), Found == Form-Question]) :-
    columns(sales, _, Columns),
    wish(Goal, Columns, Wish),
    _{form: F, question: Q} :< Wish,
    Found = F-Q.

titles(Table, Goal, Mode, Depth, Titles) :-
    with_packs([], Mesh),
    columns(Table, _, Columns),
    views(Mesh, Goal, Mode, Depth, Columns, Views),
    maplist(get_dict(title), Views, Titles).

test(named_columns_come_first, First == 'amount by product') :-
    titles(sales, 'which products bring the amount', comparative, shallow, ['Overview', First, _, _]).

test(a_cause_is_sought_in_correlations) :-
    titles(sales, 'why does amount vary', causal, shallow, [_, First|_]),
    assertion(sub_atom(First, 0, _, _, 'Correlation of amount with unitPrice')).

test(with_no_measure_rows_are_counted, Titles == ['Overview', 'Rows by status']) :-
    titles(tickets, '', exploratory, deep, Titles).

test(an_identifier_is_never_summed) :-
    titles(sales, 'order id', exploratory, deep, Titles),
    assertion(\+ ( member(Title, Titles), sub_atom(Title, _, _, _, order_id) )).

:- end_tests(prism).
