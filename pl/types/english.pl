:- module(english,
          [ verb/1,                     % +Word
            action/2,                   % +Verb, -Action
            changes/1,                  % +Action
            qualifier/1,                % +Word
            negation/1,                 % +Word
            also_noun/1,                % +Verb
            suggests/2,                 % +Stem, -Stems
            lookup_verb/1,              % +Word
            preposition/1,              % +Word
            determiner/1,               % +Word
            pronoun/1,                  % +Word
            opener/1,                   % +Word
            question/1,                 % +Word
            filler/1,                   % +Word
            function_word/1,            % +Word
            singular/2                  % +Word, -Singular
          ]).

/** <module> The English of requests and of tools' names. Every word is in lower case. */

%!  verb(+Word:atom) is semidet.
%   A verb with which a request or a tool's name may begin.
verb(Word) :-
    lookup_verb(Word),
    !.
verb(Word) :-
    memberchk(Word, [ add, analyse, analyze, append, apply, approve, archive, assign, attach, book, build, buy,
                      calculate, call, cancel, check, close, compare, compute, convert, copy, count, create,
                      decrypt, delete, describe, determine, display, download, draft, edit, email, encrypt,
                      estimate, execute, explain, export, extract, filter, format, forward, gather, generate,
                      give, group, identify, import, insert, invite, make, mark, merge, move, notify, obtain,
                      open, order, pay, play, post, print, provide, publish, purchase, put, recommend, record,
                      refund, remind, remove, rename, rent, reply, reserve, run, save, schedule, see, send, set,
                      share, sort, start, stop, store, submit, suggest, summarise, summarize, tell, track,
                      transfer, translate, update, upload, use, validate, verify, view, watch, write ]).

%!  action(+Verb:atom, -Action:atom) is det.
%   Verbs that mean much the same have one Action. That of a question, or of any verb of looking, is `find`.
action(Verb, Action) :-
    (   ( lookup_verb(Verb) ; question(Verb) )
    ->  Action = find
    ;   synonyms([Action|Others]),
        memberchk(Verb, Others)
    ->  true
    ;   Action = Verb
    ).

synonyms([find, describe, display, gather, give, identify, obtain, provide, recommend, see, suggest, tell,
          view]).
synonyms([book, buy, order, purchase, rent, reserve]).
synonyms([create, add, build, draft, generate, insert, make, schedule]).
synonyms([calculate, analyse, analyze, compute, determine, estimate]).
synonyms([send, email, forward, notify, share]).
synonyms([update, edit, rename, set]).
synonyms([delete, remove]).
synonyms([run, execute]).
synonyms([play, watch]).

%!  changes(+Action:atom) is semidet.
%   Nobody wants it done unasked.
changes(Action) :-
    memberchk(Action, [ append, approve, archive, assign, book, cancel, close, copy, create, delete, invite, merge,
                        move, pay, post, publish, refund, save, send, submit, transfer, update, upload, write ]).

%!  qualifier(+Word:atom) is semidet.
%   It computes, ranks, narrows or repeats, so the answer is another without it.
qualifier(Word) :-
    (   negation(Word)
    ;   memberchk(Word, [ above, ago, ascending, average, below, best, biggest, bottom, cheapest, count, descending,
                          distinct, each, earliest, fewer, fewest, filter, group, highest, if, largest, last, latest,
                          least, less, lowest, many, max, maximum, mean, median, min, minimum, most, newest, oldest,
                          only, over, since, smallest, sort, sorted, sum, than, today, tomorrow, top, total, under,
                          unique, unless, whose, worst, yesterday, <, >, = ])
    ),
    !.

%!  negation(+Word:atom) is semidet.
%   `t` is the end of "isn't".
negation(Word) :-
    memberchk(Word, [no, not, non, never, without, except, excluding, t]).

%!  also_noun(+Verb:atom) is semidet.
also_noun(Verb) :-
    memberchk(Verb, [ book, count, draft, email, format, group, order, post, purchase, record, rent, sort,
                      start, stop, store, track, transfer, view ]).

%!  suggests(+Stem:atom, -Stems:list(atom)) is semidet.
%   A value beside Stem probably belongs to an argument with one of Stems in its name.
suggests(from, [origin, sourc, start, departur, pickup, sender]).
suggests(to, [destin, target, end, recipi, until]).
suggests(between, [origin, start, from]).
suggests(in, [citi, locat, place, area, countri, region, destin, where, languag]).
suggests(near, [citi, locat, place, area]).
suggests(by, [author, artist, owner]).
suggests('%', [percent, percentag, rate]).
suggests($, [amount, price, cost, total]).
suggests(#, [id, number]).
suggests(call, [name, titl]).
suggests(top, [limit, count]).

%!  lookup_verb(+Word:atom) is semidet.
lookup_verb(Word) :-
    memberchk(Word, [ browse, fetch, fetches, find, finds, get, gets, list, lists, locate, look, lookup, read,
                      retrieve, retrieves, search, searches, show ]).

%!  preposition(+Word:atom) is semidet.
preposition(Word) :-
    memberchk(Word, [ about, after, as, at, before, between, by, during, for, from, in, into, near, of, on, per,
                      through, to, until, using, via, with ]).

%!  determiner(+Word:atom) is semidet.
%   It marks a noun as already known.
determiner(Word) :-
    memberchk(Word, [the, that, this, these, those, its, their, his, her]).

%!  pronoun(+Word:atom) is semidet.
%   It points back, with a noun or without.
pronoun(Word) :-
    memberchk(Word, [ it, them, him, its, their, his, her, this, that, these, those, result, results, resulting,
                      output, one ]).

%!  opener(+Word:atom) is semidet.
%   It may come before the verb of a request.
opener(Word) :-
    memberchk(Word, [ additionally, after, afterwards, also, and, but, can, could, d, finally, first, help, i,
                      kindly, lastly, later, let, like, ll, me, need, next, now, please, s, second, so, that,
                      then, to, us, want, we, will, wish, would, you ]).

%!  question(+Word:atom) is semidet.
question(Word) :-
    memberchk(Word, [what, how, who, when, where, which, why]).

%!  filler(+Word:atom) is semidet.
%   It says nothing of what a tool or a field is about.
filler(Word) :-
    memberchk(Word, [ all, api, com, data, detail, details, info, information, item, items, object, record,
                      records, response, result, results, rows, tool, v, value, values ]).

%!  function_word(+Word:atom) is semidet.
function_word(Word) :-
    (   preposition(Word) ; determiner(Word) ; pronoun(Word) ; opener(Word) ; question(Word)
    ;   memberchk(Word, [a, all, an, any, are, be, do, does, has, have, is, my, or, our, some, was, your])
    ),
    !.

%!  singular(+Word:atom, -Singular:atom) is det.
singular(Word, Singular) :-
    ending(Plural, Ending),
    atom_concat(Stem, Plural, Word),
    atom_length(Stem, Length),
    Length > 1,
    !,
    atom_concat(Stem, Ending, Singular).
singular(Word, Word).

ending(vies, vie).
ending(ies, y).
ending(sses, ss).
ending(xes, x).
ending(ches, ch).
ending(shes, sh).
ending(ss, ss).
ending(us, us).
ending(is, is).
ending(s, '').
