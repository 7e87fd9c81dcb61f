:- module(calls, [with_packs/2, offer/3, verdict_on/4, verdict_on/5]).
:- use_module('../kernel/catalog', [publish/3]).
:- use_module('../kernel/chain', [verdict/3]).
:- use_module('../kernel/packs', [load_pack/2, load_pack/3, use_packs/2]).

/** <module> Made-up meshes and calls, for tests */

:- dynamic shipped/1.

%!  with_packs(+Texts:list(text), -Mesh:atom) is det.
%   A new mesh with the packs in Texts, and then the shipped ones.
with_packs(Texts, Mesh) :-
    gensym(mesh, Mesh),
    findall(File, ( nth1(N, Texts, Text), own_pack(Mesh, N, Text, File) ), Own),
    shipped_packs(Shipped),
    append(Own, Shipped, Files),
    use_packs(Mesh, Files).

own_pack(Mesh, N, Text, File) :-
    format(atom(File), "/~w/pack~d.pl", [Mesh, N]),
    load_pack(File, Text, Problems),
    assertion(Problems == []).

shipped_packs(Files) :-
    shipped(Files),
    !.
shipped_packs(Files) :-
    module_property(calls, file(Here)),
    file_directory_name(Here, Folder),
    directory_file_path(Folder, '../rules/*.pl', Pattern),
    expand_file_name(Pattern, Files),
    forall(member(File, Files), ( load_pack(File, Problems), assertion(Problems == []) )),
    assertz(shipped(Files)).

%!  offer(+Mesh:atom, +Name:atom, +Facts:dict) is det.
%   Make Name, an upstream's tool unless Facts say otherwise, the only tool of its integration.
offer(Mesh, Name, Facts) :-
    atomic_list_concat([Integration|_], '.', Name),
    Tool = _{name: Name, origin: upstream, effect: undeclared, pure: @(false), operator: @(false),
             software: '', parameters: [], hints: _{}}.put(Facts),
    publish(Mesh, Integration, [Tool]).

%!  verdict_on(+Mesh:atom, +Name:atom, +Args:dict, -Verdict:dict) is det.
%!  verdict_on(+Mesh:atom, +Name:atom, +Args:dict, +Facts:dict, -Verdict:dict) is det.
%   Facts override those of an ordinary call; its `inputs` come before an empty list of grants.
verdict_on(Mesh, Name, Args, Verdict) :-
    verdict_on(Mesh, Name, Args, _{}, Verdict).

verdict_on(Mesh, Name, Args, Facts, Verdict) :-
    append([[arguments]-Args|Facts.get(inputs, [])], [[grants]-[]], Inputs),
    Call = _{account: ann, mesh: Mesh, operator: @(false), server: '', limits: [], client: '', depth: 0,
             timeout: @(none), forwarded: @(false), placeholder: @(false), approved: [], withheld: [],
             balance: unlimited}.put(Facts).put(inputs, Inputs),
    verdict(Name, Call, Verdict).
