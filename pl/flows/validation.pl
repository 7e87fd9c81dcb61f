:- module(validation, [validated/2]).   % +Flow, -Report
:- use_module(library(apply), [foldl/5, maplist/3, maplist/4]).
:- use_module(library(lists), [append/2, max_member/3, member/2, sum_list/2]).
:- use_module('../../kernel/catalog', [catalog_tool/3]).
:- use_module('../../kernel/credits', [quote/2]).
:- use_module('../../kernel/flow_rules', [ref_arguments/2, step_lane/3, steps_at_once/2]).
:- use_module('../../kernel/packs', [error_text/2, says_unaided/3]).
:- use_module('../../kernel/policy', [bounded/1, holds/2, judged/2, refusal/2]).
:- use_module('../../kernel/vocabulary', [like/2, tool/2, tool_words/2]).
:- use_module('../types/types', [adapters/4, consumes/5, produces/5]).
:- use_module(arguments, [argument_fault/3]).
:- use_module(graph, [graph_faults/2, node_needs/2]).

/** <module> Whether a flow may run, judged before any step does

A Flow is a dict:

  - caller: what the kernel knows of the caller, with its `balance`
  - contracts: by tool name, as in the module `flow_arguments` and with its integration's `problem`, or ''.
    For a tool that is not there, the `code` and `message` that a call of it would get.
  - inputs: the names in its input, or `any`
  - unconfirmed: the parts of it that were guessed, and that nobody has confirmed
  - nodes: as in the module `flow_graph`, with these too:
      - tool: '' for a node that only arranges data
      - finished: it ran in an earlier attempt
      - ordered: it leaves its order among other steps to the packs
      - literal: its short arguments that hold no binding; `arguments`: all of them, as Name-Types
      - inputs: the names that it reads from the input
      - links: [Argument, Tool, Path], for each argument that is a part of an earlier tool's result

A rule that reads a bound argument, or history, cannot be judged yet. The chain judges it when the step runs.
*/

%!  validated(+Flow:dict, -Report:dict) is det.
%   Report has all the `faults`, each with its `step`, `check`, `code` and `message`. If there are none, it
%   also has the flow's worst `effect`, its `estimate` in credits, its `width`, and for each of the `nodes`
%   its `effect`, `needs`, `refs` and whether it is `held`. It is `open` if a rule could not be judged yet.
validated(Flow, Report) :-
    _{caller: Caller, nodes: Nodes0} :< Flow,
    foldl(weighed(Caller), Nodes0, Nodes, none-none, _),
    graph_faults(Nodes, GraphFaults),
    estimate(Nodes, Estimate),
    findall(Effect, ( member(Node, Nodes), get_dict(effect, Node, Effect) ), Effects),
    max_member(milder, Worst, [none|Effects]),
    findall(Fault, ( member(Node, Nodes), get_dict(finished, Node, @(false)), fault(Flow, Node, Fault) ), Own),
    findall(Fault, flow_fault(Flow, Worst, Estimate, Fault), Whole),
    append([GraphFaults, Own, Whole], Found),
    (   Found == []
    ->  node_needs(Nodes, Needs),
        maplist(cleared, Nodes, Needs, Cleared),
        get_dict(mesh, Caller, Mesh),
        steps_at_once(Mesh, Width),
        ( member(Node, Nodes), get_dict(open, Node, true) -> Open = true ; Open = false ),
        Report = _{faults: [], effect: Worst, estimate: Estimate, width: Width, nodes: Cleared, open: @(Open)}
    ;   maplist(worded, Found, Faults),
        Report = _{faults: Faults}
    ).

cleared(Node, Needs, _{effect: Effect, held: @(Held), refs: Refs, needs: Needs}) :-
    _{effect: Effect, held: Held, refs: Refs} :< Node.

worded(fault(Id, Check0, Format-Arguments), _{step: Id, check: Check, code: Code, message: Message}) :-
    (   Check0 = Check-Code
    ->  true
    ;   Check = Check0,
        Code = invalid_arguments
    ),
    format(string(Message), Format, Arguments).

