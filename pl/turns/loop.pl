:- module(turn_loop, [looped/2]).       % +Turn, -Answer
:- use_module(library(apply), [convlist/3, foldl/4, include/3, maplist/3]).
:- use_module(library(lists), [append/2, append/3, last/2, member/2]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module(answers, [consulted/3, gated/4, with_readings/3]).
:- use_module(context, [screened/3]).
:- use_module(desk).
:- use_module(faithful, [step_faults/3]).
:- use_module(heeding, [unsound/4]).
:- use_module(origins, [leaf/3, origins/4, step_reading/2]).
:- use_module(pages, [paged/4, paging/2]).
:- use_module(profile, [admissible/2]).
:- use_module(wording, [recurring/1]).
:- use_module(writes).

/** <module> The last tier: a model chooses one call at a time, sees digests, and must get its answer past the gate

The State is a dict: the `cards` on offer and the same as the brief's `tools`, the `results` so far, the `faults`
since the last call that worked, and how many `iterations` and `replans` are left.
*/

most_faults(3).                         % In a row. A model that cannot mend a call will not at the tenth try.

%!  looped(+Turn, -Answer:dict) is semidet.
looped(Turn, Answer) :-
    memberchk(loop, Turn.models),
    budget(Turn, tools, Most),
    search(Turn.goal, builtin, Most, Builtin),
    include(of_use(Turn), Builtin, Helpful),
    findall(Card, limit(Most, ( member(Card, Turn.cards), offered(Turn, Card) )), Outside),
    findall(Card, ( recurring(Turn), card('scheduler.create', Card), offered(Turn, Card) ), Timed),
    append([Outside, Timed, Helpful], Cards),
    _{iterations: Iterations, replans: Replans} :< Turn.profile.budgets,
    offering(Cards, _{cards: [], results: [], faults: [], iterations: Iterations, replans: Replans}, Blank),
    foldl(observed(Turn), Turn.sources, Blank, State),
    iterate(Turn, State, Answer).

%   First-party tools for rows are offered once there are rows, and the scheduler by the goal's words.
of_use(Turn, Card) :-
    offered(Turn, Card),
    \+ memberchk(Card.home, [[frame], [data], [text]]),
    Card.name \== 'scheduler.create',
    budget(Turn, source_score, Least),
    ( Card.score >= Least -> true ; changing(Card) ).

offered(Turn, Card) :-
    kind_of(Turn, Card, Kind),
    admissible(Turn, Kind),
    Card.name \== 'agents.acquire',
    permitted(Turn, Card, [], _).

iterate(Turn, State0, Answer) :-
    most_faults(Most),
    (   length(State0.faults, Count),
        Count > Most
    ->  last(State0.faults, Fault),
        stuck(State0, "The model made no valid move in ~d tries. ~w", [Count, Fault.why])
    ;   State0.iterations =:= 0
    ->  stuck(State0, "The loop reached its limit of ~d steps without an answer.", [Turn.profile.budgets.iterations])
    ;   true
    ),
    Left is State0.iterations - 1,
    State1 = State0.put(iterations, Left),
    Brief = _{tools: State1.tools, results: State1.results, notes: Turn.notes, faults: State1.faults},
    catch(consulted(loop, Brief, Outcome), given_up(Reason), stuck(State1, "~w", [Reason])),
    (   Outcome = said(Said)
    ->  act(Said.action, Said.args, Turn, State1, Next)
    ;   Outcome = fault(Fault),
        faulted(Fault, State1, Next)
    ),
    ( Next = answer(Answer) -> true ; iterate(Turn, Next, Answer) ).

%   A model is not told of the arguments that choose a page.
tool(Card, [Card.name|Paging]) :-
    paging(Card, Paging).

stuck(State, Format, Arguments) :-
    format(string(Reason), Format, Arguments),
    findall(Name, ( member(Result, State.results), changing(Result.card), get_dict(name, Result.card, Name) ), Names),
    atomic_list_concat(Names, ', ', Written),
    ( Names == [] -> give_up("~w", [Reason]) ; give_up("~w These writes did run: ~w.", [Reason, Written]) ).

observed(Turn, Result, State0, State) :-
    append(State0.results, [Result], Results),
    State1 = State0.put(_{results: Results, faults: []}),
    findall(Name,
            ( works_on(Result, Name), admissible(Turn, transform),
              \+ ( member(Card, State0.cards), get_dict(name, Card, Name) )
            ),
            Names),
    convlist(card, Names, Cards),
    ( Cards == [] -> State = State1 ; offering(Cards, State1, State) ).

works_on(Result, Name) :-
    (   get_dict(columns, Result, _)
    ->  member(Name, ['frame.filter', 'frame.group', 'frame.sort', 'frame.select', 'frame.join'])
    ;   Result.whole == @(false),
        member(Name, ['text.search', 'data.get'])
    ).

offering(New, State, State.put(_{cards: Cards, tools: Tools})) :-
    append(State.cards, New, Cards),
    maplist(tool, Cards, Own),
    append(Own, [['discovery.discover']], Tools).

faulted(Fault, State, State.put(faults, Faults)) :-
    append(State.faults, [Fault], Faults).

act(answer, Args, Turn, State, Next) :-
    !,
    said(Args, Text),
    judged(Turn, Text, State.results, Verdict),
    (   Verdict = passed(Answer)
    ->  Next = answer(Answer)
    ;   Verdict = refused(Critique),
        atomic_list_concat(Critique, ' ', Why),
        (   State.replans > 0
        ->  Left is State.replans - 1,
            announce('turn.replanned', _{critique: Critique}),
            faulted(_{tried: Text, why: Why}, State.put(replans, Left), Next)
        ;   stuck(State, "The evidence gate refused every answer of the model. The trail has its critique.", [])
        )
    ).
act(give_up, _, _, State, _) :-
    !,
    ( last(State.faults, Fault), is_dict(Fault.tried) -> get_dict(why, Fault, Why) ; Why = '' ),
    stuck(State, "The model found no way to the goal with the tools here. ~w", [Why]).
act('discovery.discover', Args, Turn, State0, State) :-
    !,
    said(Args, Words),
    budget(Turn, tools, Most),
    findall(Card,
            ( Words \== '', member(Among, [outside, builtin]), search(Words, Among, Most, Cards),
              member(Card, Cards), offered(Turn, Card),
              \+ ( member(Known, State0.cards), Known.name == Card.name )
            ),
            Found),
    (   Found == []
    ->  faulted(_{tried: Args, why: "No other tool fits that."}, State0, State)
    ;   offering(Found, State0, State)
    ).
act(Name, Args, Turn, State, Next) :-
    member(Card, State.cards),
    Card.name == Name,
    !,
    budget(Turn, argument_repairs, Repairs),
    called(Turn, Card, Args, Repairs, State, Next).

%   A small model may name its one argument otherwise.
said(Args, Text) :-
    ( ( get_dict(text, Args, Text) ; get_dict(_, Args, Text) ), atom(Text) -> true ; Text = '' ).

called(Turn, Card, Args, Repairs, State, Next) :-
    _{results: Results} :< State,
    length([_|Results], Number),
    atom_concat(s, Number, Id),
    paging(Card, Paging),
    findall(Key-Value, ( get_dict(Key, Args, Value), \+ memberchk(Key, Paging) ), Pairs),
    dict_pairs(Unpaged, _, Pairs),
    paged(Turn, Card, _{id: Id, tool: Card.name, args: Unpaged}, Step),
    Tried = _{action: Card.name, args: Args},
    maplist(get_dict(card), Results, Done),
    origins(Turn, Step.args, Results, Bound),
    kind_of(Turn, Card, Kind),
    (   objection(Turn, Step.put(_{card: Card, kind: Kind, bound: Bound}), Results, Done, Why)
    ->  announce('call.refused', _{tool: Card.name, reason: Why}),
        faulted(_{tried: Tried, why: Why}, State, Next)
    ;   permitted(Turn, Card, Done, Ceiling),
        How = _{card: Card, ceiling: Ceiling, digest: true, kind: Kind, bound: Bound},
        attempt(run_step(Turn, Step, How, Results, Result0), Outcome),
        (   Outcome = fault(Error)
        ->  mended(Turn, Card, _{tried: Tried, why: Error.message}, Error, Repairs, State, Next)
        ;   screened(Turn, Result0, Result),
            observed(Turn, Result, State, Next)
        )
    ).

objection(_, Step, Results, _, Why) :-
    _{tool: Tool, args: Args, card: Card} :< Step,
    append(_, [Result|Later], Results),
    _{tool: Tool, args: Earlier} :< Result,
    Earlier =@= Args,
    \+ ( \+ changing(Card), member(Write, Later), changing(Write.card) ),
    format(string(Why), "That call was made: its result is ~w. Go on from there, or answer.", [Result.id]).
objection(Turn, Step, _, Done, "The goal does not ask for that write.") :-
    \+ permitted(Turn, Step.card, Done, _).
objection(Turn, Step, _, _, Why) :-
    Step.kind == schedule,
    leaf(Step.args, Path, Name),
    last(Path, Key),
    memberchk(Key, [tool, tool_name]),
    \+ ( card(Name, Card), kind_of(Turn, Card, _), permitted(Turn, Card, [], _) ),
    format(string(Why), "The goal does not ask for ~w to be scheduled.", [Name]).
objection(Turn, Step, _, _, "Copy `goal` from the user's own words.") :-
    Step.kind == schedule,
    get_dict(goal, Step.args, Later),
    \+ ( atom(Later), within_goal(Turn, Later) ).
objection(Turn, Step, Results, _, Why) :-
    unsound(Turn, Step, Results, Why).

%   A write that reached its server is never sent again.
mended(Turn, Card, Fault, Error, Repairs, State, Next) :-
    (   changing(Card),
        Error.ran == @(true),
        \+ memberchk(Error.code, [invalid_arguments, policy_denied])
    ->  stuck(State, "~w", [Error.message])
    ;   Repairs > 0,
        memberchk(repair, Turn.models),
        memberchk(Error.code, [invalid_arguments, upstream_error]),
        tool(Card, Tool),
        consulted(repair, _{tools: [Tool], results: State.results, faults: [Fault]}, said(Said))
    ->  announce('call.repaired', _{tool: Card.name, error: Error.message}),
        Left is Repairs - 1,
        called(Turn, Card, Said.args, Left, State, Next)
    ;   faulted(Fault, State, Next)
    ).

judged(Turn, Text, Results, Verdict) :-
    include(usable, Results, Usable),
    maplist(get_dict(card), Results, Done),
    (   Usable == [],
        Turn.recalled == []
    ->  Verdict = refused(["No complete result supports an answer yet. Call a tool."])
    ;   unserved(Turn, Done, Verb)
    ->  format(string(Why), "The goal says \"~w\", and no call has done that.", [Verb]),
        Verdict = refused([Why])
    ;   gated(Turn, Text, Results, Report),
        (   Report.passed == @(false)
        ->  Verdict = refused(Report.critique)
        ;   Report.figures == [],
            asks_for_a_figure(Turn)
        ->  Verdict = refused(["The goal asks for a figure, and the answer has none."])
        ;   resting(Turn, Text, Report, Results, Usable, Verdict)
        )
    ).

asks_for_a_figure(Turn) :-
    maplist(get_dict(word), Turn.tokens, Words),
    (   append(_, [how, Word|_], Words),
        memberchk(Word, [much, many])
    ;   Words = [what|_],
        append(_, [the, Word|_], Words),
        memberchk(Word, [total, sum, average, mean, median, number])
    ),
    !.

usable(Result) :-
    Result.partial == @(false),
    \+ get_dict(withheld, Result, _).

%   The plan is what the figures came from, the last result, the writes, and whatever gave their arguments.
resting(Turn, Text, Report, Results0, Usable, Verdict) :-
    append(Turn.recalled, Results0, Results),
    findall(Id, ( member(Figure, Report.figures), get_dict(step, Figure, Id) ), Cited),
    ( last(Cited, Step) -> true ; append(Turn.recalled, Usable, All), last(All, Last), get_dict(id, Last, Step) ),
    findall(Id, ( member(Result, Results), changing(Result.card), get_dict(id, Result, Id) ), Writes),
    append([[Step], Cited, Writes], Roots),
    findall(Id, distinct(Id, feeds(Results, Roots, Id)), Ids),
    plan_behind(Ids, Results, Plan),
    findall(Shown, ( member(Result, Results), memberchk(Result.id, Ids), put_dict(answers, Result, true, Shown) ),
            Behind),
    ( Step == memory -> Critique = [] ; step_faults(Turn, Behind, Critique) ),
    (   Critique == []
    ->  certify(Plan, _{}),
        findall(Reading, ( member(Result, Behind), Result.kind == transform, step_reading(Result, Reading) ), Readings),
        with_readings(Text, Readings, Said),
        Verdict = passed(_{plan: Plan, results: Results, parts: [], step: Step, text: Said, figures: Report.figures,
                           claims: Report.claims, follows: Turn.remembers})
    ;   Verdict = refused(Critique)
    ).

feeds(Results, Ids, Id) :-
    member(Result, Results),
    memberchk(Result.id, Ids),
    (   get_dict(id, Result, Id)
    ;   findall(Source,
                ( member(Bound, Result.bound), get_dict(binding, Bound, Binding),
                  atomic_list_concat([Start|_], '.', Binding), atom_concat($, Source, Start)
                ),
                Sources0),
        sort(Sources0, Sources),
        feeds(Results, Sources, Id)
    ).
