:- module(turn_compiled, [compiled/2]). % +Turn, -Answer
:- use_module(library(apply), [foldl/4, foldl/6, include/3, maplist/3]).
:- use_module(library(lists), [append/2, append/3, last/2, list_to_set/2, member/2]).
:- use_module(library(solution_sequences), [distinct/2]).
:- use_module(answers, [consulted/3, gated/4, with_readings/3]).
:- use_module(context, [screened/3]).
:- use_module(desk).
:- use_module(faithful, [faults/4]).
:- use_module(profile, [admissible/2]).
:- use_module(workflows).
:- use_module(writes, [unserved/3]).

/** <module> The compiled tier: a model writes queries once, and they run without it

The breakout is one more pass over the results. If the gate will not pass it, the template stands in.
*/

:- meta_predicate refuse(?, 0).

%!  compiled(+Turn, -Answer:dict) is semidet.
compiled(Turn, Answer) :-
    memberchk(compile, Turn.models),
    memberchk('questions.read', Turn.helpers),
    admissible(Turn, transform),
    \+ unserved(Turn, [], _),
    include(tabular, Turn.sources, Tables),
    Tables \== [],
    budget(Turn, compile_from, Floor),
    Turn.profile.confidence >= Floor,
    budget(Turn, workflow_repairs, Repairs),
    compile(Turn, Tables, Repairs, [], Answer0),
    presented(Turn, Answer0, Answer1),
    Answer = Answer1.put(follows, Turn.remembers).

tabular(Source) :-
    Source.get(columns, []) \== [],
    Source.partial == @(false),
    \+ get_dict(withheld, Source, _).

compile(Turn, Tables, Repairs, Faults, Answer) :-
    findall(_{id: Id, name: Name, columns: Columns},
            ( member(Table, Tables), _{id: Id, columns: Columns} :< Table, offered_as(Table, Offer),
              get_dict(name, Offer, Name) ),
            Described),
    budget(Turn, workflows, Most),
    consulted(compile, _{tables: Described, notes: Turn.notes, faults: Faults, most: Most}, Outcome),
    (   Outcome = said(Said)
    ->  ( Said.workflows == [] -> decline("The model found no query for the goal.", []) ; true ),
        catch(built(Turn, Tables, Said.workflows, Answer), refused(Why), Fault = _{tried: Said, why: Why})
    ;   Outcome = fault(Fault)
    ),
    (   var(Fault)
    ->  true
    ;   Repairs > 0
    ->  announce('plan.repaired', _{fault: Fault.why}),
        Left is Repairs - 1,
        compile(Turn, Tables, Left, [Fault], Answer)
    ;   decline("No valid query came of the goal. ~w", [Fault.why])
    ).

built(Turn, Tables, Workflows0, _{plan: Plan, results: Results, parts: Parts, over: Over, form: Form}) :-
    maplist(offered_as, Tables, Offers),
    findall(Workflow, distinct(Workflow, member(Workflow, Workflows0)), Workflows),
    maplist(workflow_form, Workflows, Written),
    maplist(read_back(Turn, Offers), Written, Replies),
    refuse(Fault, ( member(Reply, Replies), member(Fault, Reply.get(errors, [])) )),
    foldl(part(Tables), Replies, Lists, Parts, 1, _),
    append(Lists, Own),
    include(bound_in(Own), Tables, Used),
    maplist(get_dict(id), Used, Ids),
    plan_behind(Ids, Used, Reads),
    append(Reads, Own, Plan),
    faults(Turn, Written, Used, Faults),
    refuse(Fault, member(Fault, Faults)),
    attempt(( certify(Plan, _{}), foldl(transformed(Turn), Own, Used, Results) ), Outcome),
    refuse(Fault, ( Outcome = fault(Error), get_dict(message, Error, Fault) )),
    last(Replies, Last),
    get_dict(form, Last, Form),
    ( member(Source, Used), Source.card.origin == upstream -> Over = sources ; Over = tables ).

read_back(Turn, Offers, Form, Reply) :-
    helped(Turn, 'questions.read', _{form: Form, sources: Offers}, Reply).

part(Tables, Reply, Steps, _{step: Id, reading: Reply.reading}, Number, Next) :-
    atomic_list_concat([w, Number, '_'], Prefix),
    rebound(Prefix, Tables, Reply.plan, Steps),
    last(Steps, Last),
    get_dict(id, Last, Id),
    Next is Number + 1.

refuse(Fault, Goal) :-
    findall(Fault, Goal, Faults0),
    list_to_set(Faults0, Faults),
    ( Faults == [] -> true ; atomic_list_concat(Faults, ' ', Why), throw(refused(Why)) ).

transformed(Turn, Step, Results0, Results) :-
    card(Step.tool, Card),
    run_step(Turn, Step, _{card: Card, ceiling: read}, Results0, Result),
    append(Results0, [Result], Results).

presented(Turn, Answer0, Answer) :-
    (   memberchk(synthesize, Turn.models),
        admissible(Turn, synthesize),
        maplist(finding(Turn, Answer0.results), Answer0.parts, Findings),
        budget(Turn, replans, Replans),
        maplist(as_evidence(Findings), Answer0.results, Evidence),
        synthesized(Turn, Findings, Evidence, Replans, [], Text, Report)
    ->  maplist(get_dict(reading), Answer0.parts, Readings),
        with_readings(Text, Readings, Shown),
        Answer = Answer0.put(_{text: Shown, figures: Report.figures, claims: Report.claims})
    ;   Answer = Answer0
    ).

%   A model is asked to put into words only what it may see whole.
finding(Turn, Results, Part, Finding) :-
    member(Result, Results),
    Result.id == Part.step,
    !,
    digested(Turn, Result.put(reading, Part.reading), Digested),
    Digested.whole == @(true),
    screened(Turn, Digested, Finding),
    \+ get_dict(withheld, Finding, _).

as_evidence(Findings, Result, Evidence) :-
    ( member(Evidence, Findings), Evidence.id == Result.id -> true ; Evidence = Result ).

synthesized(Turn, Findings, Evidence, Replans, Faults, Text, Report) :-
    Named = _{id: synthesize, kind: synthesize, tool: 'inference.invoke'},
    ( Faults == [] -> announce('interstitial.started', Named) ; announce('interstitial.rerolled', Named) ),
    catch(consulted(synthesize, _{results: Findings, faults: Faults}, said(Said)), given_up(_), fail),
    gated(Turn, Said.answer, Evidence, Verdict),
    (   Verdict.passed == @(true)
    ->  announce('interstitial.completed', Named),
        Text = Said.answer,
        Report = Verdict
    ;   Replans > 0,
        Left is Replans - 1,
        atomic_list_concat(Verdict.critique, ' ', Why),
        synthesized(Turn, Findings, Evidence, Left, [_{tried: Said.answer, why: Why}], Text, Report)
    ).