milder(Effect, Other) :-
    once(( member(First, [none, read, write, delete]), ( First == Effect ; First == Other ) )),
    First == Effect.

%   The node, with what policy and the packs say of its call. The calls of a fan-out differ only in their
%   bindings, so a node that asks what the one before it did gets the same ruling.
weighed(Caller, Node0, Node, Question0-Ruling0, Question-Ruling) :-
    _{tool: Name, literal: Literal, arguments: Arguments, ordered: Ordered} :< Node0,
    findall(Key, ( member(Key-_, Arguments), \+ get_dict(Key, Literal, _) ), Withheld),
    Question = call(Name, Literal, Withheld, Ordered),
    (   Question =@= Question0
    ->  Ruling = Ruling0
    ;   answered(Caller, Question, Ruling)
    ),
    put_dict(Ruling, Node0, Node).

answered(Caller, call(Name, Literal, Withheld, Ordered), Ruling) :-
    get_dict(mesh, Caller, Mesh),
    Neutral = _{effect: none, price: 0, held: false, refusal: none, lane: none, barrier: false, refs: [],
                open: false},
    (   catalog_tool(Mesh, Name, Tool)
    ->  put_dict(_{tool: Tool, inputs: [[arguments]-Literal, [grants]-[]], withheld: Withheld, approved: [],
                   placeholder: @(false), forwarded: @(false)},
                 Caller, Call),
        catch(bounded(ruling(Call, Ordered, Ruling)), error(Formal, _), unjudged(Formal, Neutral, Ruling))
    ;   Ruling = Neutral
    ).

unjudged(Formal, Neutral, Ruling) :-
    error_text(Formal, Text),
    put_dict(refusal, Neutral, _{rule: policy_error, pack: kernel, message: Text}, Ruling).

%   It is `open` if some rule wanted more than the call shows.
ruling(Call0, Ordered, Ruling) :-
    effects(Call0, Known, Feared, Open),
    put_dict(effect, Call0, Known, Call),
    put_dict(effect, Call0, Feared, Worst),
    tried(refusal_by(refusal, Call, Refusal), refusal_by(plainly_refused, Call, Refusal), Open),
    tried(holds(Call, Holds), Holds = [], Open),
    tried(quote(Call, Quote), Quote = _{estimated: 0}, Open),
    tried(lane(Ordered, Worst, Lane), Lane = none, Open),
    ref_arguments(Call, Refs),
    ignore(Open = false),
    ( Holds == [] -> Held = false ; Held = true ),
    ( tool(Call, 'flow.request-approval') -> Barrier = true ; Barrier = false ),
    get_dict(estimated, Quote, Price),
    Ruling = _{effect: Feared, price: Price, held: Held, refusal: Refusal, lane: Lane, barrier: Barrier,
               refs: Refs, open: Open}.

tried(Goal, Instead, Open) :-
    catch(Goal, need(_), ( Open = true, Instead )).

refusal_by(Judge, Call, Refusal) :-
    ( call(Judge, Call, Refusal) -> true ; Refusal = none ).

lane(Ordered, Call, Lane) :-
    (   Ordered == @(true),
        step_lane(Call, Name, Group)
    ->  Lane = Name-Group
    ;   Lane = none
    ).

%   Known is the effect by the literal arguments. A bound statement or command may turn a read into a write.
effects(Call, Known, Feared, Open) :-
    (   effect_without_needs(Call, Known)
    ->  Feared = Known
    ;   Open = true,
        put_dict(withheld, Call, [], Bare),
        ( effect_without_needs(Bare, Known) -> true ; Known = write ),
        tool_words(Call, Words),
        ( memberchk(search, Words) -> Feared = Known ; max_member(milder, Feared, [Known, write]) )
    ).

effect_without_needs(Call, Effect) :-
    catch(judged(Call, Judged), need(_), fail),
    get_dict(effect, Judged, Effect).

