:- module(catalog,
          [ publish/3,                  % +Mesh, +Integration, +Tools
            forget_mesh/1,              % +Mesh
            catalog_tool/3              % ?Mesh, ?Name, -Tool
          ]).
:- use_module(library(lists), [member/2]).
:- use_module(words, [name_words/2]).

/** <module> The catalog, as facts

A mesh is the set of tools that one set of sources gives. A tool is a dict:

  - name, integration, local: `crm.list_deals`, `crm` and `list_deals`
  - words: the local name split up, `[list, deals]`
  - origin: `builtin`, `table` or `upstream`
  - effect: what it declares, or `undeclared`
  - pure, operator: `@(true)` or `@(false)`
  - software: what its MCP server calls itself
  - owner: `[Account, Server]` for a saved skill, which exists for no one else; otherwise `[]`
  - accounts: the only ones for which it exists, or `[]`
  - parameters: the names of its arguments
  - hints: its boolean MCP annotations
*/

:- dynamic entry/4.                     % Name, Mesh, Integration, Tool

%!  publish(+Mesh:atom, +Integration:atom, +Tools:list(dict)) is det.
%   Make Tools the only ones of Integration.
publish(Mesh, Integration, Tools) :-
    transaction(( retractall(entry(_, Mesh, Integration, _)),
                  forall(member(Tool, Tools), add(Mesh, Integration, Tool))
                )).

add(Mesh, Integration, Tool0) :-
    get_dict(name, Tool0, Name),
    atom_length(Integration, Length),
    Skipped is Length + 1,
    sub_atom(Name, Skipped, _, 0, Local),
    name_words(Local, Words),
    put_dict(_{integration: Integration, local: Local, words: Words}, Tool0, Tool),
    assertz(entry(Name, Mesh, Integration, Tool)).

%!  forget_mesh(+Mesh:atom) is det.
forget_mesh(Mesh) :-
    retractall(entry(_, Mesh, _, _)).

%!  catalog_tool(?Mesh:atom, ?Name:atom, -Tool:dict) is nondet.
catalog_tool(Mesh, Name, Tool) :-
    entry(Name, Mesh, _, Tool).
