:- module(step_terms,
          [ step_terms/4                % +Caller, +Tool, +Effect, -Terms
          ]).
:- use_module(library(lists), [member/2]).
:- use_module('../../kernel/catalog', [catalog_tool/3]).
:- use_module('../../kernel/flow_rules', [ref_arguments/2]).
:- use_module(schedule, [partial_use/4]).

/** <module> How a flow would bind data to a tool, told to a client that runs the step itself */

%!  step_terms(+Caller:dict, +Name:atom, +Effect:atom, -Terms:dict) is semidet.
%   Terms has `refs`, the arguments that take a ref, and `partial_use`, each answer of partial_use/4 as a list.
step_terms(Caller, Name, Effect, _{refs: Refs, partial_use: Uses}) :-
    get_dict(mesh, Caller, Mesh),
    catalog_tool(Mesh, Name, Tool),
    put_dict(_{tool: Tool, effect: Effect, inputs: [[arguments]-_{}], withheld: []}, Caller, Call),
    ref_arguments(Call, Refs),
    Flags = [@(false), @(true)],
    findall([Picked, Allowed, Use],
            ( member(Picked, Flags), member(Allowed, Flags), partial_use(Effect, Picked, Allowed, Use) ),
            Uses).
