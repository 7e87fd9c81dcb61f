:- use_module('../pl/questions/keys', []).
:- use_module('../pl/questions/lexicon', []).
:- use_module('../pl/questions/shortlist', []).
:- use_module('../pl/questions/times', []).

:- begin_tests(questions).

word(Value, w(Word, token{kind: Kind, value: Value}, [])) :-
    ( number(Value) -> Kind = number ; Kind = word ),
    format(atom(Word), '~w', [Value]).

%   Said on Sunday, 31 March 2024.
time_said([last, month], during, days(date(2024, 2, 1), date(2024, 2, 29))).
time_said([last, quarter], during, days(date(2023, 10, 1), date(2023, 12, 31))).
time_said([this, week], during, days(date(2024, 3, 25), date(2024, 3, 31))).
time_said([in, the, last, 1, month], during, days(date(2024, 3, 1), date(2024, 3, 31))).
time_said([before, q3, 2023], lt, days(date(2023, 7, 1), date(2023, 9, 30))).
time_said([since, june, last, year], gte, days(date(2023, 6, 1), date(2023, 6, 30))).
time_said([from, may, to, july, 2022], during, days(date(2022, 5, 1), date(2022, 7, 31))).
time_said([in, the, second, half], during, months(7, 12)).

test(times, [forall(time_said(Said, Op, Period)), Times == [time(Op, Period)]]) :-
    maplist(word, Said, Words),
    setof(Time, phrase(question_times:time_phrase(date(2024, 3, 31), Time), Words), Times).

test(lemmas, Lemmas == [person, status, category, quantity]) :-
    maplist(question_lexicon:lemma, [people, statuses, categories, qty], Lemmas).

numbers(Words-Different, column{name: Name, words: Words, kind: number, different: Different, filled: 9,
                                range: [1, 9]}) :-
    atomic_list_concat(Words, '_', Name).

test(numbers_link_only_if_their_names_agree, Links == [col(orders, shop_id)-col(shops, id)]) :-
    maplist(numbers, [[id]-9, [shop, id]-4, [qty]-4], Columns),
    Columns = [Id|_],
    findall(overlap{table: orders, column: Name, parent: shops, key: id, share: 1.0},
            member(Name, [id, shop_id, qty]),
            Overlaps),
    Tables = [table{name: orders, words: [orders], columns: Columns}, table{name: shops, words: [shops], columns: [Id]}],
    question_schema:with_tables(data{tables: Tables, values: [], overlaps: Overlaps},
                                findall(Column-Key, question_keys:link(Column, Key), Links)).

test(of_many_tables_the_named_and_their_neighbours_are_read, Names == [orders, shops]) :-
    findall(tool{name: Name, about: About, free: @(true)},
            member(Name-About, [ birds-'Rows. Columns: wingspan.', shops-'Rows. Columns: id, town.',
                                 orders-'Rows. Columns: ShopId, qty.', stars-'Rows. Columns: mass.' ]),
            Offered),
    question_shortlist:shortlist(request{text: 'orders from Oslo'}, Offered, 3, Chosen),
    maplist(get_dict(name), Chosen, Names).

:- end_tests(questions).
