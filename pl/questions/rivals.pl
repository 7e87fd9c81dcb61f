:- module(question_rivals, [rival/4]).  % +Parts, +Query, -Format, -Arguments
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(glue).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(parts).
:- use_module(queries).
:- use_module(schema).

/** <module> Signs that a question's words fit another table or column as well as the one that was read */

%   As distance/3 counts: "furniture customers" goes through products, items and orders.
farthest_adjective(5).

%!  rival(+Parts:list, +Query:dict, -Format:atom, -Arguments:list) is nondet.
%   The reason to refuse Query as the reading of Parts.
rival(Parts, Query, 'That may be to count the rows of ~w, or to read ~w of ~w.', [Table, Name, Other]) :-
    sub_term(agg(count, rows(Table), []), Parts),
    name_words(rows(Table), Nouns),
    ( Other = Query.from ; mentions(Parts, Other) ),
    Other \== Table,
    quantity(col(Other, Name)),
    name_words(col(Other, Name), Words),
    ( Words = [number|Nouns] ; append(Nouns, [count], Words) ).
rival(_, Query, 'That may be to count the rows of ~w, or to read its ~w.', [Table, Name]) :-     % "how many staff"
    sub_term(agg(count, rows(Table), _), Query),
    name_words(rows(Table), Nouns),
    last(Nouns, Noun),
    \+ uncounted(Noun),
    \+ extensive(Noun),
    kind(col(Table, Name), number),
    name_words(col(Table, Name), [Noun]),
    \+ ( once(column(col(Table, First), _)), First == Name ),
    \+ link(_, col(Table, Name)).
rival(Parts, Query, 'It is not clear whether "~w" refers to ~w.', [Verb, Table]) :-
    member(p(Lead, _), Parts),
    member(Verb, Lead),
    glue(Verb, relation),
    table_facts(Table, Facts),
    last(Facts.lemmas, Noun),
    same_root(Verb, Noun),
    \+ ( ( Used = Query.from ; mentions(Query, Used) ), reaches(Used, Table) ).
rival(Parts, Query, 'That may be the time of ~w, or of ~w.', [Name, Other]) :-   % "orders shipped in May"
    sub_term(col(Table, Name), Query),
    kind(col(Table, Name), date),
    member(p(Lead, Part), Parts),
    ( member(Verb, Lead), tying_verb(Verb) ; Part = holds(test(_, in, [Value])), atom(Value), downcase_atom(Value, Verb) ),
    participle(Verb),
    kind(col(Near, Other), date),
    \+ sub_term(col(Near, Other), Query),
    name_words(col(Near, Other), Words),
    member(Noun, Words),
    same_root(Verb, Noun).
rival(Parts, Query, 'It is not clear whether "~w" refers to ~w.', [Word, Name]) :-       % "ledger entries"
    append(_, [p(_, thing(rows(Table))), p([Word|_], _)|_], Parts),
    glue(Word, asking),
    plural(Word),
    lemma(Word, Lemma),
    name_words(rows(Table), [Noun]),
    column(col(Other, Name), _),
    name_words(col(Other, Name), [Noun, Lemma|_]),
    \+ mentions(Query, Other).
rival(Parts, Query, 'That may be the table ~w, or its column ~w.', [Table, Name]) :-
    part(Parts, thing(rows(Table))),
    label(Table, Label),
    Query.select == [Label],
    name_words(rows(Table), Words),
    column(col(Table, Name), _),
    name_words(col(Table, Name), Words),
    Label \== col(Table, Name).
rival(Parts, _, 'That may be the name in ~w, or ~w.', [Column, Name]) :-         % "publishers whose name"
    adjacent(Parts, thing(col(Table, Column)), p([whose], holds(test(col(Table, Name), _, _)))),
    label(Table, col(Table, Name)),
    kind(col(Table, Column), text),
    Column \== Name.
rival(Parts, Query, 'That may be all of ~w, or only those with ~w.', [Root, Table]) :-   % "managers of stores"
    Root = Query.from,
    append(_, [p(_, Subject), p(Lead, thing(rows(Table)))|_], Parts),
    ( Subject == plural ; Subject = measure(agg(count, rows(Root), _)) ),
    memberchk(Lead, [[of], [of, the]]),
    \+ reaches(Root, Table),
    sub_term(rows(Root), Parts),
    memberchk(test(agg(count, _, []), gt, 0), Query.where).
rival(_, Query, 'That may be each row of ~w once, or once for each of its ~w.', [Table, Query.from]) :-
    \+ grouped(Query),
    Query.distinct == false,
    setof(Each, mentions(Query, Each), [Table]),
    Query.select = [col(_, _)|_],
    \+ same_rows(Query.from, Table).
rival(Parts, _, 'No column says when it was "~w". If ~w is meant, name it.', [Value, Name]) :-   % "orders paid in May"
    adjacent(Parts, holds(test(_, in, [Value])), p(_, holds(Time))),
    once(( tested(Time, Term), sub_term(col(Table, Name), Term) )),
    kind(col(Table, Name), date),
    atom(Value),
    downcase_atom(Value, Lower),
    atomic_list_concat(Words, ' ', Lower),
    last(Words, Verb),
    ( participle(Verb) ; Verb == lost ),
    name_words(col(Table, Name), Own),
    Own \== [date],
    \+ ( member(Word, Own), member(Said, [closed|Words]), same_root(Said, Word) ).
rival(Parts, Query, 'That may be to have another ~w than "~w", or no ~w.', [Status, Value, Name]) :-     % "not shipped"
    part(Parts, fails(test(col(Table, Status), in, [Value]))),
    atom(Value),
    downcase_atom(Value, Verb),
    participle(Verb),
    kind(col(Table, Name), date),
    \+ filled(col(Table, Name)),
    \+ sub_term(col(Table, Name), Query),
    own_words(col(Table, Name), [Event|_]),
    same_root(Verb, Event).
rival(Parts, _, '"~w" may describe ~w, but is a value in ~w.', [Value, Table, Other]) :-         % "new accounts"
    (   adjacent(Parts, holds(test(col(Other, _), in, [Value])), p([], thing(rows(Table))))
    ;   adjacent(Parts, measure(agg(count, rows(Table), _)), p([], holds(test(col(Other, _), in, [Value]))))
    ),
    \+ reaches(Table, Other),
    atom(Value),
    downcase_atom(Value, Word),
    ( ranking_word(Word) ; farthest_adjective(Most), \+ ( distance(Table, Other, Distance), Distance =< Most ) ).
rival(Parts, Query, 'That may be counted for each ~w, or for each of ~w.', [Name, Root]) :-      % "authors who have papers in"
    Root = Query.from,
    Parts = [p(_, thing(col(Root, Name)))|_],
    \+ unique(col(Root, Name)),
    append(_, [p(Having, thing(rows(Root)))|Later], Parts),
    among(Having, [has, have, had, with]),
    next(Later, p(Lead, holds(test(Total, _, _)))),
    related_aggregate(Root, Total),
    \+ among(Lead, [with, that, which, who, whose, having]).
rival(Parts, _, 'That "a" may be the ~w "A". If it is, write it so.', [Name]) :-
    adjacent(Parts, thing(col(Table, Name)), p([a|_], _)),
    column(col(Table, Name), Facts),
    memberchk('A', Facts.labels).
