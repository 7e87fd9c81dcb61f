:- use_module(calls).
:- use_module('../kernel/upstreams').

:- begin_tests(upstreams).

placed([crm, x, stdio, legacy, unset], [], [account]).
placed([crm, x, stdio, legacy, unset], [modern, roots], [account, roots]).
placed([crm, x, stdio, legacy, shared], [legacy, roots], []).
placed([crm, 'Playwright', stdio, legacy, unset], [legacy], [account, client]).
placed([crm, 'Playwright', stdio, legacy, account], [legacy], [account]).
placed([crm, x, http, modern, unset], [modern, roots], [account, requests]).
placed([crm, x, http, modern, unset], [legacy], [account, requests]).
placed([crm, x, http, modern, unset], [legacy, roots], [account, roots, era]).
placed([crm, x, stdio, modern, unset], [legacy, sampling], [account, era]).
placed([crm, x, stdio, modern, unset], [modern, sampling], [account]).
placed([crm, x, stdio, asking, unset], [modern, sampling], [account, era]).
placed([crm, x, http, asking, unset], [modern], [account, requests]).

test(placement, [forall(placed(Upstream, Client, Expected)), Apart == Expected]) :-
    with_packs([], Mesh),
    placement(Mesh, Upstream, Client, Apart).

test(a_pack_sets_the_scope, Scope == shared) :-
    with_packs(["upstream_scope(upstream(crm), shared)."], Mesh),
    upstream_scope(Mesh, crm, 'Playwright', unset, Scope).

test(a_misspelled_scope_shares_nothing, Scope == account) :-
    with_packs(["upstream_scope(_, everyone)."], Mesh),
    upstream_scope(Mesh, crm, x, unset, Scope).

granted(x, unset, [''-[/, a]], [[/, a, b], [/, ab], [/, c]], [[/, a, b]]).
granted(x, unset, [''-[/, a], ''-[/, b]], [[/], [/, a]], [[/, a], [/, b]]).
granted(x, [[/, b]], [''-[/, a]], [[/]], [[/, b]]).
granted(x, [], [], [[/]], []).
granted(x, unset, [], [[/]], unchanged).
granted(x, unset, ['--directory'-[/, code]], [[/]], unchanged).
granted('secure-filesystem-server', unset, [], [[/]], []).

test(roots, [forall(granted(Software, Stated, Pairs, Roots, Expected)), Granted == Expected]) :-
    with_packs([], Mesh),
    findall(_{after: After, path: Path}, member(After-Path, Pairs), Folders),
    granted_roots(Mesh, _{name: crm, software: Software, roots: Stated, folders: Folders}, Roots, Granted).

roomed(ada, [ada-0, ada-0], free).
roomed(ada, [ada-0, ada-0, ada-0], [full, 3]).
roomed(ada, [bob-99, ada-60, ada-70, ada-0], [stop, 2]).
roomed(bob, [ada-0, ada-0, ada-0], free).
roomed(bob, [ada-0, ada-59, ada-0, scout- -1], [full, 4]).
roomed(bob, [ada-99, ada-0, ada-0, scout-0], [stop, 3]).
roomed('', [''-0, ''-0, ''-0], free).

slot(scout-Idle, ['', @(true), Idle]) :- !.
slot(Account-Idle, [Account, @(false), Idle]).

test(room, [forall(roomed(Account, Pairs, Expected)), Answer == Expected]) :-
    maplist(slot, Pairs, Slots),
    room(4, Account, Slots, Answer).

test(resending, all(Fate-Effect == [unsent-read, unsent-write, unsent-delete, lost-read])) :-
    member(Fate, [unsent, lost, refused]),
    member(Effect, [read, write, delete]),
    may_resend(Fate, Effect).

addressed([ada], [0-[sampling], 0-[sampling]], 1).
addressed([ada], [0-[sampling], 1-[sampling]], 0).
addressed([ada], [0-[sampling], 0-[roots], 0-nothing], 0).
addressed([ada], [], nobody).
addressed([ada, bob], [0-[sampling]], nobody).

test(addressee, [forall(addressed(Accounts, Pairs, Expected)), Index == Expected]) :-
    findall(_{asking: Asking, offers: Offers}, member(Asking-Offers, Pairs), Calls),
    addressee(Accounts, Calls, [sampling], Index).

owned([[a, scheme], [b, template], [c, listed]], [c]).
owned([[c, template], [a, scheme], [b, template]], [b, c]).
owned([], [a, b, c]).

test(resource_owners, [forall(owned(Claims, Expected)), Owners == Expected]) :-
    resource_owners([a, b, c], Claims, Owners).

test(patterns, Patterns == [[error, contains, "oops"], [truncation, ends, "to get more content.</error>"]]) :-
    with_packs(["upstream_error(upstream(web), _, contains(oops)). upstream_error(_, other, ends(x))."], Mesh),
    result_patterns(Mesh, web, 'mcp-fetch', fetch, Patterns).

:- end_tests(upstreams).
