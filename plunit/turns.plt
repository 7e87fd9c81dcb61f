:- use_module('../kernel/effects', [run_with/3]).
:- use_module('../kernel/words', [name_words/2]).
:- use_module('../pl/turns/figures', [lexed/2]).
:- use_module('../pl/turns/heeding', [unheeded/4]).
:- use_module('../pl/turns/pages', [walk/4]).
:- use_module('../pl/turns/router', [turn/2 as routed]).
:- use_module('../pl/turns/writes', [permitted/4, unserved/3, within_goal/2]).
:- use_module('../pl/types/english', [singular/2]).
:- use_module(calls, [with_packs/2]).

:- begin_tests(turns).

turn_for(Goal, Given, Turn) :-
    with_packs(Given.get(packs, []), Mesh),
    lexed(Goal, Lexed),
    foldl(token, Lexed, Tokens, 0, _),
    Turn = _{goal: Goal, tokens: Tokens, mesh: Mesh, helpers: ['questions.read'], models: [], previous: @(none),
             earlier: [], written: _{words: [], args: _{}}, confirm: @(false), namespace: default,
             turn_id: t1}.put(Given).

token(Lexed, _{kind: Kind, word: Word, text: Text, stems: [Stem], capital: @(Capital), start: Start}, Start, Next) :-
    Next is Start + 1,
    (   Lexed = w(Word, Text) -> Kind = word
    ;   Lexed = p(Word) -> Kind = mark, Text = Word
    ;   Lexed = fig(_, Text), Kind = number, Word = ''
    ),
    singular(Word, Stem),
    ( Kind == word, Word \== Text -> Capital = true ; Capital = false ).

card(Name, Card) :-
    card(Name, [], Card).

card(Name, Parameters, _{name: Name, origin: Origin, effect: Effect, words: Words, title: Title, home: [Home],
                         about: [], score: 0.5, parameters: Parameters}) :-
    atomic_list_concat([Home, Local], '.', Name),
    name_words(Local, Words),
    maplist(singular, Words, Title),
    ( Home == crm -> Origin = upstream ; Origin = builtin ),
    ( ( Origin == builtin ; Words = [Verb|_], memberchk(Verb, [list, get]) ) -> Effect = read ; Effect = write ).

%   The gateway: the answers in Script first, each given once and in order, and else what is usual.
gateway(Script, Name, Args, Answer) :-
    arg(1, Script, Answers),
    (   select(Name-Given, Answers, Rest)
    ->  nb_setarg(1, Script, Rest),
        ( Given = error(Code) -> Answer = _{error: _{code: Code, message: Code, ran: @(true)}}
        ; Answer = _{result: Given} )
    ;   usual(Name, Args, Result),
        Answer = _{result: Result}
    ).

usual('turn.event', _, @(none)).
usual('turn.certify', _, @(none)).
usual('turn.query', _, []).
usual('turn.tables', _, @(true)).
usual('turn.card', Args, Card) :- card(Args.name, Card).
usual('turn.search', Args, Cards) :-
    ( Args.builtin == @(true) -> Cards = []
    ; maplist(card, ['crm.list_open_deals', 'crm.list_deals', 'crm.create_note'], Cards) ).
usual('turn.run', Args, _{effect: read, cache_ref: Ref, partial: @(false), lineage: [Id], whole: @(true),
                          data: _{n: 7}, shown: seven}) :-
    get_dict(id, Args.step, Id),
    atom_concat(rc_, Id, Ref).
usual('turn.digest', _, _{whole: @(false), count: 9, shown: rows,
                          columns: [_{name: stage, type: string, values: [won]}]}).
usual('turn.consult', _, _{action: answer, args: _{text: 'It is 8.'}}).
usual('questions.read', _, _{status: unread, reason: 'Not understood: dough.'}).
usual('library.falsify', _, _{}).

