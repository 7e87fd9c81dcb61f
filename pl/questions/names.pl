:- module(question_names,
          [ spelled_phrases/3,          % +Text, +Tokens, -Phrases
            marked/3,                   % +Text, +Tokens, -Words
            plain_word/2                % +Token, -Word
          ]).
:- use_module(library(apply), [exclude/3, foldl/4, maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2, nth0/3, select/3, subtract/3]).
:- use_module(library(pairs), [group_pairs_by_key/2]).
:- use_module('../types/english', [negation/1, singular/2]).
:- use_module(glue).
:- use_module(lexicon).
:- use_module(schema).

/** <module> What the words of a question may name: tables, columns and values

Each token becomes w(Word, Token, Names). Names has name(Length, Sort, Candidates) for
each run of Length tokens that starts there and names something. Sort is `noun`, `value` or `source`, and a
candidate is Cost-Thing: rows(Table), a column, or is(Column, Values). An exact name costs 0.
*/

longest_name(5).
longest_value(10).

%!  plain_word(+Token:dict, -Word:atom) is det.
plain_word(Token, Word) :-
    ( Token.kind == quoted -> Word = '' ; downcase_atom(Token.text, Word) ).

%!  spelled_phrases(+Text:atom, +Tokens:list(dict), -Phrases:list(atom)) is det.
%   The texts to look for among the cells.
spelled_phrases(Text, Tokens, Phrases) :-
    findall(Phrase, ( append(_, Rest, Tokens), spelling(Text, Rest, _, Phrase, _) ), Phrases).

%   Phrase is the first Length of Tokens as they are written, in the singular, or as the place that they are from.
spelling(Text, Tokens, Length, Phrase, Cost) :-
    longest_value(Most),
    run(Most, Tokens, Length, Run),
    Run = [First|_],
    last(Run, Last),
    First.kind \== mark,
    \+ memberchk(Last.word, [',', '.', ?, '\'', '(']),
    (   Run = [Only]
    ->  Written = Only.text
    ;   \+ ( member(Token, Run), Token.kind == quoted ),
        Size is Last.end - First.start,
        sub_atom(Text, First.start, Size, _, Written)
    ),
    ( only_glue(Text, Run) -> ( Length > 1 ; memberchk(First.word, [it, us]) ) ; true ),
    (   Phrase-Cost = Written-0
    ;   Last.kind == word,
        atom_concat(Start, Last.text, Written),
        ( singular(Last.word, Other), Other \== Last.word ; place_of(Last.word, Other) ),
        atom_concat(Start, Other, Phrase),
        Cost = 1
    ).

run(Most, Tokens, Length, Run) :-
    between(1, Most, Length),
    length(Run, Length),
    append(Run, _, Tokens).

%   "in" is no country and "a" no grade, though "IN", "grade A" and "to do" are values.
%   The module `parses` judges "it" and "us".
only_glue(Text, Run) :-
    forall(member(Token, Run),
           ( ( glue(Token.word, plain) ; negation(Token.word) ),
             \+ ( Token.start > 0, Token.capital == @(true), upcase_atom(Token.text, Token.text), Token.text \== 'I',
                  \+ upcase_atom(Text, Text) )
           )).

%!  marked(+Text:atom, +Tokens:list(dict), -Words:list) is det.
marked(_, [], []).
marked(Text, [Token|Tokens], [w(Word, Token, Names)|Words]) :-
    plain_word(Token, Word),
    findall((Length-Sort)-(Cost-Thing), names(Text, [Token|Tokens], Length, Sort, Thing, Cost), Found),
    msort(Found, Sorted),
    group_pairs_by_key(Sorted, Groups),
    findall(name(Length, Sort, Best), ( member((Length-Sort)-All, Groups), foldl(cheapest, All, [], Best) ), Names),
    marked(Text, Tokens, Words).

cheapest(Cost-Thing, Kept, All) :-
    ( ( memberchk(_-Thing, Kept) ; Thing = is(Column, _), memberchk(_-is(Column, _), Kept) )
    ->  All = Kept
    ;   append(Kept, [Cost-Thing], All)
    ).

names(Text, Tokens, Length, value, is(Column, Values), Cost) :-
    spelling(Text, Tokens, Length, Phrase, Changed),
    setof(Value, cell(Phrase, Column, Value), Values),
    \+ ( Changed > 0, spelling(Text, Tokens, Length, Written, 0), cell(Written, _, _) ),
    kind(Column, text),
    Column = col(Table, _),
    ( label(Table, Column) -> Cost = Changed ; Cost is Changed + 1 ).
names(_, Tokens, Length, value, is(Column, Values), 5) :-
    run(3, Tokens, Length, Run),
    forall(member(Token, Run), ( memberchk(Token.kind, [word, quoted]), \+ glue(Token.word, _), \+ negation(Token.word) )),
    findall(Word, ( member(Token, Run), text_words(Token.text, Some), member(Word, Some) ), Words),
    Words = [_|_],
    remembered(label_words(Column, Labels)),
    findall(Label, ( member(Label-Own, Labels), within(Words, Own) ), Values),
    Run = [First|_],
    part_of_label(Column, First, Words, Values).
