:- module(routine_match,
          [ offers/3,                   % +Tokens, +Skills, -Offers
            chosen/3                    % +Offers, +Memories, -Match
          ]).
:- use_module(library(apply), [convlist/3, exclude/3, maplist/3]).
:- use_module(library(lists), [append/2, append/3, member/2, subset/2]).
:- use_module(library(pairs), [group_pairs_by_key/2, pairs_values/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/effects', [call_tool/3]).
:- use_module('../../kernel/policy', [bounded/1]).
:- use_module(posteriors, [usable/1]).
:- use_module(routine).

/** <module> Which routine, if any, answers a goal

A miss costs a model call and a wrong match a wrong answer, so doubt is a miss.
Text fills a slot only if the data has it, which a probe looks for. Nothing here
trusts a routine: what it may be given is worked out from its plan.
*/

most_offers(32).

%!  offers(+Tokens:list, +Skills:list(dict), -Offers:list(dict)) is det.
%   Every way in which a usable skill reads the goal, each with the `probes` that it must pass.
offers(Tokens, Skills, Offers) :-
    sort(deprioritized, @=<, Skills, Ordered),
    most_offers(Most),
    Beyond is Most + 1,
    findall(Offer, limit(Beyond, ( member(Skill, Ordered), offer(Tokens, Skill, Offer) )), All),
    (   length(All, Beyond)
    ->  Offers = []
    ;   Offers = All
    ).

offer(Tokens, Skill, Offer) :-
    usable(Skill),
    catch(bounded(findall(Each, offer_(Tokens, Skill, Each), Offers)), error(_, _), fail),
    member(Offer, Offers).

offer_(Tokens, Skill, Offer) :-
    _{skill_id: Id, summary: Summary, expectation: Routine} :< Skill,
    reading(Routine, Tokens, Fillers),
    _{plan: Plan, answer: [Shown|Others]} :< Routine,
    maplist(get_dict(id), Plan, Ids),
    subset([Shown|Others], Ids),
    inputs(Fillers, Inputs),
    maplist(probes(Routine), Fillers, Lists),
    append(Lists, Probes),
    instance(Plan, Inputs, Instance),
    maplist(label, Instance, Pairs),
    dict_pairs(Labels, _, Pairs),
    Offer = _{skill_id: Id, summary: Summary, plan: Plan, input_data: Inputs, answer: [Shown|Others],
              labels: Labels, probes: Probes, routine: Routine}.

%   What tells a step's result from the others of an answer: its measures, its columns, or else its call.
label(Step, Id-Label) :-
    _{id: Id, tool: Tool, args: Args} :< Step,
    findall(Text,
            ( part(Args, Measure), is_dict(Measure), _{op: Op} :< Measure, \+ get_dict(value, Measure, _),
              format(atom(Text), "~w of ~w", [Op, Measure.get(field, rows)])
            ),
            Measures),
    findall(Leaf, ( leaf(Args, Leaf), \+ sub_atom(Leaf, 0, _, _, $) ), Values),
    (   Measures \== []
    ->  atomic_list_concat(Measures, ', ', Label)
    ;   Tool == 'frame.select'
    ->  atomic_list_concat(Values, ', ', Label)
    ;   atomic_list_concat([Tool|Values], ' ', Label)
    ).

probes(Routine, Filler, Probes) :-
    Filler = filler(Name, Span, Value),
    _{type: Type, seen: Seen} :< Routine.slots.Name,
    marker(whole, Name, Marker),
    findall(Op-_{of: column, plan: Steps, value: Value}, column_probe(Routine.plan, Marker, Op, Steps), Uses),
    pairs_values(Uses, Columns),
    (   Type \== text
    ->  Probes = []
    ;   seen(Routine, Filler)
    ->  findall(Probe, ( member(Op-Probe, Uses), memberchk(Op, [eq, neq, in, not_in]) ), Probes)
    ;   Columns \== []
    ->  \+ ( Span = [[Word|_]], function_word(Word) ),
        Probes = Columns
    ;   \+ ( member([Word|_], Span), function_word(Word) ),
        once(( member(Known, Seen), alike(Known, Value) )),
        once(( append(Before, [Step|_], Routine.plan), leaf(Step.args, Marker) )),
        append(Before, [Step], Steps),
        Probes = [_{of: result, plan: Steps, value: Value}]
    ).

%   The rows in which the field that the slot is compared with has exactly its value.
column_probe(Plan, Marker, Op, Steps) :-
    append(Before, [Step|_], Plan),
    member(Source, [payload, cache_ref]),
    get_dict(Source, Step.args, Data),
    part(Step.args, Condition),
    is_dict(Condition),
    _{field: Field, value: Compared} :< Condition,
    once(leaf(Compared, Marker)),
    Op = Condition.get(op, eq),
    dict_pairs(Args, _, [Source-Data, where-[_{field: Field, op: eq, value: Marker}]]),
    append(Before, [_{id: probe, tool: 'frame.filter', args: Args}], Steps).

%   As many words, which begin with capitals in the same places.
alike(Known, Value) :-
    maplist(capitals, [Known, Value], [Capitals, Capitals]).

capitals(Text, Capitals) :-
    atomic_list_concat(Words, ' ', Text),
    maplist(capital, Words, Capitals).

capital(Word, Capital) :-
    (   sub_atom(Word, 0, 1, _, Initial),
        char_type(Initial, upper)
    ->  Capital = true
    ;   Capital = false
    ).

function_word(Text) :-
    downcase_atom(Text, Word),
    memberchk(Word, [not, no, non, none, nobody, nothing, never, without, except, excluding, but, other, others,
                     and, or, nor, all, any, each, every, everyone, everything, everywhere, both, only, me, my,
                     mine, our, it, them, this, that, these, those, here, there, last, next, today, yesterday]).

%!  chosen(+Offers:list(dict), +Memories:list(dict), -Match) is det.
%   The one plan that only reads and passes its probes, or @(none) if there are none or several.
%   `routine.effect` and `routine.probe` are no tools: the driver answers them.
chosen(Offers0, Memories, Match) :-
    exclude(outdated(Memories), Offers0, Offers),
    findall(Instance-Offer, ( member(Offer, Offers), instance(Offer.plan, Offer.input_data, Instance) ), Pairs),
    keysort(Pairs, Sorted),
    group_pairs_by_key(Sorted, Groups),
    pairs_values(Groups, Alternatives),
    convlist(first_sound, Alternatives, Sound),
    (   Sound = [Only]
    ->  select_dict(_{probes: _, routine: _}, Only, Match)
    ;   Match = @(none)
    ).

outdated(Memories, Offer) :-
    member(Memory, Memories),
    news(Offer.routine, Memory.at, Memory.text).

first_sound(Offers, Offer) :-
    member(Offer, Offers),
    _{plan: Plan, input_data: Inputs, probes: Probes} :< Offer,
    catch(call_tool('routine.effect', _{plan: Plan, input_data: Inputs}, Effect), tool_error(_), fail),
    memberchk(Effect, [none, read]),
    forall(member(Probe, Probes), passes(Offer, Probe)),
    !.

passes(Offer, Probe) :-
    Request = Probe.put(input_data, Offer.input_data),
    catch(call_tool('routine.probe', Request, @(true)), tool_error(Error), ( blamed(Offer, Probe, Error), fail )).

%   If the column cannot be read at all, the plan would have failed too, whatever the value.
blamed(Offer, Probe, Error) :-
    (   Probe.of == column,
        memberchk(Error.code, [invalid_arguments, upstream_error])
    ->  sub_atom(Error.message, 0, Length, After, Reason),
        ( After =:= 0 ; Length =:= 1000 ),
        !,
        Args = _{skill_id: Offer.skill_id, evidence_ref: Error.get(run_id, probe), reason: Reason},
        catch(call_tool('library.falsify', Args, _), tool_error(_), true)
    ;   true
    ).
