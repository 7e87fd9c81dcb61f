:- module(turn_cues,
          [ scene/3,                    % +Text, +Tables, -Scene
            column/3,                   % +Scene, +Name, -Column
            mentioned/2,                % +Scene, +Column
            says/2,                     % +Scene, +Words
            slot/3,                     % +Scene, -Cue, -Phrase
            names_groups/3,             % +Scene, +Phrase, ?Column
            may_stand_for/3,            % +Scene, +Phrase, +Column
            names_rows/2,               % +Scene, +Phrase
            topical/1,                  % +Words
            aliases/3                   % +Scene, +Column, -Words
          ]).
:- use_module(library(apply), [exclude/3, maplist/3]).
:- use_module(library(lists), [last/2, member/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../prism/columns', [role/2]).
:- use_module('../questions/lexicon',
              [ akin/2, calendar_unit/1, classifier/1, key_word/1, lemma/2, participle/1, plural/1, scale/5,
                small_word/1 ]).
:- use_module('../types/english').
:- use_module(evidence, [measure_word/2]).
:- use_module(figures, [lexed/2]).
:- use_module(mentions, [marked/3, name_token/1, value_labels/2]).

/** <module> What a word of a goal can stand for in a query

A model is asked because the goal has words that name nothing in the tables. Where such a word stands limits what
it can mean. In a slot, as in "for each patch", it can mean a column to group by. As a proper name or a
description of the rows, as in "in Europe" and "successful deals", it is an alias, and can mean a value.

A Scene has the goal's `items`, with the tables' values marked, its `words` in the singular and its `slots`; and the
tables' `nouns` and `columns`, and all the nouns that are `known` of either. A Column has its `name`, `role`, `nouns`
and `values`, and whether it `identifies` a row.
*/

%   A model may take one of these for another. It may not take it for a word of another list.
topic([account, customer, client, company, buyer, organization, firm]).
topic([owner, rep, representative, salesperson, seller, agent, employee, staff, worker, person]).
topic([region, territory, area, zone, geography, location, market, country, city, place]).
topic([stage, phase, step, status, outcome]).
topic([industry, sector, vertical]).
topic([team, department, division, squad]).
topic([product, item, article, merchandise]).
topic([deal, opportunity]).
topic([amount, revenue, turnover, sale, value, worth, money, income, spend]).

%!  scene(+Text:atom, +Tables:list(dict), -Scene:dict) is det.
%   A Table is a result with a digest's `columns`.
scene(Text, Tables, _{items: Items, words: Words, slots: Slots, nouns: Nouns, columns: Columns, known: Known}) :-
    lexed(Text, Tokens),
    value_labels(Tables, Labels),
    marked(Labels, Tokens, Items),
    findall(Word, ( member(w(Written, _), Items), lemma(Written, Word) ), Words),
    findall(Noun, ( member(Table, Tables), table_noun(Table, Noun) ), Nouns),
    findall(Cue-Phrase, slot(Items, Nouns, Cue, Phrase), Slots),
    findall(Column, ( member(Table, Tables), member(Seen, Table.get(columns, [])), described(Table, Seen, Column) ),
            Columns),
    findall(Noun, ( member(Noun, Nouns) ; member(Column, Columns), member(Noun, Column.nouns) ), Known).

table_noun(Table, Noun) :-
    ( get_dict(called, Table, Name) -> name_words(Name, Words) ; Words = Table.get(card/words, []) ),
    member(Word, Words),
    \+ ( lookup_verb(Word) ; filler(Word) ),
    lemma(Word, Noun).

described(Table, Seen, _{name: Name, role: Role, nouns: Nouns, values: Values, identifies: Identifies}) :-
    _{name: Name, type: Type} :< Seen,
    ( memberchk(Type, [number, date, period]) -> Kind = Type
    ; memberchk(Type-Kind, [integer-number, datetime-date]) -> true
    ; Kind = text
    ),
    role(_{name: Name, kind: Kind}, Role),
    Values = Seen.get(values, []),
    name_words(Name, Words),
    maplist(lemma, Words, Lemmas),
    exclude(generic, Lemmas, Telling),
    (   Role == category,
        last(Lemmas, Head),
        ( Telling == [] ; key_word(Head) ),
        Seen.get(all, @(false)) == @(false)
    ->  Identifies = true
    ;   Identifies = false
    ),
    (   Telling \== []
    ->  Nouns = Telling
    ;   findall(Noun, ( member(Noun, Lemmas) ; Role == category, table_noun(Table, Noun) ), Nouns)
    ).

generic(Lemma) :-
    ( classifier(Lemma) ; key_word(Lemma) ; small_word(Lemma) ; Lemma == title ),
    !.

%!  column(+Scene:dict, +Name:atom, -Column:dict) is semidet.
column(Scene, Name, Column) :-
    member(Column, Scene.columns),
    get_dict(name, Column, Name),
    !.

%!  says(+Scene:dict, +Words:list(atom)) is semidet.
%   The goal has one of Words, in the singular or the plural.
says(Scene, Words) :-
    member(Word, Scene.words),
    memberchk(Word, Words),
    !.

%!  mentioned(+Scene:dict, +Column:dict) is semidet.
%   A word of the goal names Column, and not merely its table.
mentioned(Scene, Column) :-
    member(Word, Scene.words),
    names(Word, Column.nouns),
    \+ ( Column.identifies == true, names(Word, Scene.nouns) ),
    !.

names(Word, Nouns) :-
    (   Noun = Word
    ;   akin(Word, Noun)
    ;   topic(Words), memberchk(Word, Words), member(Noun, Words)
    ;   member(Ending, [al, ly, d, ed, ing, er]), atom_concat(Noun, Ending, Word)
    ),
    memberchk(Noun, Nouns),
    !.

%   It names nothing, and is no word of grammar, ranking or arithmetic.
loose(Scene, Word) :-
    \+ ( function_word(Word) ; filler(Word) ; qualifier(Word) ; measure_word(_, Word) ; calendar_unit(Word)
       ; scale(_, Word, _, _, _) ; scale(_, _, Word, _, _) ; action(Word, find) ; names(Word, Scene.known)
       ; memberchk(Word, [ aggregate, been, did, different, dollar, entire, euro, every, existing, general, got, had,
                           ignoring, individual, much, omitting, overall, single, there, various, were, whole ])
       ).

%!  slot(+Scene:dict, -Cue:atom, -Phrase:list(atom)) is nondet.
%   The words of Phrase stand where a goal names its groups. The Cue is `each` where it cannot do without them,
%   `by`, `which`, or `some` for a ranking and the like.
slot(Scene, Cue, Phrase) :-
    member(Cue-Phrase, Scene.slots).

slot(Items, Nouns, Cue, Phrase) :-
    place(Items, [nl], [Previous|Earlier], Item, After),
    (   cue(Item, Previous, Earlier, Nouns, Cue0),
        phrases(After, Cue0, Cue, Phrase)
    ;   Item = w(Word, _),
        (   ( After = [p(-), w(wise, _)|_] ; After = [w(wise, _)|_] ), lemma(Word, Noun) -> Cue = each
        ;   memberchk(Word-Noun, [who-person, whom-person, whose-person, when-time, trend-time, daily-day,
                                  annual-year, annually-year]) -> Cue = some
        ;   Word-Previous = where-nl -> Noun-Cue = place-some
        ;   Word == time, Previous = w(over, _) -> Noun-Cue = time-some
        ;   atom_concat(Noun, ly, Word), calendar_unit(Noun) -> Cue = some
        ),
        Phrase = [Noun]
    ).

%   Item stands between Before, which has the nearest first, and After.
place([First|Items], Passed, Before, Item, After) :-
    (   Before-Item-After = Passed-First-Items
    ;   place(Items, [First|Passed], Before, Item, After)
    ).

cue(fig(num(Count, 1, plain), _), Previous, _, _, some) :-
    Count < 1000,
    Previous = w(Word, _),
    memberchk(Word, [the, our, my, which]).
cue(w(Word, _), Previous, Earlier, Nouns, Cue) :-
    (   Word == per
    ->  Cue = each
    ;   memberchk(Word, [each, every])
    ->  ( Previous = w(Lead, _), memberchk(Lead, [for, in, at, from, by]) -> Cue = each ; Cue = some )
    ;   Word == by
    ->  \+ ( member(w(Said, _), [Previous|Earlier]),
             ( superlative(Said) ; memberchk(Said, [sort, sorted, rank, ranked]) ) ),
        ( Previous = w(Verb, _), participle(Verb) -> Cue = some ; Cue = by )
    ;   memberchk(Word, [which, what])
    ->  \+ ( Previous = w(Noun, _), lemma(Noun, One), names(One, Nouns) ),
        Cue = which
    ;   ( superlative(Word) ; memberchk(Word, [across, among, rank]) ),
        Cue = some
    ).

superlative(Word) :-
    ( memberchk(Word, [top, bottom, worst, leading]) -> true ; Word \== interest, sub_atom(Word, _, _, 0, est) ).

%   "By region and stage" has two.
phrases(Items0, Cue0, Cue, Phrase) :-
    without_lead(Items0, Items),
    noun_phrase(Items, First, Rest),
    (   Cue-Phrase = Cue0-First,
        ( First \== [] -> true ; Items0 = [fig(_, _)|_] )
    ;   First \== [],
        ( Rest = [p(','), w(and, _)|Next] -> true ; Rest = [Joint|Next], memberchk(Joint, [p(','), w(and, _)]) ),
        Next = [w(Word, _)|_],
        \+ ( function_word(Word) ; participle(Word) ; sub_atom(Word, _, _, 0, ing) ),
        phrases(Next, some, Cue, Phrase)
    ).

without_lead(Items0, Items) :-
    (   Items0 = [Item|Rest],
        ( Item = fig(_, _) ; Item = w(Word, _), memberchk(Word, [the, our, my, of]) )
    ->  without_lead(Rest, Items)
    ;   Items = Items0
    ).

noun_phrase(Items, Phrase, Rest) :-
    (   Items = [w(Word, _)|Later],
        \+ ( function_word(Word) ; qualifier(Word) ; memberchk(Word, [did, had, were]) )
    ->  lemma(Word, Noun),
        Phrase = [Noun|More],
        noun_phrase(Later, More, Rest)
    ;   Phrase-Rest = []-Items
    ).

%!  names_groups(+Scene:dict, +Phrase:list(atom), ?Column:dict) is nondet.
%   Phrase names Column, or a period of it.
names_groups(Scene, Phrase, Column) :-
    member(Column, Scene.columns),
    once(( member(Word, Phrase),
           (   names(Word, Column.nouns)
           ;   Column.role == time, ( calendar_unit(Word) ; memberchk(Word, [time, date, period]) )
           )
         )).

%!  names_rows(+Scene:dict, +Phrase:list(atom)) is semidet.
names_rows(Scene, Phrase) :-
    member(Word, Phrase),
    ( names(Word, Scene.nouns) ; memberchk(Word, [row, record, entry]) ),
    !.

%!  may_stand_for(+Scene:dict, +Phrase:list(atom), +Column:dict) is semidet.
%   Phrase names no groups, and nothing speaks against its meaning those of Column. An id is nobody's word for
%   a kind of thing, so only its name or its table's stands for it.
may_stand_for(Scene, Phrase, Column) :-
    Column.role == category,
    \+ names_rows(Scene, Phrase),
    \+ ( names_groups(Scene, Phrase, Named), Named.role \== measure ),
    ( last(Phrase, Head) -> loose(Scene, Head) ; true ),
    ( Column.identifies == true -> ( Phrase == [person] ; Scene.nouns == [], memberchk(name, Column.nouns) ) ; true ),
    \+ ( Phrase \== [person], topical(Phrase), topical(Column.nouns) ).

%!  topical(+Words:list(atom)) is semidet.
%   One of Words is a well-known kind of thing, so it is known what it does not mean.
topical(Words) :-
    member(Word, Words),
    topic(Topic),
    memberchk(Word, Topic),
    \+ memberchk(amount, Topic),
    !.

%!  aliases(+Scene:dict, +Column:dict, -Words:list(atom)) is det.
%   The Words of the goal that could be the user's own for a value of Column.
aliases(Scene, Column, Words) :-
    findall(Word, alias(Scene, Column, Word), All),
    sort(All, Words).

alias(Scene, Column, Word) :-
    place(Scene.items, [nl], Before, w(Lower, Written), After),
    lemma(Lower, Word),
    once(describes(Before, w(Lower, Written), After, Scene, Column)),
    loose(Scene, Word),
    \+ ( slot(Scene, _, Phrase), memberchk(Word, Phrase), \+ Phrase = [Word, _|_] ),
    \+ ( member(w(Gloss, _), After), memberchk(Gloss, [meaning, namely, defined]) ).

describes([Previous|_], Token, _, _, _) :-                  % "Sales for Europe", "the stage "signed"".
    ( name_token(Token), \+ starts_sentence(Previous) ; memberchk(Previous, [p('"'), p('“'), p('‘')]) ).
describes([w(Lead, _)|_], _, _, _, _) :-                    % "In europe".
    memberchk(Lead, [in, from, outside, only, ignoring, omitting]).
describes([w(Lead, _)|_], _, _, _, _) :-
    negation(Lead).
describes([Previous|_], w(Word, _), After, Scene, _) :-     % "Live deals", "booked revenue".
    ( After = [w(Next, _)|_] ; After = [lab(_, _, _), w(Next, _)|_] ),
    lemma(Next, Noun),
    (   names_rows(Scene, [Noun]), \+ starts_sentence(Previous)
    ;   ends(Word, [ed, ing]), names(Noun, Scene.known)
    ;   ends(Word, [ful, ive, an, ic, ese, ish]), \+ function_word(Next)
    ).
describes([w(many, _)|_], w(Word, _), _, _, _) :-           % "How many came back".
    \+ plural(Word).
describes(Before, _, _, _, Column) :-                       % "Stage signed", "the stage is signed".
    ( Before = [w(Name, _)|_] ; Before = [w(is, _), w(Name, _)|_] ),
    lemma(Name, Noun),
    memberchk(Noun, Column.nouns).
describes(Before, _, _, Scene, _) :-                        % "Deals that fell through", "deals are stuck".
    in_clause(Before, Scene).

%   Nothing since the rows' noun has said anything of them.
in_clause([Item|Before], Scene) :-
    (   Item = w(Link, _),
        memberchk(Link, [that, which, who, we, i, they, are, were, have, got]),
        Before = [w(Name, _)|_],
        lemma(Name, Noun),
        ( names_rows(Scene, [Noun]) ; plural(Name), Before = [_, w(many, _)|_] )
    ->  true
    ;   ( Item = w(Word, _) -> \+ preposition(Word), \+ loose(Scene, Word) ; Item = lab(_, _, _) ),
        in_clause(Before, Scene)
    ).

starts_sentence(Previous) :-
    memberchk(Previous, [nl, p('.'), p(?), p(!), p(:)]).

ends(Word, Endings) :-
    member(Ending, Endings),
    sub_atom(Word, Start, _, 0, Ending),
    Start > 2,
    !.