names(_, [Token|_], 1, value, is(Column, Values), 2) :-
    lemma(Token.word, Lemma),
    gender(Lemma, Spellings),
    column(Column, Facts),
    last(Facts.lemmas, Head),
    same_noun(Head, gender),
    findall(Label, ( listed_text(Column, Label, Lower), memberchk(Lower, Spellings) ), Values),
    Values \== [].
names(_, [Token|_], 1, source, none, 0) :-      % "the CRM", for crm.list_deals
    table_facts(Table, _),
    atomic_list_concat([Source, _|_], '.', Table),
    downcase_atom(Source, Token.word).
names(_, [Token|_], 1, noun, rows(Table), 1) :-
    memberchk(Token.word, [row, rows, record, records, entries]),
    findall(Each, table_facts(Each, _), [Table]).
names(Text, Tokens, Length, noun, Thing, Cost) :-
    longest_name(Most),
    run(Most, Tokens, Length, Run),
    \+ only_glue(Text, Run),
    said(Run, Said),
    remembered(nameable(Thing, Facts)),
    once(noun_cost(Said, Thing, Facts, Cost0)),
    ( Thing = col(_, _) -> Cost is Cost0 + 1 ; Facts.words = [has|_] -> Cost is Cost0 + 3 ; Cost = Cost0 ).
names(_, [Token|_], 1, noun, rows(Table), 2) :-  % "Users" are user_profiles, if no table is of users.
    lemma(Token.word, Lemma),
    table_facts(Table, Facts),
    Facts.lemmas = [Lemma, _|_],
    \+ ( table_facts(Other, Rival), Other \== Table, memberchk(Lemma, Rival.lemmas) ),
    once(( primary_key(Table, Key), name_words(Key, [Lemma, _]) ; Facts.lemmas = [_, profile] )).

%   "Won" picks out the stage "Closed Won", and "Acme" the one company "Acme Corp".
part_of_label(Column, First, Words, Values) :-
    Values = [Value|Others],
    \+ ( Words = [Word], ranking_word(Word), First.kind \== quoted, ( First.capital == @(false) ; First.start =:= 0 ),
         \+ forall(member(Each, Values), ( text_words(Each, [Word, Noun]), name_words(Column, Own), memberchk(Noun, Own) )) ),
    \+ ( Words = [Word], ( atom_length(Word, Size), Size < 3 ; remembered(nameable(_, Facts)), lemma(Word, Lemma),
                                                               last(Facts.lemmas, Lemma), \+ participle(Word) ) ),
    (   \+ unique(Column)
    ->  true
    ;   Others == [],
        ( First.capital == @(true) ; First.kind == quoted ),
        text_words(Value, Own),
        append(Words, _, Own)
    ).

label_words(Column, Labels) :-
    column(Column, Facts),
    Facts.kind == text,
    findall(Label-Words, ( member(Label, Facts.labels), text_words(Label, Words), Words = [_, _|_] ), Labels),
    Labels \== [].

text_words(Text, Words) :-
    downcase_atom(Text, Lower),
    split_string(Lower, " -_/,.()", "", Parts),
    findall(Word, ( member(Part, Parts), Part \== "", atom_string(Word, Part) ), Words).

within(Words, Own) :-
    append(Before, Rest, Own),
    append(Words, _, Rest),
    \+ ( member(Word, Before), ( negation(Word) ; memberchk(Word, [partially, partly]) ) ),
    !.

nameable(Thing, Nameable) :-
    (   table_facts(Table, Facts),
        Thing = rows(Table)
    ;   column(Thing, Facts),
        \+ ( Facts.kind == number, own_words(Thing, []), \+ additive(Thing) )    % It numbers its table's rows.
    ),
    findall(Form, ( member(Words, [Facts.words, Facts.lemmas]), atomic_list_concat(Words, Form) ), Squashed),
    Nameable = Facts.put(squashed, Squashed).

%   said(Squashed, Words, Of): the run as one word, and word by word as Lemma-Stem-Akin. Of is Head-Owner for
%   "status of the order", and else `none`.
said([Token], said([Squashed], [], none)) :-
    Token.kind == quoted,
    !,
    text_words(Token.text, Words),
    atomic_list_concat(Words, Squashed).
said(Run, said([Written, Singular, Lemmas], Words, Of)) :-
    Run = [First|_],
    last(Run, Last),
    forall(member(End, [First, Last]), memberchk(End.kind, [word, code, number])),
    forall(member(Token, Run), ( memberchk(Token.kind, [word, code, number]) ; Token.word == (-) )),
    findall(Word, ( member(Token, Run), text_words(Token.text, Some), member(Word, Some) ), All),
    atomic_list_concat(All, Written),
    singular(Written, Singular),
    exclude(small_word, All, Content),
    maplist(lemma, Content, Each),
    atomic_list_concat(Each, Lemmas0),
    (   \+ small_word(First.word),
        \+ small_word(Last.word),
        \+ ( append(_, [Word|_], All), memberchk(Word, [in, at, on, by, is, has]) ),
        \+ ( append(_, [Word, the|_], All), Word \== of )                % "stores the chain has"
    ->  Lemmas = Lemmas0,
        findall(Word, ( member(Token, Run), said_word(Token, Word) ), Words)
    ;   Lemmas-Words = Written-[]
    ),
    ( append(_, [Head, of|After], All), After \== [] -> last(After, Noun), lemma(Noun, Owner), Of = Head-Owner ; Of = none ).