ran(Goal, Given, Script, Outcome, Calls) :-
    turn_for(Goal, Given, Turn),
    run_with(routed(Turn, Outcome), gateway(script(Script)), Calls).

tools_run(Calls, Tools) :-
    findall(Tool, ( member('turn.run'-Args, Calls), get_dict(tool, Args.step, Tool) ), Tools).

consults(Calls, Tasks) :-
    findall(Task, ( member('turn.consult'-Args, Calls), get_dict(task, Args, Task) ), Tasks).

reads(_{status: read, reading: r, form: _{}, plan: [_{id: s1, tool: 'frame.group', args: _{payload: rc_d1}}]}).
unread(_{status: unread, reason: no}).

test(a_source_is_the_tool_that_narrows_nothing,
     [Tier, Tools, Data] == [grammar, ['crm.list_deals', 'frame.group'], '$d1.result']) :-
    reads(Read), unread(Unread),
    ran('how many deals', _{models: [loop]}, ['questions.read'-Unread, 'questions.read'-Read], Outcome, Calls),
    consults(Calls, []),
    tools_run(Calls, Tools),
    _{tier: Tier, plan: [_, Step]} :< Outcome,
    Data = Step.args.payload.

test(with_no_model_the_reason_has_the_words) :-
    ran('deals dough', _{}, [], Outcome, _),
    _{status: failed, reason: Reason} :< Outcome,
    once(sub_string(Reason, _, _, _, "Not understood: dough. No language model")).

test(a_skill_that_fails_is_falsified_and_the_next_tier_tried, Tier == grammar) :-
    reads(Read),
    Match = _{match: _{skill_id: k, input_data: _{}, answer: [a], plan: [_{id: a, tool: 'crm.list_deals', args: _{}}]}},
    ran('how many deals', _{helpers: ['library.match', 'questions.read']},
        ['library.match'-Match, 'turn.run'-error(upstream_error), 'questions.read'-Read], Outcome, Calls),
    memberchk('library.falsify'-_, Calls),
    Tier = Outcome.tier.

test(a_field_in_a_description_does_not_heed_a_condition,
     [forall(member(Goal-Wanted, ['list deals with notes'-failed, 'list deal notes'-answered])), Status == Wanted]) :-
    card('crm.list_deals', Plain),
    Card = Plain.put(about, [note]),
    Plans = _{plans: [_{steps: [_{id: s1, tool: 'crm.list_deals', args: _{}}], needed: []}]},
    ran(Goal, _{helpers: ['discovery.plan']}, ['turn.search'-[Card], 'discovery.plan'-Plans, 'turn.card'-Card],
        Outcome, _),
    Status = Outcome.status.

test(an_empty_budget_ends_the_turn_at_once, [Reason, Tasks] == ["insufficient_credits", []]) :-
    ran('how many deals', _{models: [loop]}, ['turn.run'-error(insufficient_credits)], Outcome, Calls),
    consults(Calls, Tasks),
    Reason = Outcome.reason.

test(repairs_and_replans_are_bounded_by_the_pack, Tasks == [compile, compile, compile, loop, loop, loop, loop]) :-
    workflow(_{}, Workflow),
    Bad = ['turn.consult'-_{workflows: [Workflow]}, 'questions.read'-_{errors: [no]}],
    unread(Unread),
    append([['questions.read'-Unread, 'questions.read'-Unread], Bad, Bad, Bad], Script),
    ran('deals dough', _{models: [compile, loop], packs: ["turn_budget(_, replans, 3)."]}, Script, Outcome, Calls),
    Outcome.status == failed,
    consults(Calls, Tasks).

test(a_model_that_keeps_to_no_form_is_asked_twice, Tasks == [compile, compile]) :-
    Bad = 'turn.consult'-error(model_output_invalid),
    ran('deals dough', _{models: [compile, loop]}, [Bad, Bad], Outcome, Calls),
    Outcome.status == failed,
    consults(Calls, Tasks).

