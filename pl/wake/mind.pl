:- module(mind,
          [ new_mind/1,                 % -Mind
            known/3,                    % +Mind, +Key, ?Value
            known/4,                    % +Mind, +Key, +Default, -Value
            note/3,                     % +Mind, +Key, +Value
            count/2,                    % +Mind, +Key
            tally/3,                    % +Mind, +Key, +Hit
            rate/4,                     % +Mind, +Key, +Prior, -Rate
            weight/3                    % +Mind, +Name, -Value
          ]).

/** <module> A player's working memory

A mind maps ground terms to values. It is a trie, so that runs share nothing
and one is freed when the last reference to it goes.
*/

%!  new_mind(-Mind) is det.
new_mind(Mind) :-
    trie_new(Mind).

%!  known(+Mind, +Key, ?Value) is semidet.
%!  known(+Mind, +Key, +Default, -Value) is det.
known(Mind, Key, Value) :-
    trie_lookup(Mind, Key, Value).

known(Mind, Key, Default, Value) :-
    (   trie_lookup(Mind, Key, Found)
    ->  Value = Found
    ;   Value = Default
    ).

%!  note(+Mind, +Key, +Value) is det.
%   trie_update/3 miscounts the references to the atoms in a value (SWI-Prolog 9.2.9).
note(Mind, Key, Value) :-
    ( trie_delete(Mind, Key, _) -> true ; true ),
    trie_insert(Mind, Key, Value).

%!  count(+Mind, +Key) is det.
count(Mind, Key) :-
    known(Mind, Key, 0, Count0),
    Count is Count0 + 1,
    note(Mind, Key, Count).

%!  tally(+Mind, +Key, +Hit:between(0,1)) is det.
%   Record one more trial of Key.
tally(Mind, Key, Hit) :-
    known(Mind, Key, 0-0, Hits0-Trials0),
    Hits is Hits0 + Hit,
    Trials is Trials0 + 1,
    note(Mind, Key, Hits-Trials).

%!  rate(+Mind, +Key, +Prior:float, -Rate:float) is det.
%   The share of hits among the trials of Key, where Prior counts as half a trial.
rate(Mind, Key, Prior, Rate) :-
    (   trie_lookup(Mind, Key, Hits-Trials)
    ->  Rate is (Hits + Prior / 2) / (Trials + 0.5)
    ;   Rate = Prior
    ).

%!  weight(+Mind, +Name:atom, -Value:number) is det.
%   What the packs said of Name when the run began.
weight(Mind, Name, Value) :-
    trie_lookup(Mind, weight(Name), Value).
