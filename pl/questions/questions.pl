:- module(questions,
          [ phrases/2,                  % +Request, -Phrases
            answer/3                    % +Request, +Data, -Answer
          ]).
:- reexport(shortlist).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/2, member/2, nth1/3]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module(checks).
:- use_module(finishing, [with_joins/3]).
:- use_module(followups).
:- use_module(forms).
:- use_module(meaning).
:- use_module(names).
:- use_module(parses).
:- use_module(parts, [has/2]).
:- use_module(reference).
:- use_module(schema).
:- use_module(steps).
:- use_module(wording).

/** <module> Reading an analytic question against the tables at hand

    words -> names -> parses -> reference -> meaning or followups -> checks -> wording, steps

Every way to read the question has a cost, and comes to a query, a doubt or a refusal. Only the
cheapest ways count. The question is read if they give one query and no doubt.
*/

most_inferences(30_000_000).
most_readings(5).
most_columns_shown(12).

%!  phrases(+Request:dict, -Phrases:list(atom)) is det.
%   The texts whose cells answer/3 needs.
phrases(Request, Phrases) :-
    spelled_phrases(Request.text, Request.tokens, Spelled),
    findall(Texts, ( member(Key, [form, previous]), form_texts(Request.get(Key), Texts) ), Lists),
    append([Spelled|Lists], All),
    sort(All, Phrases).

%!  answer(+Request:dict, +Data:dict, -Answer:dict) is det.
%   Request has the question's `text` and `tokens`, `today`, `describe`, and perhaps a `form` and a `previous` one.
answer(Request, Data, Answer) :-
    with_tables(Data, described(Request, Answer)).

described(Request, Answer) :-
    most_inferences(Most),
    call_with_inference_limit(once(outcome(Request, Answer0)), Most, Result),
    (   Result == inference_limit_exceeded
    ->  unread([], 'The question can be read in too many ways. Ask a shorter one.', Answer1)
    ;   Answer1 = Answer0
    ),
    ( Request.describe == @(true) -> tables_text(Text), Answer = Answer1.put(tables, Text) ; Answer = Answer1 ).

outcome(_, Answer) :-
    \+ table_facts(_, _),
    unread([], 'No table fits the question. Serve data with --data, or give `sources`.', Answer).
outcome(Request, Answer) :-
    get_dict(form, Request, Form),
    sound_form(Form, Query, Errors),
    ( Errors == [] -> read_as(Query, false, Answer) ; Answer = answer{status: invalid, errors: Errors} ).
outcome(Request, Answer) :-
    Request.tokens == [],
    unread([], 'There is no question.', Answer).
outcome(Request, Answer) :-
    Today =.. [date|Request.today],
    marked(Request.text, Request.tokens, Words),
    parses(Today, Words, Parses),
    (   Parses == []
    ->  unread_words(Today, Words, Texts),
        atomic_list_concat(Texts, '", "', Listed),
        some_columns(Columns),
        format(atom(Reason), 'These words name nothing in the tables, or are not understood here: "~w". Columns include ~w.',
               [Listed, Columns]),
        unread(Texts, Reason, Answer)
    ;   ( get_dict(previous, Request, Form), sound_form(Form, Previous, []) -> true ; Previous = none ),
        findall(Word, member(w(Word, _, _), Words), Said),
        findall(Cost-Result, ( member(Parse, Parses), result(Parse, Said, Previous, Cost, Result) ), Results),
        keysort(Results, Sorted),
        verdict(Sorted, Answer)
    ).

some_columns(Listed) :-
    most_columns_shown(Most),
    findall(Name, limit(Most, distinct(Name, column(col(_, Name), _))), Names),
    atomic_list_concat(Names, ', ', Listed).

sound_form(Form, Query, Errors) :-
    form_query(Form, Query0, Errors0),
    (   Errors0 \== []
    ->  Errors = Errors0
    ;   catch(( checked(Query0, Query1), findall(Each, with_joins([], Query1, Each), Queries) ), refusal(Reason), true),
        (   nonvar(Reason)
        ->  Errors = [Reason]
        ;   Queries = [Query]
        ->  Errors = []
        ;   findall(Name, ( member(Each, Queries), Each.via = [Via|_], column_name(Each.from, Via, Name) ), Names),
            atomic_list_concat(Names, ', ', Listed),
            format(atom(Error), 'Several columns join those tables. Name one in `via`: ~w.', [Listed]),
            Errors = [Error]
        )
    ).

result(Cost0-Parts0, Said, Previous, Cost, Result) :-
    context(Previous, Context),
    resolved(Context, Parts0, Anchor, Parts, Names),
    ( Context == none -> \+ ( Previous \== none, follows(Parts) ) ; follows(Parts) ),
    Cost is Cost0 + Names,
    catch(meant(Parts0, Parts, Said, Context, Previous, Anchor, Result), Stop, stopped(Stop, Result)).

meant(Open, Parts, Said, Context, Previous, Anchor, Result) :-
    (   misplaced(Open, Parts, Reason)
    ->  Result = refusal(Reason)
    ;   has(Parts, doubt(Reason))
    ->  Result = doubt(Reason)
    ;   query(Context, Previous, Anchor, Parts, Query0)
    ->  checked(Query0, Query1),
        with_joins(Said, Query1, Query),
        Result = read(Query, Context)
    ;   Result = refusal('The words are known, but not what they ask together. Try a simpler sentence.')
    ).

stopped(Stop, Stop) :-
    ( ( Stop = refusal(_) ; Stop = doubt(_) ) -> true ; throw(Stop) ).

context(_, none).
context(Previous, query(Root)) :-
    Previous \== none,
    Root = Previous.from.

query(none, _, Anchor, Parts, Query) :-
    meaning(Anchor, Parts, Query).
query(query(_), Previous, _, Parts, Query) :-
    followed(Previous, Parts, Query).

verdict([], Answer) :-
    unread([], 'It is not clear which table or column is meant.', Answer).
verdict([Least-First|Others], Answer) :-
    findall(Result, member(Least-Result, [Least-First|Others]), Cheapest),
    findall(Text-read(Query, Context), ( member(read(Query, Context), Cheapest), reading(Query, Text) ), Readings0),
    sort(1, @<, Readings0, Readings),
    (   ( memberchk(doubt(Reason), Cheapest) ; Readings == [], First = refusal(Reason) )
    ->  unread([], Reason, Answer)
    ;   Readings = [_-read(Query, Context)]
    ->  ( Context == none -> Follows = false ; Follows = true ),
        read_as(Query, Follows, Answer)
    ;   ambiguous(Readings, Answer)
    ).

read_as(Query, Follows, answer{status: read, reading: Text, form: Form, plan: Plan, follows: @(Follows)}) :-
    reading(Query, Text),
    query_form(Query, Form),
    query_plan(Query, Plan).

ambiguous(Readings, answer{status: ambiguous, reason: Reason, readings: Shown}) :-
    most_readings(Most),
    findall(reading{reading: Text, form: Form},
            ( nth1(Place, Readings, Text-read(Query, _)), Place =< Most, query_form(Query, Form) ),
            Shown),
    maplist(get_dict(reading), Shown, Texts),
    atomic_list_concat(Texts, ' Or: ', Listed),
    atom_concat('The question has more than one reading. ', Listed, Reason).

unread(Words, Reason, answer{status: unread, words: Words, reason: Reason}).
