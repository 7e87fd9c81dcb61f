:- module(policy,
          [ judged/2,                   % +Call0, -Call
            refusal/2,                  % +Call, -Refusal
            holds/2,                    % +Call, -Holds
            quotas/2,                   % +Call, -Quotas
            redactions/2,               % +Call, -Classes
            standing_verdict/3,         % +Caller, ?Name, -Verdict
            standing_verdicts/2,        % +Caller, -Verdicts
            enabled/3,                  % +Caller, +Integrations, -Enabled
            like_any/2,                 % +Call, +Patterns
            bounded/1                   % :Goal
          ]).
:- use_module(library(error), [domain_error/2, must_be/2, resource_error/1]).
:- use_module(library(lists), [member/2]).
:- use_module(library(solution_sequences), [distinct/2]).
:- use_module(catalog, [catalog_tool/3]).
:- use_module(grants, [granted/2]).
:- use_module(packs, [first_says/2, says/2, says/3, says_unaided/3]).
:- use_module(vocabulary).

/** <module> Policy: a denial beats a hold, and a hold beats silence

Packs speak through these hooks:

  - effect_of(+Call, -Effect): what a tool that declares no effect would do. The first answer stands.
  - deny(+Call, -Rule, -Message): refuse the call.
  - hold(+Call, -Rule, -Message): it waits for approval.
  - permit(+Call, ?Rule): lift the hold of that name. Nothing lifts a denial.
  - quota(+Call, -Rule, -Most, -Period): an account makes at most Most calls that count towards Rule.
  - redact(+Call, -Where, -Class), with Where `records` or `text`; reveal(+Call, ?Class) lifts it.

A call also carries limits, from the settings, its named server and the calls
that it is nested in. Every one of them applies, so each can only tighten. A limit may hold:

  - `ceiling`, `destructive`, `integrations`, `redact` and `redact_text`, as in the settings.
  - `tools` and `without`: the patterns of the only tools that may be called, and of those that may not.
  - `allowance`, which pays for every call; or is a number of calls: those of the tools that `counting`
    names, or with one of the `effects`.
  - `agent`: the credential is that of a workspace's agent, and has only the tools by which one works on tasks.
  - `generation`, which refuses nothing: how many firings of schedules in a row led to the call.
  - `glance`, which refuses nothing either: the data is only looked over, so it counts as no tokens saved.
*/

:- meta_predicate bounded(0).

:- multifile packs:hook/1.
packs:hook(effect_of/2).
packs:hook(deny/3).
packs:hook(hold/3).
packs:hook(permit/2).
packs:hook(quota/4).
packs:hook(redact/3).
packs:hook(reveal/2).

%!  bounded(:Goal) is semidet.
%   Run Goal once within policy's budget.
%   @error resource_error(policy_inferences) past it.
bounded(Goal) :-
    call_with_inference_limit(Goal, 5_000_000, Result),
    !,
    (   Result == inference_limit_exceeded
    ->  resource_error(policy_inferences)
    ;   true
    ).

%!  judged(+Call0:dict, -Call:dict) is det.
%   Call is Call0 with its side effect.
judged(Call0, Call) :-
    _{mesh: Mesh, tool: Tool} :< Call0,
    (   get_dict(effect, Tool, Effect),
        Effect \== undeclared
    ->  true
    ;   first_says(Mesh, effect_of(Call0, Effect))
    ->  ( atom(Effect), rank(Effect, _) -> true ; domain_error(side_effect, Effect) )
    ;   Effect = write
    ),
    put_dict(effect, Call0, Effect, Call).

%!  refusal(+Call:dict, -Refusal:dict) is semidet.
%   A rule refuses Call. Refusal has its `rule`, its `pack` and a `message`.
refusal(Call, Refusal) :-
    get_dict(mesh, Call, Mesh),
    (   limit_refuses(Call, Rule, Message)
    ->  Pack = kernel
    ;   says(Mesh, Pack, deny(Call, Rule, Message))
    ->  true
    ),
    reason(Pack, Rule, Message, Refusal).