test(a_question_of_how_much_is_not_answered_without_a_figure,
     [forall(member(Goal-Wanted, ['how much dough in deals'-failed, 'remark on deals'-answered])), Status == Wanted]) :-
    Vague = 'turn.consult'-_{action: answer, args: _{text: 'All is well.'}},
    ran(Goal, _{models: [loop]}, [Vague, Vague, Vague], Outcome, _),
    Status = Outcome.status.

workflow(Given, Workflow) :-
    Workflow = _{table: deals, where: [], group_by: [], measures: [_{agg: sum, column: amount}], sort: @(none),
                 limit: 0}.put(Given).

test(below_the_floor_nothing_is_compiled) :-
    ran('deals dough', _{models: [compile, loop], packs: ["turn_budget(_, compile_from, 0.9)."]}, [], _, Calls),
    consults(Calls, [loop|_]).

test(a_call_is_repaired_once, Tasks == [loop, repair, loop]) :-
    Failing = 'turn.run'-error(upstream_error),
    Script = [ 'turn.consult'-_{action: 'crm.list_deals', args: _{a: 1}}, 'turn.consult'-_{args: _{a: 2}},
               'turn.consult'-_{action: give_up, args: _{}}, 'turn.search'-[Card], Failing, Failing ],
    card('crm.list_deals', [_{name: a, plain: a, stems: [a], required: @(true)}], Card),
    ran('deals dough', _{models: [loop, repair]}, Script, _, Calls),
    consults(Calls, Tasks).

test(a_write_that_failed_at_its_server_is_not_sent_again, Tools == ['crm.create_note']) :-
    Script = ['turn.consult'-_{action: 'crm.create_note', args: _{text: hi}}, 'turn.run'-error(upstream_error)],
    ran('create a note', _{models: [loop, repair]}, Script, Outcome, Calls),
    Outcome.status == failed,
    tools_run(Calls, Tools).

test(the_profile_chooses_the_interstitials,
     [forall(member(Goal-Wanted, ['deals dough'-[], 'explore the deals'-['latent.expand']])), Asides == Wanted]) :-
    ran(Goal, _{models: [loop], helpers: ['latent.expand']}, [], _, Calls),
    tools_run(Calls, Tools),
    exclude(==('crm.list_deals'), Tools, Asides).

test(a_goal_for_later_is_not_answered_now, Calls == []) :-
    ran('Every weekday count the deals', _{}, [], Outcome, All),
    Outcome.status == failed,
    exclude([Name-_]>>( Name == 'turn.event' ), All, Calls).

test(what_warden_blocks_is_withheld_and_no_evidence, [Withheld, Status] == [[d1], failed]) :-
    Seen = _{whole: @(true), shown: x, data: _{n: 8, text: 'A text that is long enough to say something'}},
    ran('deals dough', _{models: [loop], helpers: ['warden.scan']},
        ['turn.digest'-Seen, 'warden.scan'-_{verdict: block}], Outcome, Calls),
    memberchk('turn.consult'-Brief, Calls),
    Withheld = Brief.withheld,
    Status = Outcome.status.

asked('crm.create_note', ['Create a note about deal 5', 'please add a new note',
                          'List the deals, then make a note', 'Can you create a note?']).
asked('crm.delete_deal', ['Remove deal 5', 'delete the Acme deal']).
asked('crm.update_deal', ['Set the stage of deal 5 to won']).
asked('crm.send_email', ['Email Bob the total', 'Total the deals and send it to Bob']).
asked('crm.charge_card', ['Charge the card']).

unasked('crm.create_note', ['How do I create a note?', 'List the deals but do not create a note',
                            'Create an invoice for the note',
                            'Should we create a note?', 'Show the note', 'Tell me how to open and create notes']).
unasked('crm.create_deal', ['Make a list of deals', 'Generate a deals report']).
unasked('crm.delete_deal', ['Remove the note from deal 5', 'Never delete a deal',
                            'Which deals did we close and delete?']).
