:- module(apis,
          [ method_effect/3,            % +Method, +Declared, -Effect
            next_step/7,                % +Status, +RetryAfter, +Located, +Method, +Effect, +Tries, -Step
            may_repeat/3,               % +Sent, +Effect, +Tries
            may_go_on/2                 % +Query, +Count
          ]).
:- use_module(library(lists), [member/2]).
:- use_module(upstreams, [may_resend/2]).
:- use_module(words, [name_words/2]).

/** <module> HTTP APIs: what a request does, and when it may be sent again

Tries counts how often a request has been sent. What is absent is `@(none)`.
*/

most_tries(5).

%!  method_effect(+Method:atom, +Declared, -Effect) is det.
%   POST, PUT and PATCH have none of their own, so that policy may find that one destroys something.
method_effect(Method, Declared, Effect) :-
    (   atom(Declared)
    ->  Effect = Declared
    ;   safe(Method)
    ->  Effect = read
    ;   Method == 'DELETE'
    ->  Effect = delete
    ;   Effect = @(none)
    ).

safe('GET').
safe('HEAD').
safe('OPTIONS').

%!  next_step(+Status:integer, +RetryAfter, +Located, +Method:atom, +Effect:atom, +Tries:integer, -Step:list) is det.
%   Step is `[What, Seconds]`. The response is the answer (`done`); or the request is sent again after
%   Seconds (`wait`), or at its Location (`follow`); or it ran, and its Location has the answer (`fetch`);
%   or nobody can tell whether it ran (`unknown`).
next_step(Status, RetryAfter, Located, Method, Effect, Tries, [What, Seconds]) :-
    (   Located == @(true),
        redirect(Status, Method, What)
    ->  Seconds = 0
    ;   passing(Status, RetryAfter, Fate),
        may_resend(Fate, Effect),
        most_tries(Most),
        Tries < Most
    ->  What = wait,
        ( number(RetryAfter) -> Seconds = RetryAfter ; Seconds is 0.25 * 2**(Tries - 1) )
    ;   Status >= 500,
        \+ may_resend(lost, Effect)
    ->  What-Seconds = unknown-0
    ;   What-Seconds = done-0
    ).

%   A server may have acted on a write that it answers with 301 or 302, so that is not sent twice.
redirect(Status, Method, What) :-
    (   memberchk(Status, [307, 308])
    ->  What = follow
    ;   memberchk(Status, [301, 302, 303]),
        safe(Method)
    ->  What = follow
    ;   Status == 303
    ->  What = fetch
    ).

%   A refusal that may pass with time, and whether the request may have run.
passing(429, _, unsent).
passing(403, RetryAfter, unsent) :-
    number(RetryAfter).
passing(Status, _, lost) :-
    memberchk(Status, [502, 503, 504]).

%!  may_repeat(+Sent, +Effect:atom, +Tries:integer) is semidet.
%   A request that got no response is sent once more, if that cannot make it take effect twice.
may_repeat(Sent, Effect, 1) :-
    ( Sent == @(true) -> Fate = lost ; Fate = unsent ),
    once(may_resend(Fate, Effect)).

%!  may_go_on(+Query:list(pair), +Count:integer) is semidet.
%   A bare list of Count items may be one page of several: it fills a page, or there are pages of an unknown
%   size. Query has the name of each parameter, with its value or default as an atom.
may_go_on(Query, Count) :-
    Count > 0,
    (   parameter(Query, [limit, perpage, pagesize, maxresults, top], Value),
        atom_number(Value, Size)
    ->  Count >= Size
    ;   once(parameter(Query, [page, pagenumber, pagetoken, offset, skip, cursor], _))
    ).

parameter(Query, Spellings, Value) :-
    member(Name-Value, Query),
    name_words(Name, Words),
    atomic_list_concat(Words, Spelling),
    memberchk(Spelling, Spellings).