limit_refuses(Call, operator_only, "Only the operator may call this tool.") :-
    get_dict(tool, Call, Tool),
    get_dict(operator, Tool, @(true)),
    \+ operator(Call).
limit_refuses(Call, Rule, Message) :-
    get_dict(limits, Call, Limits),
    member(Limit, Limits),
    get_dict(Name, Limit, Value),
    beyond(Name, Value, Call, Rule, Message).

beyond(integrations, Allowed, Call, integration_allowlist, Message) :-
    \+ origin(Call, builtin),
    integration(Call, Integration),
    \+ memberchk(Integration, Allowed),
    format(string(Message), "The integration ~w is not enabled here.", [Integration]).
beyond(tools, Patterns, Call, tool_allowlist, "The tool is not among those that this work was given.") :-
    \+ like_any(Call, Patterns).
beyond(without, Patterns, Call, tool_withheld, "The tool is withheld from this work.") :-
    like_any(Call, Patterns).
beyond(agent, _, Call, agent_token, "An agent's token reaches other tools only through workspace.call.") :-
    \+ like_any(Call, ['workspace.heartbeat', 'workspace.events', 'workspace.call', 'workspace.complete',
                       'tasks.wait']).
beyond(ceiling, Ceiling, Call, side_effect_ceiling, Message) :-
    effect(Call, Effect),
    \+ within(Effect, Ceiling),
    format(string(Message), "The call would ~w, and the side-effect ceiling is ~w.", [Effect, Ceiling]).
beyond(destructive, @(false), Call, no_destructive_operations, "Destructive operations are switched off.") :-
    effect(Call, delete).

%!  enabled(+Caller:dict, +Integrations:list(atom), -Enabled:list(atom)) is det.
%   Those that no limit of Caller leaves out.
enabled(Caller, Integrations, Enabled) :-
    get_dict(limits, Caller, Limits),
    findall(Name,
            ( member(Name, Integrations),
              forall(( member(Limit, Limits), get_dict(integrations, Limit, Allowed) ), memberchk(Name, Allowed))
            ),
            Enabled).

%!  like_any(+Call:dict, +Patterns:list) is semidet.
like_any(Call, Patterns) :-
    member(Pattern, Patterns),
    tool_like(Call, Pattern),
    !.

within(Effect, Ceiling) :-
    rank(Effect, Rank),
    rank(Ceiling, Highest),
    Rank =< Highest.

rank(none, 0).
rank(read, 1).
rank(write, 2).
rank(delete, 3).

%!  holds(+Call:dict, -Holds:list(dict)) is det.
%   The reasons, shaped like refusals, for which Call must wait for approval.
holds(Call, Holds) :-
    get_dict(mesh, Call, Mesh),
    findall(Hold,
            ( says(Mesh, Pack, hold(Call, Rule, Message)),
              \+ says(Mesh, permit(Call, Rule)),
              reason(Pack, Rule, Message, Hold),
              get_dict(rule, Hold, Name),
              \+ granted(Call, Name)
            ),
            Holds0),
    sort(rule, @<, Holds0, Holds).

%   A pack may leave any term here, and only text may cross to Python.
reason(Pack, Rule0, Message0, _{pack: Pack, rule: Rule, message: Message}) :-
    format(atom(Rule), "~w", [Rule0]),
    format(string(Message), "~w", [Message0]).

%!  quotas(+Call:dict, -Quotas:list(dict)) is det.
%   The counters from which Call must take one. Each is a refusal with `most` and `seconds`.
quotas(Call, Quotas) :-
    get_dict(mesh, Call, Mesh),
    findall(Quota,
            ( distinct(Pack-Rule-Most-Period, says(Mesh, Pack, quota(Call, Rule, Most, Period))),
              must_be(nonneg, Most),
              period_seconds(Period, Seconds),
              format(string(Message), "At most ~d such calls are allowed in ~w seconds.", [Most, Seconds]),
              reason(Pack, Rule, Message, Refusal),
              put_dict(_{most: Most, seconds: Seconds}, Refusal, Quota)
            ),
            Quotas).