plainly_refused(Call, _{rule: Rule, pack: Pack, message: Message}) :-
    get_dict(mesh, Call, Mesh),
    says_unaided(Mesh, Pack, deny(Call, Rule, Message)).

%   The most that the unfinished nodes cost. Of the branches of one choice, only the dearest counts.
estimate(Nodes, Estimate) :-
    findall(Choice-Price,
            ( member(Node, Nodes),
              _{finished: @(false), id: Id, price: Price, edges: Edges} :< Node,
              ( member(Choice-Branch, Edges), integer(Branch) -> true ; Choice = always(Id) )
            ),
            Priced),
    sort(0, @>=, Priced, Dearest),
    sort(1, @<, Dearest, Distinct),
    findall(Price, member(_-Price, Distinct), Prices),
    sum_list(Prices, Estimate).

fault(Flow, Node, fault(Id, Check, Message)) :-
    _{id: Id, tool: Tool} :< Node,
    (   input_fault(Flow, Node, Check, Message)
    ;   get_dict(contracts, Flow, Contracts),
        get_dict(Tool, Contracts, Contract),
        (   get_dict(code, Contract, Code)
        ->  ( Code == unknown_tool -> Check = tools-Code ; Check = credentials-Code ),
            get_dict(message, Contract, Text),
            Message = "~w"-[Text]
        ;   get_dict(refusal, Node, Refusal),
            is_dict(Refusal)
        ->  _{message: Text, rule: Rule, pack: Pack} :< Refusal,
            Check = policy-policy_denied,
            Message = "~w (Rule ~w in ~w.) Use another tool, or leave the step out."-[Text, Rule, Pack]
        ;   call_fault(Flow, Node, Contract, Check, Message)
        )
    ).

input_fault(Flow, Node, bindings, "It reads $input.~w. Give `~w`: in `input_data`, or to a skill as an argument."-[Name, Name]) :-
    get_dict(inputs, Flow, Given),
    Given \== any,
    get_dict(inputs, Node, Names),
    member(Name, Names),
    \+ memberchk(Name, Given).

call_fault(_, _, Contract, credentials-upstream_error, "Its integration cannot be used: ~w"-[Problem]) :-
    get_dict(problem, Contract, Problem),
    once(( member(Pattern, ['*horncell login*', '*401*', '*not set*']), like(Pattern, Problem) )).
call_fault(_, Node, Contract, types, Message) :-
    get_dict(arguments, Node, Arguments),
    argument_fault(Contract, Arguments, Message).
call_fault(Flow, Node, _, types, Format-[Argument, Wanted, Source, Given, Advice]) :-
    _{tool: Tool, links: Links} :< Node,
    get_dict(caller, Flow, Caller),
    get_dict(mesh, Caller, Mesh),
    member([Argument, Source, Path], Links),
    once(consumes(Mesh, Tool, Argument, Wanted, declared)),
    once(produces(Mesh, Source, Path, Given, declared)),
    \+ ( consumes(Mesh, Tool, Argument, Type, _), produces(Mesh, Source, Path, Type, _) ),
    Format = "`~w` takes ~w, and ~w gives ~w. ~w",
    (   adapters(Mesh, Given, Wanted, _)
    ->  Advice = "Put a `focus` step between them."
    ;   Advice = "No adapter joins these types: bind another step."
    ).

flow_fault(Flow, _, Estimate, fault('', budget-insufficient_credits, Format-[Estimate, Balance])) :-
    get_dict(caller, Flow, Caller),
    get_dict(balance, Caller, Balance),
    Balance \== unlimited,
    Estimate > Balance,
    Format = "The steps may cost ~d credits and the account has ~d left. The operator can raise its budget.".
flow_fault(Flow, Effect, _, fault('', confirmation-confirmation_required, Format-[Parts])) :-
    get_dict(unconfirmed, Flow, [Part|Others]),
    milder(write, Effect),
    atomic_list_concat([Part|Others], ', ', Parts),
    Format = "The plan writes, and these parts of it are guesses: ~w. Check them, then pass confirm: true.".
