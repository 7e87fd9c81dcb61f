:- module(cell_limits,
          [ limit/2,                    % ?Name, ?Value
            exceed/1,                   % +Name
            within/2,                   % +Name, +Amount
            refuse/2,                   % +Goal, +Reason
            stop/1,                     % +Why
            final/1,                    % +Ball
            must_be_small/1             % @Term
          ]).

/** <module> The bounds of a proof, and the ways in which it is ended

Whatever ends a proof from outside is thrown as `'$stop'(Why)`, which a rule
can neither catch nor throw.
*/

:- set_prolog_flag(optimise, true).

%!  limit(?Name:atom, ?Value:integer) is nondet.
limit(stack_bytes,      268_435_456).
limit(table_bytes,      268_435_456).
limit(integer_bytes,    65_536).
limit(term_depth,       2_000).         % Of a term that is stored or written. A list's length is not depth.
limit(json_depth,       200).
limit(term_size,        8_000_000).     % Nodes and characters of a term that is stored or made into text.
limit(text_characters,  128_000_000).   % In all the atoms that one proof makes.
limit(number_digits,    100_000).
limit(format_width,     10_000).
limit(proof_levels,     40).
limit(reply_characters, 100_000_000).

%!  stop(+Why) is det.
stop(Why) :-
    throw('$stop'(Why)).

%!  exceed(+Name:atom) is det.
exceed(Name) :-
    stop(exceeded(Name)).

%!  within(+Name:atom, +Amount:integer) is det.
within(Name, Amount) :-
    limit(Name, Most),
    (   Amount > Most
    ->  exceed(Name)
    ;   true
    ).

%!  refuse(+Goal, +Reason:atom) is det.
refuse(Goal, Reason) :-
    stop(refused(Goal, Reason, null)).

%!  final(+Ball) is semidet.
%   True when Ball must end the proof, whatever its rules try to catch.
final(Ball) :-
    final_(Pattern),
    subsumes_term(Pattern, Ball),
    !.

final_('$stop'(_)).
final_('$aborted').
final_(unwind(_)).
final_(error(resource_error(_), _)).

%!  must_be_small(@Term) is det.
%   Term, written out in full, is within the limits. Shared subterms count each time, so a cyclic term is not.
must_be_small(Term) :-
    limit(term_depth, Depth),
    limit(term_size, Size),
    spend(Term, Depth, Size, _).

spend(Term, Depth, Size0, Size) :-
    (   Size0 < 0
    ->  exceed(term_size)
    ;   compound(Term)
    ->  spend_compound(Term, Depth, Size0, Size)
    ;   ( atom(Term) ; string(Term) ; rational(Term) )
    ->  atom_length(Term, Length),
        Size is Size0 - Length - 1,
        (   Size < 0
        ->  exceed(term_size)
        ;   true
        )
    ;   Size is Size0 - 1
    ).

spend_compound([Head|Tail], Depth, Size0, Size) :-
    !,
    spend_arguments([Head], Depth, Size0, Size1),
    spend(Tail, Depth, Size1, Size).
spend_compound(Term, Depth, Size0, Size) :-
    compound_name_arguments(Term, Name, Arguments),
    spend_arguments([Name|Arguments], Depth, Size0, Size).

spend_arguments([], _, Size, Size).
spend_arguments([Term|Terms], Depth, Size0, Size) :-
    (   Depth > 0
    ->  Inner is Depth - 1,
        spend(Term, Inner, Size0, Size1),
        spend_arguments(Terms, Depth, Size1, Size)
    ;   exceed(term_depth)
    ).
