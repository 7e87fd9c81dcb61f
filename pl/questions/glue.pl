:- module(question_glue,
          [ glue/2,                     % +Word, -Class
            tying_verb/1,               % +Word
            number_word/2               % ?Word, ?Number
          ]).
:- use_module(library(lists), [member/2, nth0/3]).

/** <module> The words that hold a question together and add nothing to what it asks

Any other word must name something in the tables or take part in a phrase of the grammar.
*/

%!  glue(+Word:atom, -Class:atom) is semidet.
%   The Class is one of:
%     - `plain`: an article, preposition, auxiliary or mark.
%     - `asking`: it asks, or stands for rows in general. A table may use it as a name.
%     - `state`: a verb that ties a thing to a value, as in "based in Oslo".
%     - `making`: the same, but with a time it tells of an event that some column must date.
%     - `relation`: a verb that ties the rows of two tables, as in "customers who placed orders".
glue(Word, Class) :-
    class(Class, Words),
    memberchk(Word, Words),
    !.

%!  tying_verb(+Word:atom) is semidet.
tying_verb(Word) :-
    glue(Word, Class),
    \+ memberchk(Class, [plain, asking]).

class(plain,
      [ a, an, the, all, every, any, some, of, in, on, at, for, from, to, into, with, by, as, among, amongst, across, within,
        and, or, but, both, either, also, too, as, well, along, then, that, which, who, whom, whose, what, where,
        when, is, are, was, were, be, been, being, do, does, did, has, have, had, having, there, it, its, they,
        them, their, his, her, he, she, those, these, this, one, ones, we, our, us, i, me, my, you, please, can,
        could, would, s, ve, re, d, ever, such, now, only, just, instead, about, how, same, again, ok, okay, so,
        ',', '.', ?, !, ;, :, '(', ')', '\'', '’', -, '\n' ]).
class(asking,
      [ show, list, find, give, get, tell, return, display, compute, calculate, report, provide, retrieve, fetch,
        see, know, want, like, need, let, identify, select, print, pull, output, include, including, filter, keep,
        restrict, limit, make, exist, exists, listed, recorded, stored, corresponding, respective, respectively,
        together, altogether, overall, combined, information, info, details, data, database, table, dataset, records,
        record, rows, row, entries, results, result, value, values, possible, whole, entire, got ]).
class(state,
      [ live, lives, lived, living, located, based, situated, belong, belongs, belonging, belonged, come, comes, came,
        coming, work, works, working, worked, use, uses, used, using, speak, speaks, spoken, speaking, correspond,
        corresponds, associated, affiliated, related, linked, contain, contains, containing, cover, covers, covered,
        go, goes, going, went, fly, flies, flying, flew, flown, operate, operates, operated, operating, offer,
        offers, offered, provided, provides, share, shares, shared, assigned, handled, considered, classified,
        marked, depart, departs, departed, departing, leave, leaves, leaving, left, arrive, arrives, arrived,
        arriving, land, lands, landed, landing, originate, originating, out, play, plays, played, playing, appear,
        appears, happened, occurred, dated, placed, involve, involves, involved, involving, found, given, shows, showed,
        shown, showing, run, runs ]).
class(making,
      [ made, makes, create, produce, produces, produced, built, created, manufactured, designed, released, issued, held,
        founded, opened, generate, generated, generates ]).
class(relation,
      [ buy, buys, bought, purchase, purchased, sell, sells, sold, place, ordered, own, owns, owned, owning, visit,
        visits, visited, attend, attends, attended, take, takes, took, taken, teach, teaches, taught, write, wrote,
        written, receive, receives, received, hire, hired, employ, employs, employed, manage, manages, managed,
        enrolled, registered, participated, performed, submitted, hold, holds, serve, serves, served, spent, done,
        borrow, borrowed, rent, rented, saw, treated ]).

%!  number_word(?Word:atom, ?Number:integer) is nondet.
number_word(Word, Number) :-
    nth0(Number, [ zero, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen,
                   fourteen, fifteen ], Word).
number_word(Word, Number) :-
    member(Word-Number, [twenty-20, thirty-30, forty-40, fifty-50, hundred-100]).
