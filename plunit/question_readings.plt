:- use_module('../pl/questions/questions', []).

:- begin_tests(question_readings).

%   A column is Name-Values. An id refers to the table that it is named after.
rows(chains, [chain_id-[1, 2], chain_name-['South', 'North'], founding_date-['2020-01-01', '2026-02-01']]).
rows(chain_stores, [store_id-[1, 2, 3], store_name-['Ace', 'Bolt', 'Cog'], chain_id-[1, 1, 2], grade_id-[1, 1, 2],
                    active-[1, 0, 1], rating-[3, 4, 5], doors-[2, 10, 3], windows-[4, 10, 12]]).
rows(star_grades, [grade_id-[1, 2], remark-[fine, poor]]).
rows(visits, [visit_id-[1, 2, 3], store_id-[1, 1, 2], amount-[1, 500, 4500], department-['Sales', 'Sales', 'Legal'],
              stars-[4, 4, 2], date-['2025-03-01', '2026-04-01', '2026-05-01']]).
rows(engines, [engine_id-[1, 2], power-[5, 7], tester-[ann, bo]]).
rows(vans, [van_id-[1, 2], engine_id-[1, 1], store_id-[1, 1]]).
rows(door_repairs, [job-[a, b, c], repairs-[2, 2, 5]]).

reads("total amount for the chain South in 2026",
      'The total amount in visits where chains.chain_name is "South" and date is between 2026-01-01 and 2026-12-31.').
reads("how many stores have an active value of 1", 'The number of chain_stores where active is 1.').
reads("count the stores the chain South has", 'The number of chain_stores where chains.chain_name is "South".').
reads("total amount over 4000 in Sales", 'The total amount in visits where amount is over 4000 and department is "Sales".').
reads("stores with at least 2 doors and exactly 10 windows",
      'The rows of chain_stores where doors is at least 2 and windows is 10.').
reads("ids and chain names that have over 1 visits for stores",
      'Each different chains.chain_id and chains.chain_name in visits, keeping those where the number of visits is over 1.').
reads("which store has the most doors ? and what is the rating",
      'The store_name and rating in chain_stores, ordered by doors descending: the first, and any tied with it.').

declines("total amount of chains in 2026", 'the date of visits, or the founding_date of chains').
declines("among stores that have visited , which has the fewest visits", 'those with none of visits').
declines("for each store with some visits , list the number of visits and the store id", 'those with none of visits').
declines("the highest rate", '"rate"').
declines("doors of stores with 5 star grades", 'just one of star_grades').
declines("stores with at least 2 doors and 10 windows", '"exactly" or "at least"').
declines("how many door repairs", 'or to read its repairs').
declines("stores with Sales engines", 'may describe engines').
declines("grade ids that have stores in over 1 visits", 'for each grade_id, or for each of chain_stores').
declines("how many tests", '"tests"').
declines("ids of the store visits", 'chain_stores or visits').
declines("top 2026 visits", '2026 rows, or the year').
declines("stores that did not only give 4 stars", '"only"').
declines("how many store visits have over 3 stars", 'chain_stores or visits').
declines("names of the 2 stores with the highest rating in alphabetical order", 'sorted by another').

test(read, [forall(reads(Question, Reading)), Answer =@= Reading]) :-
    asked(Question, reading, Answer).

test(declined, [forall(declines(Question, Doubt)), true(sub_atom(Reason, _, _, _, Doubt))]) :-
    asked(Question, reason, Reason).

asked(Question, Field, Text) :-
    atom_string(Said, Question),
    atomic_list_concat(Words, ' ', Said),
    foldl(token, Words, Tokens, 0, _),
    findall(Table, table(Table), Tables),
    findall(value{phrase: Value, table: Name, column: Column, value: Value},
            ( member(Value, Words), values(Name, Column, Values), memberchk(Value, Values) ),
            Cells),
    findall(overlap{table: Name, column: Key, parent: Parent, key: Key, share: 1.0},
            ( rows(Parent, [Key-_|_]), values(Name, Key, _), Name \== Parent ),
            Overlaps),
    questions:answer(request{text: Said, tokens: Tokens, today: [2027, 1, 2], describe: @(false)},
                     data{tables: Tables, values: Cells, overlaps: Overlaps}, Answer),
    Text = Answer.get(Field, Answer).

values(Table, Column, Values) :-
    rows(Table, Columns),
    member(Column-Values, Columns).

token(Text, token{text: Text, word: Word, kind: Kind, value: Value, stems: [Stem], capital: @(Capital), start: Start, end: End},
      Start, Next) :-
    downcase_atom(Text, Word),
    stem(Word, Stem),
    ( Word == Text -> Capital = false ; Capital = true ),
    ( atom_number(Text, Value) -> Kind = number ; Value = Text, ( memberchk(Text, [',', ?]) -> Kind = mark ; Kind = word ) ),
    atom_length(Text, Length),
    End is Start + Length,
    Next is End + 1.

stem(Word, Stem) :-
    once(( member(Ending, [ing, er, e, s, '']), atom_concat(Stem, Ending, Word) )).

named(Name, _{name: Name, words: Words, stems: Stems}) :-
    atomic_list_concat(Words, '_', Name),
    maplist(stem, Words, Stems).

table(Table) :-
    rows(Name, Given),
    Given = [_-Ids|_],
    length(Ids, Rows),
    maplist(column, Given, Columns),
    named(Name, Named),
    Table = Named.put(_{ref: '', rows: Rows, columns: Columns, redacted: []}).

column(Name-Values, Column) :-
    sort(Values, Sorted),
    maplist(length, [Values, Sorted], [Filled, Different]),
    Sorted = [Low|_],
    last(Sorted, High),
    named(Name, Named),
    (   number(Low)
    ->  Own = _{kind: number, range: [Low, High]}
    ;   last(Named.words, date)
    ->  Own = _{kind: date, labels: [], years: [Low, High]}
    ;   Own = _{kind: text}
    ),
    Column = Named.put(_{different: Different, filled: Filled, labels: Sorted, range: [], years: [], gaps: @(false),
                         recased: @(false)}).put(Own).

:- end_tests(question_readings).
