:- module(annotate,
          [ annotated/2,                % +Contract0, -Contract
            item_type/2,                % ?List, ?Item
            output_field/4              % +Contract, +Path, +Kind, -Field
          ]).
:- use_module(library(apply), [exclude/3, maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2, reverse/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module(english, [action/2, filler/1, lookup_verb/1, preposition/1, singular/2, verb/1]).

/** <module> What a tool consumes and produces, as far as its contract shows

A contract is a dict: `name`, `integration`, `origin`, the stems of its name
(`title`), of its integration (`source`) and of its description (`about`), `inputs` and `outputs`.
Each field has a `path`, a JSON `kind`, a `format`, `stems`, `about` and a `type`, which is
'' unless it is declared. This pass gives each field a `role` and a `basis`, and
infers the types that it can:

  - `core.email@1`, `core.url@1`, `core.phone@1` and `core.date@1`;
  - `shop.order_id@1` for an identifier, which means nothing to another integration;
  - `any.order@1` or `any.order.list@1` for a whole result, whoever the vendor is.
*/

%!  annotated(+Contract0:dict, -Contract:dict) is det.
%   Contract also has the `entity` that the tool is about, its `action`, and its `api`: the words of its
%   name before the verb.
annotated(Contract0, Contract) :-
    _{local: Local, lead: Lead, inputs: Inputs0, outputs: Outputs0} :< Contract0,
    name_words(Local, Words),
    entity(Words, Entity),
    (   append(Api, [Verb|_], Words),
        verb(Verb)
    ->  action(Verb, Action)
    ;   ( Words = [First|_] -> Api = [First] ; Api = [] ),
        singular(Lead, Verb),
        ( verb(Verb) -> action(Verb, Action) ; Action = '' )
    ),
    put_dict(_{entity: Entity, action: Action, api: Api}, Contract0, Tool),
    maplist(field(Tool), Inputs0, Inputs),
    maplist(field(Tool), Outputs0, Outputs),
    put_dict(_{inputs: Inputs, outputs: Outputs}, Tool, Contract).

%!  output_field(+Contract:dict, +Path:list, +Kind:atom, -Field:dict) is det.
%   The annotated field for a part of the result that no schema describes.
output_field(Tool, Path, Kind, Field) :-
    field(Tool, _{path: Path, kind: Kind, format: '', stems: [], about: [], type: '', keys: []}, Field).

%   The head noun of a name: `list_open_deals_by_owner` is about a deal.
entity(Words, Entity) :-
    (   append([First|Head], [Word|_], Words),
        preposition(Word),
        nouns([First|Head], Nouns),
        Nouns \== []
    ->  true
    ;   nouns(Words, Nouns)
    ),
    (   last(Nouns, Noun)
    ->  singular(Noun, Entity)
    ;   Entity = ''
    ).

nouns(Words0, Nouns) :-
    (   append(Before, [Verb|After], Words0),
        verb(Verb)
    ->  append(Before, After, Words)
    ;   Words = Words0
    ),
    exclude(no_noun, Words, Nouns).

no_noun(Word) :-
    ( filler(Word) ; preposition(Word) ; lookup_verb(Word) ; identifier(Word) ),
    !.

field(Tool, Field0, Field) :-
    _{path: Path, format: Format, about: About, type: Declared} :< Field0,
    exclude(integer, Path, Keys),
    reverse(Keys, Inside),
    maplist(name_words, Inside, Names),
    (   Names = [Words|_],
        role(Words, Format, Role)
    ->  true
    ;   memberchk(dd, About)            % As in YYYY-MM-DD.
    ->  Role = date
    ;   Role = plain
    ),
    (   Declared \== ''
    ->  Type-Basis = Declared-declared
    ;   get_dict(kind, Field0, Kind),
        inferred(Role, Names, Kind, Tool, Type)
    ->  Basis = inferred
    ;   Type-Basis = ''-inferred
    ),
    put_dict(_{role: Role, type: Type, basis: Basis}, Field0, Field).

role(_, Format, Role) :-
    role_word(Role, Format).
role(Words, _, Role) :-
    last(Words, Word),
    (   ( identifier(Word) ; memberchk(or, Words), memberchk(id, Words) )
    ->  Role = identifier
    ;   role_word(Role, Word)
    ).
role(Words, _, Role) :-
    member(Role, [email, phone, date]),
    append(_, [Role, Word|_], Words),
    memberchk(Word, [address, number, range, of]).

role_word(Role, Word) :-
    role_words(Role, Words),
    memberchk(Word, Words).

role_words(email, [email, mail]).
role_words(url, [url, uri, link, href, website]).
role_words(phone, [phone, telephone, mobile]).
role_words(date, [date, 'date-time', day, deadline, birthdate]).
role_words(time, [time]).
role_words(path, [path, file, filename, directory, folder]).
role_words(query, [q, query, keyword, keywords, search, term, terms]).

identifier(Word) :-
    memberchk(Word, [id, ids, uuid, guid, identifier, sku, sha]).

inferred(Role, _, Kind, _, Type) :-
    memberchk(Role, [email, url, phone, date]),
    Kind == string,
    !,
    atomic_list_concat(['core.', Role, '@1'], Type).
inferred(identifier, Names, Kind, Tool, Type) :-
    !,
    memberchk(Kind, [string, number, any]),
    (   member(Words, Names),
        exclude(no_noun, Words, Nouns),
        last(Nouns, Noun)
    ->  singular(Noun, Entity)
    ;   get_dict(entity, Tool, Entity),
        Entity \== ''
    ),
    get_dict(integration, Tool, Integration),
    atomic_list_concat([Integration, '.', Entity, '_id@1'], Type).
inferred(_, [], Kind, Tool, Type) :-
    _{origin: Origin, entity: Entity} :< Tool,
    Origin \== builtin,
    Entity \== '',
    atomic_list_concat(['any.', Entity, '@1'], Item),
    (   many(Kind, Tool)
    ->  item_type(Type, Item)
    ;   Type = Item
    ).

many(array, _).
many(any, Tool) :-
    _{origin: Origin, local: Local} :< Tool,
    name_words(Local, Words),
    ( Origin == (table) ; memberchk(list, Words) ; memberchk(search, Words) ).

%!  item_type(?List:atom, ?Item:atom) is semidet.
%   `crm.lead.list@1` is a list of `crm.lead@1`. One of the two must be given.
item_type(List, Item) :-
    (   atom(List)
    ->  atomic_list_concat([Name, Version], '.list@', List),
        atomic_list_concat([Name, Version], (@), Item)
    ;   atomic_list_concat([Name, Version], (@), Item),
        atomic_list_concat([Name, Version], '.list@', List)
    ).