unasked('crm.refund', ['Refund totals by region']).
unasked('crm.delete_all_deals', ['Delete deal 5']).

test(an_order_permits_its_write, forall(( asked(Name, Goals), member(Goal, Goals) ))) :-
    turn_for(Goal, _{}, Turn), card(Name, Card),
    permitted(Turn, Card, [], write),
    \+ unserved(Turn, [Card], _).

test(nothing_else_does, [forall(( unasked(Name, Goals), member(Goal, Goals) )), fail]) :-
    turn_for(Goal, _{}, Turn), card(Name, Card),
    permitted(Turn, Card, [], _).

test(an_order_is_for_one_call_unless_it_says_more) :-
    card('crm.create_note', Card),
    turn_for('Create a note', _{}, One),
    \+ permitted(One, Card, [Card], _),
    turn_for('Create a note for each deal', _{}, Each),
    permitted(Each, Card, [Card], _).

test(a_scheduled_goal_orders_nothing_new) :-
    turn_for('Every day, list the deals, and never delete them', _{}, Turn),
    within_goal(Turn, 'list the deals'),
    \+ within_goal(Turn, 'delete the deals'),
    \+ within_goal(Turn, 'charge the deals').

heeds('won deals over 10k', [won, gt, 10000], []).
heeds('won deals over 10k', [gt, 1000], ["won", "10k"]).
heeds('average of deals in 2024 that are not won', [sum, '2024-01-01', eq, won], ["average", "not won"]).
heeds('deals of the last 30 days by stage', [stage], []).

test(a_query_must_heed_the_goal, [forall(heeds(Goal, Query, Wanted)), Words == Wanted]) :-
    turn_for(Goal, _{}, Turn),
    Source = _{columns: [_{name: stage, values: [won, lost]}], card: _{words: [deals]}},
    findall(Word, ( unheeded(Turn, Query, [Source], Fault), split_string(Fault, "\"", "", [_, Word|_]) ), Words).

%   A tool with these Parameters, whose pages have these counts and remarks, is asked so often and stops so.
pages([cursor], [2-_{nextcursor: a}, 0-_{nextcursor: b}, 1-_{nextcursor: ''}], 3, complete).
pages([after], [2-_{endcursor: a, hasnextpage: @(true)}, 1-_{endcursor: b, hasnextpage: @(false)}], 2, complete).
pages([page], [2-_{page: 1, totalpages: 2}, 2-_{page: 2, totalpages: 2}], 2, complete).
pages([offset], [2-_{total: 5}, 2-_{total: 5}, 0-_{total: 5}], 3, short).
pages([offset], [2-_{}, repeat-_{}], 2, short).
pages([cursor], [2-_{hasmore: @(true)}], 1, short).
pages([limit], [100-_{}, 100-_{}], 2, short).
pages([limit], [100-_{}, 137-_{}], 2, complete).

test(pages, [forall(pages(Names, Pages, Count, Wanted)), Ended == Wanted]) :-
    findall(_{name: Name, plain: Name, required: @(false)}, member(Name, Names), Parameters),
    card('crm.list_deals', Parameters, Card),
    foldl(page, Pages, Script, 0, _),
    with_packs([], Mesh),
    run_with(walk(Mesh, Card, _{}, Stop), gateway(script(Script)), Calls),
    length(Calls, Count),
    ( Stop == '' -> Ended = complete ; Ended = short ).

page(Rows-Remarks, page-_{listed: @(true), count: Count, fetched: All, repeats: @(Repeats), partial: Partial,
                          remarks: Remarks},
     Before, All) :-
    ( Rows == repeat -> Repeats = true, Count = 2, All = Before ; Repeats = false, Count = Rows, All is Before + Rows ),
    Partial = Remarks.get(hasmore, @(false)).

:- end_tests(turns).
