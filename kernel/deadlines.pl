:- module(deadlines,
          [ promotion_deadline/2,       % +Call, -Seconds
            longest_wait/4,             % +Mesh, +Client, +Wanted, -Seconds
            repeat_joins/2              % +Effect, +Age
          ]).
:- use_module(packs, [first_says/2]).

/** <module> When a slow call moves to the background

Packs say how long a tool is waited for, deadline(+Call, -Seconds), and how
long a known client waits, patience(+Client, -Seconds). Zero means for ever.
*/

:- multifile packs:hook/1.
packs:hook(deadline/2).
packs:hook(patience/2).

%!  promotion_deadline(+Call:dict, -Seconds:number) is det.
%   The call's own `timeout`, or else its tool's, but never past its client's patience. Zero is never.
%   A nested call is not promoted: the call around it is.
promotion_deadline(Call, Seconds) :-
    _{mesh: Mesh, client: Client, depth: Depth, timeout: Timeout} :< Call,
    (   Depth > 0
    ->  Wanted = 0
    ;   number(Timeout)
    ->  Wanted = Timeout
    ;   first_says(Mesh, deadline(Call, Wanted))
    ->  true
    ;   Wanted = 0
    ),
    (   Wanted > 0,
        patience_of(Mesh, Client, Patience)
    ->  Seconds is min(Wanted, Patience)
    ;   Seconds is max(Wanted, 0)
    ).

%!  longest_wait(+Mesh:atom, +Client:atom, +Wanted:number, -Seconds:number) is det.
%   How much of a wait that it asked for Client will sit through.
longest_wait(Mesh, Client, Wanted, Seconds) :-
    (   patience_of(Mesh, Client, Patience),
        Patience > 0
    ->  Seconds is min(Wanted, Patience)
    ;   Seconds = Wanted
    ).

%!  repeat_joins(+Effect:atom, +Age:number) is semidet.
%   A repeat of a call gets the result that has waited Age seconds for it.
%   A read goes stale, and is safe to run again.
repeat_joins(Effect, Age) :-
    (   memberchk(Effect, [none, read])
    ->  Age < 300
    ;   true
    ).

patience_of(Mesh, Client0, Seconds) :-
    downcase_atom(Client0, Client),
    first_says(Mesh, patience(Client, Seconds)).
