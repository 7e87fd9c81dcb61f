:- module(turn_router, [turn/2]).       % +Turn, -Outcome
:- use_module(library(lists), [last/2, list_to_set/2, member/2]).
:- use_module(compiled, [compiled/2]).
:- use_module(context, [briefed/2]).
:- use_module(desk).
:- use_module(given, [about_given/1, received/2]).
:- use_module(loop, [looped/2]).
:- use_module(sources, [acquired/4, surveyed/2]).
:- use_module(symbolic).
:- use_module(wording, [content_token/2, follows_up/1, listed/2, recurring/1]).

/** <module> A turn: the cheapest tier that can answer the goal does

A tier first prepares, and what it learns in doing so stays in the Turn for the tiers after it. Then it answers,
or fails because the goal is not of its kind, or declines with a reason, or gives the whole turn up.
*/

%   tier(Name, Prepare, Answer)
tiers([ tier(direct, =, direct),
        tier(skill, =, skill),
        tier(grammar, =, over_tables),
        tier(grammar, upstream_read, over_upstream),
        tier(plan, surveyed, planned),
        tier(compiled, briefed, compiled),
        tier(loop, =, looped)
      ]).

given_tiers([ tier(direct, =, direct),
              tier(grammar, received, over_given),
              tier(compiled, briefed, compiled),
              tier(loop, =, looped)
            ]).

:- public upstream_read/2, over_upstream/2, over_given/2.

%!  turn(+Turn:dict, -Outcome:dict) is det.
%   Outcome has the `status`, the `tier` and the `reason`. If it is `answered`, it also has the `answer`, the
%   `plan` behind it, and what is `carried` over to the session's next turn.
turn(Turn, Outcome) :-
    (   recurring(Turn)
    ->  Reason = "The goal is for later, which only scheduler.create can see to.",
        route([tier(direct, =, direct), tier(loop, briefed, looped)], Turn, [plan-Reason], Outcome)
    ;   ( about_given(Turn) -> given_tiers(Tiers) ; tiers(Tiers) ),
        route(Tiers, Turn, [], Outcome)
    ).

route([], Turn, Declined, Outcome) :-
    exhausted(Turn, Declined, Outcome).
route([tier(Name, Prepare, Answering)|Tiers], Turn0, Declined, Outcome) :-
    tried(( announce('turn.routed', _{tier: Name}), call(Prepare, Turn0, Prepared) ), Readiness),
    (   Readiness == done
    ->  Turn = Prepared,
        tried(call(Answering, Turn, Answer), Verdict)
    ;   Turn = Turn0,
        Verdict = Readiness
    ),
    (   Verdict == done
    ->  answered(Turn, Name, Answer, Outcome)
    ;   Verdict == unfit
    ->  route(Tiers, Turn, Declined, Outcome)
    ;   Verdict = declined(Reason)
    ->  announce('tier.declined', _{tier: Name, reason: Reason}),
        route(Tiers, Turn, [Name-Reason|Declined], Outcome)
    ;   Verdict = given_up(Reason),
        failed(Turn, Name, Reason, Outcome)
    ).

:- meta_predicate tried(0, -).
tried(Goal, Verdict) :-
    catch(( attempt(Goal, Outcome)
          ->  ( Outcome = fault(Error) -> Verdict = declined(Error.message) ; Verdict = done )
          ;   Verdict = unfit
          ),
          Ball,
          caught(Ball, Verdict)).

caught(Ball, Verdict) :-
    (   memberchk(Ball, [declined(_), given_up(_)])
    ->  Verdict = Ball
    ;   Ball = error(type_error(json_data, _), _)
    ->  Verdict = given_up("A call's arguments are nested hundreds of levels deep. Flatten them.")
    ;   throw(Ball)
    ).

upstream_read(Turn0, Turn) :-
    memberchk('questions.read', Turn0.helpers),
    ( follows_up(Turn0) -> Origins = [table, upstream] ; Origins = [upstream] ),
    acquired(Turn0, Origins, Turn, _).

over_upstream(Turn, Answer) :-
    over_sources(Turn, Turn.read, Answer).

over_given(Turn, Answer) :-
    over_sources(Turn, Turn.received, Answer).

answered(Turn, Tier, Answer, Outcome) :-
    findall(Name, ( member(Result, Answer.results), Result.card.origin \== builtin,
                    get_dict(name, Result.card, Name) ), Names),
    list_to_set(Names, Tools),
    Carried = _{tools: Tools, over: Answer.get(over, none), form: Answer.get(form, @(none))},
    (   get_dict(text, Answer, Text)
    ->  Formed = _{formed: model, text: Text, figures: Answer.figures, claims: Answer.claims}
    ;   Formed = _{formed: template, figures: []}
    ),
    (   get_dict(step, Answer, Step)
    ->  true
    ;   last(Answer.parts, Part),
        get_dict(step, Part, Step)
    ),
    findall(Key-Value, ( member(Key, [plan, follows, skill_id, input_data]), get_dict(Key, Answer, Value) ), Pairs),
    dict_pairs(Kept, _, Pairs),
    Outcome = Kept.put(_{status: answered, tier: Tier, reason: @(none), profile: Turn.get(profile, @(none)),
                         answer: Formed.put(_{step: Step, parts: Answer.parts}), carried: Carried}).

%   With a model, the last tier's reason is the turn's. Of the grammar's two tries, the later knew more.
exhausted(Turn, Declined, Outcome) :-
    (   Declined = [Tier-Reason|_],
        memberchk(Tier, [compiled, loop])
    ->  true
    ;   ( Declined = [Tier-_|_] -> true ; Tier = none ),
        findall(Why, ( member(Name, [skill, grammar, plan]), memberchk(Name-Why, Declined) ), Whys0),
        (   Whys0 == []
        ->  findall(Word, ( content_token(Turn, Token), get_dict(text, Token, Word) ), Words),
            listed(Words, Unknown),
            format(string(Why), "The words not understood are: ~w.", [Unknown]),
            Whys = ["No table or tool answers this."|More],
            ( Words == [] -> More = [] ; More = [Why] )
        ;   Whys = Whys0
        ),
        atomic_list_concat(Whys, ' ', Said),
        format(string(Reason), "~w No language model is configured to take it further.", [Said])
    ),
    failed(Turn, Tier, Reason, Outcome).

failed(Turn, Tier, Reason, _{status: failed, tier: Tier, reason: Reason, profile: Profile}) :-
    Profile = Turn.get(profile, @(none)).