%!  redactions(+Call:dict, -Classes:dict) is det.
%   The classes of sensitive value to redact in `records` and in free `text`.
redactions(Call, _{records: Records, text: Text}) :-
    get_dict(mesh, Call, Mesh),
    findall(Where-Class, redacted(Mesh, Call, Where, Class), Pairs),
    sort(Pairs, Sorted),
    by_place(Sorted, Records, Text).

redacted(Mesh, Call, Where, Class) :-
    says(Mesh, redact(Call, Place, Class)),
    (   sensitive(Class)
    ->  \+ says(Mesh, reveal(Call, Class))
    ;   domain_error(sensitive_class, Class)
    ),
    (   place(Place)
    *-> Where = Place
    ;   domain_error(records_or_text, Place)
    ).
redacted(_, Call, Where, Class) :-
    get_dict(limits, Call, Limits),
    member(Limit, Limits),
    member(Key-Where, [redact-records, redact_text-text]),
    get_dict(Key, Limit, Classes),
    member(Class, Classes).

sensitive(Class) :-
    atom(Class),
    memberchk(Class, [card, national_id, email, phone, address, birth_date]).

place(records).
place(text).

by_place([], [], []).
by_place([Where-Class|Pairs], Records, Text) :-
    (   Where == records
    ->  Records = [Class|Records1],
        by_place(Pairs, Records1, Text)
    ;   Text = [Class|Text1],
        by_place(Pairs, Records, Text1)
    ).

%!  standing_verdict(+Caller:dict, ?Name:atom, -Verdict:dict) is nondet.
%   What policy says of the tool Name whatever its arguments: `tool`, `effect`, `verdict` and `rule`.
standing_verdict(Caller, Name, _{tool: Name, effect: Effect, verdict: Verdict, rule: Rule}) :-
    get_dict(mesh, Caller, Mesh),
    catalog_tool(Mesh, Name, Tool),
    exists_for(Caller, Tool),
    put_dict(_{tool: Tool, inputs: [], withheld: []}, Caller, Call),
    catch(bounded(standing(Mesh, Call, Effect, Verdict, Rule0)), error(_, _),
          [Effect, Verdict, Rule0] = [write, deny, policy_error]),
    format(atom(Rule), "~w", [Rule0]).

exists_for(Caller, Tool) :-
    (   get_dict(owner, Tool, [Account, Server])
    ->  account(Caller, Account),
        once(( server(Caller, '') ; server(Caller, Server) ))
    ;   get_dict(accounts, Tool, [First|Rest])
    ->  account(Caller, Account),
        memberchk(Account, [First|Rest])
    ;   true
    ).

standing(Mesh, Call0, Effect, Verdict, Rule) :-
    put_dict(inputs, Call0, [[arguments]-_{}], Bare),
    catch(( judged(Bare, Judged), effect(Judged, Effect) ), need(_), Effect = write),
    put_dict(effect, Call0, Effect, Call),
    (   ( limit_refuses(Call, Rule, _) ; says_unaided(Mesh, _, deny(Call, Rule, _)) )
    ->  Verdict = deny
    ;   says_unaided(Mesh, _, hold(Call, Rule, _)),
        \+ says_unaided(Mesh, _, permit(Call, Rule))
    ->  Verdict = hold
    ;   Verdict = allow,
        Rule = ''
    ).

%!  standing_verdicts(+Caller:dict, -Verdicts:list(dict)) is det.
standing_verdicts(Caller, Verdicts) :-
    findall(Verdict, standing_verdict(Caller, _, Verdict), Verdicts).
