:- module(turn_symbolic,
          [ direct/2,                   % +Turn, -Answer
            skill/2,                    % +Turn, -Answer
            over_tables/2,              % +Turn, -Answer
            over_sources/3,             % +Turn, +Results, -Answer
            planned/2                   % +Turn, -Answer
          ]).
:- use_module(library(apply), [foldl/5, include/3, maplist/2, maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module('../../kernel/effects', [call_tool/3]).
:- use_module('../types/english', [verb/1]).
:- use_module(desk).
:- use_module(origins, [leaf/3, step_reading/2]).
:- use_module(pages, [paged/4]).
:- use_module(wording).
:- use_module(workflows, [bound_in/2, offered_as/2, rebound/4]).
:- use_module(writes, [changing/1, permitted/4, unserved/3]).

/** <module> The tiers that use no model

Each fails if the goal is not of its kind, and declines if it cannot answer it. An Answer has the `plan`, its
`results`, and the `parts` to show: each a `step` and its `reading`.
*/

%!  direct(+Turn, -Answer:dict) is semidet.
%   The goal is a tool's name and perhaps its arguments, as in `run crm.get_deal with {"id": 5}`.
direct(Turn, Answer) :-
    _{words: Words, args: Args} :< Turn.written,
    include(no_lead, Words, [Name]),
    card(Name, Card),
    ( is_dict(Args) -> true ; give_up("The arguments of ~w are not a JSON object: ~w.", [Name, Args]) ),
    paged(Turn, Card, _{id: s1, tool: Card.name, args: Args}, Step),
    catch(executed(Turn, [Step-Card], named, _{}, [], Card.name, Answer), declined(Why), give_up("~w", [Why])).

no_lead(Word) :-
    downcase_atom(Word, Lower),
    \+ memberchk(Lower, [please, run, call, use, invoke, with]).

%!  skill(+Turn, -Answer:dict) is semidet.
skill(Turn, Answer) :-
    \+ follows_up(Turn),
    helped(Turn, 'library.match', _{goal: Turn.goal}, Reply),
    Match = Reply.match,
    is_dict(Match),
    _{skill_id: Id, plan: Plan, input_data: Inputs} :< Match,
    maplist(carded(Turn), Plan, Steps),
    catch(executed(Turn, Steps, reading, Inputs, [], Turn.goal, Answer0), declined(Why), falsified(Turn, Id, Why)),
    findall(_{step: Step, reading: Reading},
            ( member(Step, Match.answer),
              ( Match.answer = [_] -> Reading = Turn.goal ; get_dict(Step, Match.labels, Reading) ) ),
            Parts),
    Answer = Answer0.put(_{skill_id: Id, input_data: Inputs, parts: Parts}).

falsified(Turn, Id, Why) :-
    attempt(call_tool('library.falsify', _{skill_id: Id, evidence_ref: Turn.turn_id, reason: Why}, _), _),
    decline("The skill ~w failed. ~w", [Id, Why]).

%!  over_tables(+Turn, -Answer:dict) is semidet.
%   The grammar reads the goal against the tables.
over_tables(Turn, Answer) :-
    call_tool('turn.tables', _{}, @(true)),
    \+ ( follows_up(Turn), Turn.previous.over == sources ),
    read_against(Turn, _{}, [], tables, Answer).

%!  over_sources(+Turn, +Results:list(dict), -Answer:dict) is semidet.
%   The grammar reads the goal against what upstream tools gave.
over_sources(Turn, Results, Answer) :-
    Results \== [],
    forall(( member(Result, Results), get_dict(error, Result, Why) ), decline("~w", [Why])),
    maplist(offered_as, Results, Sources),
    read_against(Turn, _{sources: Sources}, Results, sources, Answer).

read_against(Turn, Args0, Sources, Over, Answer) :-
    (   is_dict(Turn.previous),
        Turn.previous.over == Over
    ->  Args = Args0.put(previous, Turn.previous.form)
    ;   \+ follows_up(Turn),
        Args = Args0
    ),
    helped(Turn, 'questions.read', Args.put(question, Turn.goal), Reply),
    understood(Reply.status, Reply),
    rebound('', Sources, Reply.plan, Plan),
    maplist(carded(Turn), Plan, Steps),
    include(bound_in(Plan), Sources, Used),
    executed(Turn, Steps, reading, _{}, Used, Reply.reading, Answer0),
    Answer = Answer0.put(_{over: Over, form: Reply.form, follows: Reply.get(follows, @(false))}).

understood(read, _).
understood(Status, Reply) :-
    memberchk(Status, [unread, ambiguous]),
    decline("~w", [Reply.reason]).

%!  planned(+Turn, -Answer:dict) is semidet.
%   The planner's best plan, if it lacks nothing and every word of the goal shows in one of its steps.
planned(Turn, Answer) :-
    \+ follows_up(Turn),
    Turn.cards \== [],
    \+ ( content_token(Turn, Token), Token.capital == @(false), \+ verb(Token.word), \+ known(Turn.cards, Token) ),
    helped(Turn, 'discovery.plan', _{goal: Turn.goal, lean: @(true)}, Reply),
    Reply.plans = [Plan|_],
    \+ get_dict(missing, Reply, _),
    maplist(carded(Turn), Plan.steps, Steps0),
    maplist(picking_one, Steps0, Steps),
    sound(Turn, Plan, Steps),
    maplist(step_reading, Plan.steps, Readings),
    atomic_list_concat(Readings, ', then ', Reading),
    executed(Turn, Steps, asked, _{}, [], Reading, Answer).

known(Cards, Token) :-
    member(Card, Cards),
    member(Stem, Token.stems),
    card_stem(Card, Stem),
    !.

picking_one(Step0-Card, Step-Card) :-
    ( get_dict(if_many, Step0, _) -> Step = Step0.put(if_many, fail) ; Step = Step0 ).

sound(Turn, Plan, Steps) :-
    findall(Card, member(_-Card, Steps), Cards),
    forall(member(Card, Cards), kind_of(Turn, Card, _)),
    \+ ( content_token(Turn, Token), \+ heeded(Turn, Token, Plan.steps, Cards) ),
    \+ unserved(Turn, Cards, _),
    forall(( member(Card, Cards), Card.origin == (table) ), spoken_of(Turn, Card)),
    (   Plan.needed \== []
    ->  maplist(get_dict(name), Plan.needed, Names),
        listed(Names, Needed),
        decline("The plan needs what the goal does not give: ~w.", [Needed])
    ;   Turn.confirm == @(false),
        member(Card, Cards),
        changing(Card),
        ( get_dict(guessed, Plan, _) ; get_dict(inferred, Plan, _) )
    ->  maplist(step_reading, Plan.steps, Readings),
        listed(Readings, Guess),
        decline("The plan writes, with arguments that are guessed: ~w. If that is right, ask again with confirm.",
                [Guess])
    ;   true
    ).

%   "What tables are there?" asks for the rows of none.
spoken_of(Turn, Card) :-
    content_token(Turn, Token),
    member(Stem, Token.stems),
    card_stem(Card, Stem),
    \+ memberchk(Stem, [row, column|Card.home]),
    !.

heeded(Turn, Token, Steps, Cards) :-
    (   member(Card, Cards),
        ( describes_only(Turn, Token, Card) -> known([Card.put(about, [])], Token) ; known([Card], Token) )
    ;   verb(Token.word)                % The planner has seen to those.
    ;   member(Step, Steps),
        leaf(Step.args, _, Value),
        atom(Value),
        sub_atom_icasechk(Value, _, Token.word)
    ),
    !.

%   That a result has the field does nothing for "invoices with notes".
describes_only(Turn, Token, Card) :-
    (   Card.origin == (table)
    ;   append(_, [Lead|After], Turn.tokens),
        memberchk(Lead.word, [with, having, has, have, where]),
        ( After = [Token|_] ; After = [Article, Token|_], memberchk(Article.word, [a, an, any]) )
    ),
    !.

carded(Turn, Step0, Step-Card) :-
    (   card(Step0.tool, Card)
    ->  paged(Turn, Card, _{args: _{}}.put(Step0), Step)
    ;   decline("The tool ~w is not available.", [Step0.tool])
    ).

%   Certify the Step-Card pairs, after the Sources that they bind, and run them. Their Right is
%   `reading` only, or the writes that the goal has `asked` for, or whatever the tool that it `named` does.
executed(Turn, Steps, Right, Inputs, Sources, Reading, Answer) :-
    foldl(cleared(Turn, Right), Steps, Hows, [], _),
    maplist(get_dict(id), Sources, Ids),
    plan_behind(Ids, Sources, Before),
    findall(Step, member(Step-_, Steps), Own),
    append(Before, Own, Plan),
    maplist(complete([]), Sources),
    attempt(certify(Plan, Inputs), Outcome),
    ( Outcome = fault(Error) -> decline("~w", [Error.message]) ; true ),
    foldl(performed(Turn), Own, Hows, Sources, Results),
    last(Results, Last),
    Answer = _{plan: Plan, results: Results, parts: [_{step: Last.id, reading: Reading}]}.

cleared(Turn, Right, _-Card, _{card: Card, ceiling: Ceiling}, Done, [Card|Done]) :-
    (   Right == named
    ->  Ceiling = delete
    ;   ( Right == asked ; \+ changing(Card) ),
        permitted(Turn, Card, Done, Ceiling)
    ->  true
    ;   decline("The plan would call ~w, which writes, and the goal does not ask for that.", [Card.name])
    ).

performed(Turn, Step, How, Results0, Results) :-
    attempt(run_step(Turn, Step, How, Results0, Result), Outcome),
    (   Outcome = fault(Error)
    ->  stop([How|Results0], "~w", [Error.message])
    ;   append(Results0, [Result], Results),
        complete(Results, Result)
    ).

complete(Results, Result) :-
    (   Result.partial == @(true)
    ->  stop(Results, "~w gave only a part of its data, and a turn answers from no less than all.", [Result.card.name])
    ;   true
    ).

%   Once a write may have happened, no other tier may try.
stop(Steps, Format, Arguments) :-
    (   member(Step, Steps),
        changing(Step.card)
    ->  give_up(Format, Arguments)
    ;   decline(Format, Arguments)
    ).
