:- module(question_shortlist,
          [ shortlist/4                 % +Request, +Offered, +Most, -Chosen
          ]).
:- use_module(library(apply), [exclude/3, maplist/3]).
:- use_module(library(lists), [intersection/3, member/2, nth1/3]).
:- use_module(forms, [form_texts/2]).
:- use_module(glue).
:- use_module(lexicon).

/** <module> Which of many tables to read for a question, judging by names alone */

%!  shortlist(+Request:dict, +Offered:list(dict), +Most:integer, -Chosen:list(dict)) is det.
%   Of the tables that policy lets be read without approval: all, if they are few. Otherwise those that the request
%   names, those with its words among their columns, and those whose columns name a named table or are named by its.
shortlist(Request, Offered, Most, Chosen) :-
    findall(Word, request_word(Request, Word), Words0),
    sort(Words0, Words),
    findall(Table, ( member(Table, Offered), Table.free == @(true) ), Free),
    length(Free, Count),
    findall(Name-Own, ( member(Table, Free), Name = Table.name, lemmas(Name, Own), intersection(Own, Words, [_|_]) ), Named),
    findall(Name-About, ( member(Table, Free), Name = Table.name, columns(Table.about, About) ), Abouts),
    findall(rank(Unnamed, Lack, Name)-choice{name: Name, named: @(IsNamed)},
            ( member(Name-About, Abouts),
              (   memberchk(Name-Own, Named)
              ->  exclude(among(Words), Own, Unsaid),
                  length(Unsaid, Unnamed),
                  ( Unsaid == [] -> IsNamed = true ; IsNamed = false )
              ;   Unnamed-IsNamed = 1-false
              ),
              intersection(Words, About, Shared),
              length(Shared, Hits),
              ( neighbour(Name, About, Named, Abouts) -> Near = 1 ; Near = 0 ),
              Lack is -(2 * Hits + 3 * Near),
              ( Count =< Most -> true ; Lack < 0 -> true ; memberchk(Name-_, Named) )
            ),
            Ranked),
    keysort(Ranked, Sorted),
    findall(Choice, ( nth1(Place, Sorted, _-Choice), Place =< Most ), Chosen).

among(Words, Word) :-
    memberchk(Word, Words).

neighbour(Name, About, Named, Abouts) :-
    lemmas(Name, Own),
    member(Other-Theirs, Named),
    Other \== Name,
    ( exclude(among(About), Theirs, []) ; memberchk(Other-Columns, Abouts), exclude(among(Columns), Own, []) ),
    !.

request_word(Request, Word) :-
    (   Text = Request.text
    ;   member(Key, [form, previous]),
        form_texts(Request.get(Key), Texts),
        member(Text, Texts)
    ),
    lemmas(Text, Lemmas),
    member(Lemma, Lemmas),
    \+ glue(Lemma, plain),
    ( Word = Lemma ; akin(Lemma, Word) ).

columns(About, Lemmas) :-
    ( sub_atom(About, _, _, After, ' Columns: ') -> sub_atom(About, _, After, 0, Names), lemmas(Names, Lemmas) ; Lemmas = [] ).

lemmas(Text, Lemmas) :-
    atom_codes(Text, Codes),
    phrase(spaced(Codes), Spaced),
    split_string(Spaced, " ", " ", Parts),
    findall(Word, ( member(Part, Parts), Part \== "", string_lower(Part, Lower), atom_string(Word, Lower) ), Words),
    maplist(lemma, Words, Lemmas).

spaced([]) -->
    [].
spaced([Code|Codes]) -->
    (   { \+ code_type(Code, alnum) }
    ->  ` `
    ;   { code_type(Code, lower), Codes = [Next|_], code_type(Next, upper) }
    ->  [Code, 0' ]
    ;   [Code]
    ),
    spaced(Codes).
