:- module(upstreams,
          [ placement/4,                % +Mesh, +Upstream, +Client, -Apart
            upstream_scope/5,           % +Mesh, +Name, +Software, +Stated, -Scope
            granted_roots/4,            % +Mesh, +Server, +Roots, -Granted
            room/4,                     % +Most, +Account, +Slots, -Answer
            may_resend/2,               % +Fate, +Effect
            one_tenant/1,               % +Accounts
            addressee/4,                % +Accounts, +Calls, +Needs, -Index
            resource_owners/3,          % +Upstreams, +Claims, -Owners
            result_patterns/5           % +Mesh, +Name, +Software, +Tool, -Patterns
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(lists), [list_to_set/2, max_member/2, member/2, nth0/3, prefix/2, subset/2]).
:- use_module(packs, [says/2]).

/** <module> Upstream MCP servers: who shares one, and what it may be told

A pack names an upstream by its entry, `upstream(Name)`, or by what the server
calls itself, `software(Name)`. It may define:

  - upstream_scope(Upstream, Scope): `shared`, `account` or `client`
  - confined_by_roots(Upstream): its roots decide which files it may touch
  - launcher_option(Option): the folder after this option is the program's own
  - upstream_error(Upstream, Tool, Pattern): such a result is a failure
  - upstream_truncated(Upstream, Tool, Pattern): such a result is incomplete

A Pattern is starts(Text), ends(Text) or contains(Text).
*/

:- multifile packs:hook/1.
packs:hook(upstream_scope/2).
packs:hook(confined_by_roots/1).
packs:hook(launcher_option/1).
packs:hook(upstream_error/3).
packs:hook(upstream_truncated/3).

known_as(Name, _, upstream(Name)).
known_as(_, Software, software(Software)).

%!  placement(+Mesh:atom, +Upstream:list, +Client:list, -Apart:list) is det.
%   Which session serves Client, `[Era|Capabilities]` or `[]`, at Upstream,
%   `[Name, Software, Transport, Speaks, StatedScope]`. Speaks is an era, or `asking`
%   for a modern upstream that has tried to send its client a request.
%   Callers share a session unless they differ in one of Apart: `account`,
%   `client`, `roots` or `era`. Apart has `requests` when the upstream keeps no
%   roots, so that each request gives its own. With `era`, the session is a
%   legacy one although the upstream speaks the modern era.
placement(Mesh, [Name, Software, Transport, Speaks, Stated], Client, Apart) :-
    upstream_scope(Mesh, Name, Software, Stated, Scope),
    (   Scope \== shared, expects_requests(Speaks, Client)
    ->  Era = legacy
    ;   Era = any
    ),
    (   Transport \== stdio, Speaks \== legacy, Era == any
    ->  Holds = nothing
    ;   Holds = state
    ),
    findall(What, apart(What, Scope, Holds, Era, Client), Apart).

%   A legacy client is asked things through requests, which a server written for both eras
%   can send in a legacy session only. An `asking` server knows no other way, for any client.
expects_requests(Speaks, [Era|Capabilities]) :-
    memberchk(Speaks-Era, [modern-legacy, asking-_]),
    member(Capability, [elicitation, sampling, roots]),
    memberchk(Capability, Capabilities),
    !.

apart(account, Scope, _, _, _) :-
    Scope \== shared.
apart(client, client, _, _, _).
apart(roots, Scope, state, _, [_|Capabilities]) :-
    Scope \== shared,
    memberchk(roots, Capabilities).
apart(requests, _, nothing, _, _).
apart(era, _, _, legacy, _).

%!  upstream_scope(+Mesh:atom, +Name:atom, +Software:atom, +Stated:atom, -Scope:atom) is det.
%   The entry's word comes first, then the packs'. Without either, accounts share nothing.
upstream_scope(Mesh, Name, Software, Stated, Scope) :-
    (   Stated \== unset
    ->  Scope = Stated
    ;   known_as(Name, Software, Upstream),
        says(Mesh, upstream_scope(Upstream, Said)),
        memberchk(Said, [shared, account, client])
    ->  Scope = Said
    ;   Scope = account
    ).

%!  granted_roots(+Mesh:atom, +Server:dict, +Roots:list(list(atom)), -Granted) is det.
%   Granted are the folders that lie both in the client's Roots and in those that the operator
%   allowed, or `unchanged` for a server that has no folders to keep to. A folder is the list
%   of its real path's parts. Server has `name`, `software`, the entry's `roots` or `unset`,
%   and the `folders` among its arguments, each with its `path` and the argument it comes `after`.
granted_roots(Mesh, Server, Roots, Granted) :-
    (   allowed_folders(Mesh, Server, Allowed)
    ->  findall(Folder, ( member(Root, Roots), member(Limit, Allowed), inner(Root, Limit, Folder) ), Folders),
        list_to_set(Folders, Granted)
    ;   Granted = unchanged
    ).

allowed_folders(Mesh, Server, Allowed) :-
    _{name: Name, software: Software, roots: Stated, folders: Folders} :< Server,
    (   Stated \== unset
    ->  Allowed = Stated
    ;   findall(Path,
                ( member(Folder, Folders),
                  _{after: Option, path: Path} :< Folder,
                  \+ says(Mesh, launcher_option(Option))
                ),
                Allowed),
        (   Allowed \== []
        ->  true
        ;   known_as(Name, Software, Upstream),
            says(Mesh, confined_by_roots(Upstream))
        ->  true
        )
    ).

inner(Root, Limit, Folder) :-
    (   prefix(Limit, Root)
    ->  Folder = Root
    ;   prefix(Root, Limit)
    ->  Folder = Limit
    ).

%!  room(+Most:integer, +Account:atom, +Slots:list(list), -Answer) is det.
%   Whether Account, or '' for nobody, may open a session beside Slots, each
%   `[Account, Scout, IdleSeconds]`: `free`, `[stop, Index]` once that one has given way, or
%   `[full, Limit]`. No account gets the last quarter of Most, which is thus left for the others.
room(Most, Account, Slots, Answer) :-
    Share is Most - Most // 4,
    (   Account \== '',
        aggregate_all(count, member([Account|_], Slots), Own),
        Own >= Share
    ->  giving_way(Slots, Account, Share, Answer)
    ;   length(Slots, Held),
        Held >= Most
    ->  giving_way(Slots, _, Most, Answer)
    ;   Answer = free
    ).

giving_way(Slots, Account, Limit, Answer) :-
    findall(Rank-Idle-Index, ( nth0(Index, Slots, [Account, Scout, Idle]), spare(Scout, Idle, Rank) ), Spare),
    (   max_member(_-Index, Spare)
    ->  Answer = [stop, Index]
    ;   Answer = [full, Limit]
    ).

%   A scout holds nobody's state, so it goes first and at once.
spare(@(true), Idle, 2) :- Idle >= 0.
spare(@(false), Idle, 1) :- Idle >= 60.

%!  may_resend(+Fate:atom, +Effect:atom) is semidet.
%   A request that got no answer may be sent again. Fate is `unsent` when its session ended
%   before it could run, `lost` when it may have run, and `refused` when it would fare the same again.
may_resend(unsent, _).
may_resend(lost, Effect) :-
    memberchk(Effect, [none, read]).

%!  one_tenant(+Accounts:list(atom)) is semidet.
%   A session has served one account only, so whatever it says can be for no other.
one_tenant([_]).

%!  addressee(+Accounts:list(atom), +Calls:list(dict), +Needs:list(atom), -Index) is det.
%   A message that names no request goes to the client of the call at Index, or to `nobody`.
%   Calls are the running ones, oldest first, each with the capabilities that its client
%   `offers` (or `nothing`) and how many questions it is already `asking`.
addressee(Accounts, Calls, Needs, Index) :-
    findall(Asking-Age,
            ( one_tenant(Accounts),
              nth0(At, Calls, Call),
              _{offers: Offers, asking: Asking} :< Call,
              is_list(Offers),
              subset(Needs, Offers),
              Age is -At
            ),
            Able),
    (   msort(Able, [_-Newest|_])
    ->  Index is -Newest
    ;   Index = nobody
    ).

%!  resource_owners(+Upstreams:list(atom), +Claims:list(list), -Owners:list(atom)) is det.
%   Whom to ask for a URI, in order. A claim is `[Upstream, Ground]`: it `listed` the URI, has
%   a `template` that fits, or uses its `scheme`. With no claim, any of Upstreams may have it.
resource_owners(Upstreams, Claims, Owners) :-
    (   member(Ground, [listed, template, scheme]),
        findall(Upstream, ( member(Upstream, Upstreams), memberchk([Upstream, Ground], Claims) ), Owners),
        Owners \== []
    ->  true
    ;   Owners = Upstreams
    ).

%!  result_patterns(+Mesh, +Name, +Software, +Tool, -Patterns:list(list)) is det.
%   Patterns, each `[Kind, Where, Text]`, mark a result of Tool as an `error` or a `truncation`.
result_patterns(Mesh, Name, Software, Tool, Patterns) :-
    findall([Kind, Where, Text],
            ( known_as(Name, Software, Upstream),
              pattern_hook(Kind, Upstream, Tool, Pattern, Hook),
              says(Mesh, Hook),
              Pattern =.. [Where, Written],
              memberchk(Where, [starts, ends, contains]),
              atom_string(Written, Text)
            ),
            Patterns).

pattern_hook(error, Upstream, Tool, Pattern, upstream_error(Upstream, Tool, Pattern)).
pattern_hook(truncation, Upstream, Tool, Pattern, upstream_truncated(Upstream, Tool, Pattern)).
