:- module(question_schema,
          [ with_tables/2,              % +Data, :Goal
            table_facts/2,              % ?Table, -Facts
            column/2,                   % ?Column, -Facts
            kind/2,                     % ?Column, ?Kind
            cell/3,                     % ?Phrase, ?Column, ?Value
            overlap/3,                  % ?Column, ?Key, ?Share
            remembered/1,               % :Goal
            name_words/2,               % +Thing, -Words
            own_words/2,                % +Column, -Words
            unique/1,                   % +Column
            filled/1,                   % +Column
            recased/1,                  % +Column
            main_date/1,                % ?Column
            onset/1,                    % +Column
            redacted/1,                 % +Column
            identifier/1,               % +Column
            quantity/1,                 % ?Column
            additive/1,                 % +Column
            year_column/1,              % ?Column
            flag/3,                     % +Column, -Yes, -No
            listed_text/3,              % ?Column, -Text, ?Lower
            label/2,                    % +Table, -Column
            primary_key/2,              % +Table, -Column
            table_of/2                  % +Term, -Table
          ]).
:- use_module(library(apply), [exclude/3, maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2, subtract/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(lexicon).

/** <module> The tables at hand, and what their columns are for

A column is col(Table, Name), and a table's rows are rows(Table). The facts come
from `horncell.questions.profiles`, and hold in this thread for one question.
*/

:- thread_local table_facts/2, column_facts/3, cell/3, overlap/3, known/3.
:- meta_predicate with_tables(+, 0), remembered(0).

%!  with_tables(+Data:dict, :Goal) is semidet.
%   Run Goal once on Data's `tables`, the `values` that the question spells, and `overlaps` with keys.
with_tables(Data, Goal) :-
    setup_call_cleanup(learn(Data), once(Goal), forget).

learn(Data) :-
    _{tables: Tables, values: Values, overlaps: Overlaps} :< Data,
    forall(member(Table, Tables), learn_table(Table)),
    forall(member(V, Values), assertz(cell(V.phrase, col(V.table, V.column), V.value))),
    forall(member(O, Overlaps), assertz(overlap(col(O.table, O.column), col(O.parent, O.key), O.share))).

learn_table(Table) :-
    del_dict(columns, Table, Columns, Facts),
    with_lemmas(Facts, Named),
    assertz(table_facts(Table.name, Named)),
    maplist(with_lemmas, Columns, All),
    forall(( member(Column, All), unclipped(Named.lemmas, All, Column, Own) ),
           assertz(column_facts(Table.name, Column.name, Own))).

%   Columns that share the start of their table's name, as inv_date and inv_total do, are named after it.
unclipped(Nouns, Columns, Column0, Column) :-
    (   Column0.lemmas = [Start, Next|Rest],
        last(Nouns, Noun),
        atom_concat(Start, _, Noun),
        findall(Start, ( member(Each, Columns), Each.lemmas = [Start, _|_] ), [_, _, _|_])
    ->  Column = Column0.put(lemmas, [Noun, Next|Rest])
    ;   Column = Column0
    ).

%   "No" is a number in `Invoice No`, and `Gross Margin (GM)` has two words.
with_lemmas(Facts, Named) :-
    (   append(Before, [no|After], Facts.words),
        ( After = [of|_] ; After == [], Before \== [] )
    ->  append(Before, [number|After], All)
    ;   append(Before, [Short], Facts.words),
        memberchk(Short-Which, [fname-first, lname-last, firstname-first, lastname-last, surname-last])
    ->  append(Before, [Which, name], All)
    ;   All = Facts.words
    ),
    exclude(small_word, All, Kept),
    (   append(Words, [Initials], Kept),
        Words = [_, _|_],
        maplist(initial, Words, Letters),
        atomic_list_concat(Letters, Initials)
    ->  true
    ;   Words = Kept
    ),
    maplist(lemma, Words, Lemmas),
    Named = Facts.put(lemmas, Lemmas).

initial(Word, Letter) :-
    sub_atom(Word, 0, 1, _, Letter).

forget :-
    forall(member(Fact, [table_facts(_, _), column_facts(_, _, _), cell(_, _, _), overlap(_, _, _), known(_, _, _)]),
           retractall(Fact)).

%!  remembered(:Goal) is nondet.
%   The solutions of Goal, which depend on the tables alone and are found once for a question.
remembered(Goal) :-
    variant_sha1(Goal, Key),
    (   known(Key, _, Solutions)
    ->  true
    ;   findall(Goal, Goal, Solutions),
        assertz(known(Key, Goal, Solutions))
    ),
    member(Goal, Solutions).

%!  column(?Column, -Facts:dict) is nondet.
column(col(Table, Name), Facts) :-
    (   ground(Table-Name)
    ->  once(column_facts(Table, Name, Facts))
    ;   column_facts(Table, Name, Facts)
    ).

%!  kind(?Column, ?Kind:atom) is nondet.
%   Kind is `number`, `text`, `date`, `boolean` or `empty`.
kind(Column, Kind) :-
    column(Column, Facts),
    get_dict(kind, Facts, Kind).

%!  name_words(+Thing, -Words:list(atom)) is semidet.
%   The words of a table's or a column's name: singular, spelled out, and without `of` and the like.
name_words(rows(Table), Words) :-
    once(table_facts(Table, Facts)),
    Words = Facts.lemmas.
name_words(col(Table, Name), Words) :-
    column(col(Table, Name), Facts),
    Words = Facts.lemmas.

%!  own_words(+Column, -Words:list(atom)) is semidet.
%   Those that do not repeat its table's name.
own_words(col(Table, Name), Words) :-
    name_words(col(Table, Name), All),
    name_words(rows(Table), Repeated),
    subtract(All, Repeated, Words).

%!  unique(+Column) is semidet.
unique(Column) :-
    column(Column, Facts),
    Facts.different =:= Facts.filled.

%!  filled(+Column) is semidet.
%   Every row has a value in it.
filled(col(Table, Name)) :-
    column(col(Table, Name), Facts),
    once(table_facts(Table, Whole)),
    Facts.filled =:= Whole.rows.

%!  recased(+Column) is semidet.
%   Some of its words differ only in case or in the spaces around them.
recased(Column) :-
    column(Column, Facts),
    Facts.recased == @(true),
    \+ identifier(Column).

%!  main_date(?Column) is nondet.
%   A time may be meant of Column without naming it: a loan's is its loan_date, and not its due_date.
main_date(col(Table, Name)) :-
    kind(col(Table, Name), date),
    \+ ( kind(col(Table, Other), date), Other \== Name, own_words(col(Table, Other), [date]) ).

%!  onset(+Column) is semidet.
%   It dates when someone came, which is neither their age nor the time of what else their row says.
onset(Column) :-
    own_words(Column, Words),
    member(Word, Words),
    memberchk(Word, [hire, hired, join, joined, joining, signup, birth, born, dob]),
    !.

%!  redacted(+Column) is semidet.
redacted(col(Table, Name)) :-
    once(table_facts(Table, Facts)),
    memberchk(Name, Facts.redacted).

%!  identifier(+Column) is semidet.
identifier(Column) :-
    name_words(Column, Words),
    last(Words, Last),
    key_word(Last).

%!  quantity(?Column) is nondet.
%   Its numbers measure something.
quantity(Column) :-
    kind(Column, number),
    \+ identifier(Column),
    \+ ( own_words(Column, []), name_words(Column, Words), \+ ( member(Word, Words), extensive(Word) ) ),
    \+ year_column(Column),
    \+ ( name_words(Column, [Unit]), calendar_unit(Unit) ),
    \+ ( column(Column, Facts), Facts.words = [Word], naming(Word) ).

%!  additive(+Column) is semidet.
%   To ask for it of many rows is to ask for its total: an amount, or a number of things.
additive(Column) :-
    quantity(Column),
    column(Column, Facts),
    \+ ( member(Word, Facts.lemmas), intensive(Word) ),
    (   member(Word, Facts.lemmas),
        extensive(Word)
    ;   last(Facts.words, Last),
        plural(Last)
    ),
    !.

%!  year_column(?Column) is nondet.
year_column(Column) :-
    column(Column, Facts),
    Facts.range = [_, High],
    High >= 1000,
    High =< 2200,
    once(( member(Word, Facts.lemmas), ( Word == year ; Word == date ; participle(Word) ) )).

%!  flag(+Column, -Yes, -No) is semidet.
%   Column says yes or no, with these values.
flag(Column, Yes, No) :-
    column(Column, Facts),
    (   Facts.kind == boolean
    ->  Yes-No = @(true)- @(false)
    ;   ( Facts.labels = [Yes, No] ; Facts.labels = [No, Yes] ),
        maplist(downcase_atom, [Yes, No], Pair),
        memberchk(Pair, [[t, f], [y, n], [yes, no], [true, false], ['1', '0']]),
        \+ identifier(Column)
    ->  true
    ).

%!  listed_text(?Column, -Text:atom, ?Lower:atom) is nondet.
%   Column has few values, and Text is one. Lower is Text in lower case.
listed_text(Column, Text, Lower) :-
    column(Column, Facts),
    member(Text, Facts.labels),
    atom(Text),
    downcase_atom(Text, Lower).

%!  label(+Table:atom, -Column) is semidet.
%   The column by which people know a row.
label(Table, Column) :-
    remembered(label_(Table, Column)).

label_(Table, Column) :-
    Column = col(Table, _),
    member(Words, [[name], [title], [full, name], [], [subject]]),
    kind(Column, text),
    own_words(Column, Words),
    !.
label_(Table, col(Table, Name)) :-      % bname, of banks
    name_words(rows(Table), Nouns),
    last(Nouns, Noun),
    kind(col(Table, Name), text),
    name_words(col(Table, Name), Words),
    atomic_list_concat(Words, Squashed),
    atom_concat(Start, name, Squashed),
    atom_concat(Start, _, Noun),
    !.

%!  primary_key(+Table:atom, -Column) is semidet.
primary_key(Table, Column) :-
    Column = col(Table, _),
    (   column(Column, _),
        own_words(Column, [Word]),
        key_word(Word)
    ;   once(column(Column, _)),
        identifier(Column)
    ),
    unique(Column),
    !.

%!  table_of(+Term, -Table:atom) is semidet.
%   The table of the first column or rows in Term.
table_of(Term, Table) :-
    sub_term(Part, Term),
    compound(Part),
    ( Part = col(Table0, _) ; Part = rows(Table0) ),
    !,
    Table = Table0.