said_word(Token, Lemma-Stem-Akin) :-
    text_words(Token.text, Words),
    nth0(Place, Words, Word),
    \+ small_word(Word),
    lemma(Word, Lemma),
    ( nth0(Place, Token.stems, Stem) -> true ; Stem = Word ),
    findall(Other, akin(Word, Other), Akin).

noun_cost(said(Squashed, _, _), _, Facts, 0) :-
    member(Form, Squashed),
    memberchk(Form, Facts.squashed).
noun_cost(said(_, Words, Of), Thing, Facts, Cost) :-
    Words = [_|Others],
    Facts.lemmas = [_|_],
    last(Facts.lemmas, Head),
    \+ ( Of = Counting-_, memberchk(Counting, [number, numbers, count]), key_word(Head) ),
    \+ ( Of = _-Owner, Thing = col(_, _), table_noun(Owner) ),          % They are two nouns.
    ( Others == [] -> Clipped = false ; Clipped = true ),
    foldl(matched(Facts, Clipped), Words, Facts.lemmas-0, Left-Loose),
    \+ ( Words = [_, _|_], Loose >= 5 ),
    left_out(Thing, Words, Head, Left, Omitted),
    \+ ( Words = [_], Loose >= 3, Omitted >= 3, extensive(Head) ),      % Revenue is an amount, but no tax_amount.
    Cost is Loose + Omitted.
noun_cost(said(_, Words, _), col(_, _), Facts, 2) :-      % "gross domestic product" for GDP
    Words = [_, _, _|_],
    findall(Letter, ( member(Lemma-_-_, Words), sub_atom(Lemma, 0, 1, _, Letter) ), Letters),
    \+ ( member(Lemma-_-_, Words), glue(Lemma, _) ),
    atomic_list_concat(Letters, Initials),
    Facts.words == [Initials],
    upcase_atom(Facts.name, Facts.name).

matched(Facts, Clipped, Lemma-Stem-Akin, Open0-Cost0, Open-Cost) :-
    (   select(Lemma, Open0, Open)
    ->  Cost = Cost0
    ;   nth0(Place, Facts.stems, Stem),
        nth0(Place, Facts.words, Word),
        lemma(Word, Own),
        \+ ( Clipped == false, other_noun(Lemma, Own) ),
        select(Own, Open0, Open)
    ->  Cost is Cost0 + 2
    ;   select(Own, Open0, Open),
        ( memberchk(Own, Akin) ; Clipped == true, atom_length(Own, Size), Size > 2, atom_concat(Own, _, Lemma) )
    ->  Cost is Cost0 + 3
    ).

%   They share a stem, but a rate is no rating and a review no reviewer.
other_noun(Said, Own) :-
    member(Ending, [ing, er, or]),
    sub_atom(Own, _, _, 0, Ending),
    \+ participle(Said).
other_noun(rating, rate).

%   What it costs to leave words of a name unsaid: little for its form, more for what tells it from its like.
left_out(_, _, _, [], 0) :-
    !.
left_out(rows(_), Words, Head, Left, Cost) :-
    exclude(padding, Left, Telling),
    (   Telling == []
    ->  ( memberchk(Head, Left), last(Words, Noun-_-_), table_noun(Noun) -> Cost = 2 ; Cost = 0 )
    ;   \+ memberchk(Head, Left),
        \+ padding(Head),
        Cost = 2
    ),
    \+ ( Telling \== [], memberchk(Head, [name, type, code]) ).
left_out(col(Table, _), Words, Head, Left, Cost) :-
    name_words(rows(Table), Own),
    subtract(Left, Own, Foreign),
    exclude(classifier, Foreign, Telling),
    (   Foreign == []
    ->  \+ memberchk(Head, Left),
        Cost = 0
    ;   Telling == [],
        \+ forall(member(Lemma-_-_, Words), memberchk(Lemma, Own))
    ->  ( memberchk(Head, Left), key_word(Head) -> Cost = 2 ; Cost = 1 )
    ;   \+ memberchk(Head, Left),
        \+ memberchk(Head, [number, count]),
        \+ ( member(Word, Telling), negation(Word) )
    ->  Cost = 3
    ;   Left = [Head],
        memberchk(Head, [type, description, status, year, time, category]),
        \+ forall(member(Lemma-_-_, Words), memberchk(Lemma, Own))
    ->  Cost = 4
    ).

table_noun(Lemma) :-
    table_facts(_, Facts),
    last(Facts.lemmas, Lemma),
    !.

%   Such words are in the names of files and tools, and say nothing of the rows.
padding(Word) :-
    (   memberchk(Word, [data, list, table, tbl, dim, fact, ref, export, all, get, search, info, detail, record])
    ->  true
    ;   atom_number(Word, _)
    ).
