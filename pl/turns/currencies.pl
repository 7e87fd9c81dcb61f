:- module(turn_currencies, [miscoined/4]).      % +Use, +Fact, +Case, -Fault
:- use_module(library(lists), [member/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english', [singular/2]).
:- use_module(origins, [binding/3, leaf/3]).

/** <module> A figure keeps the currency that its result gives it */

%   ISO 4217 codes, each with the signs and names that can stand for it.
currency(usd, ['$', dollar]).
currency(cad, ['$', dollar]).
currency(aud, ['$', dollar]).
currency(nzd, ['$', dollar]).
currency(sgd, ['$', dollar]).
currency(hkd, ['$', dollar]).
currency(mxn, ['$', peso]).
currency(brl, ['$', reais]).
currency(eur, ['€', euro]).
currency(gbp, ['£', pound, sterling]).
currency(jpy, ['¥', yen]).
currency(cny, ['¥', yuan]).
currency(inr, ['₹', rupee]).
currency(chf, [franc]).
currency(sek, [krona, kronor]).
currency(nok, [krone, kroner]).
currency(dkk, [krone, kroner]).
currency(pln, [zloty]).

%!  miscoined(+Use:dict, +Fact:dict, +Case:dict, -Fault:string) is semidet.
%   Use puts the figure of Fact in a currency other than the one that is named nearest to it in the results of Case.
miscoined(Use, Fact, Case, Fault) :-
    findall(Code, ( marking(Use, Text), names(Text, Code) ), Said),
    Said \== [],
    member(Reach, [cell, row, source]),
    findall(Code, ( near(Reach, Fact, Case.results, Text), names(Text, Code) ), Known),
    Known \== [],
    !,
    \+ ( member(Code, Said), memberchk(Code, Known) ),
    format(string(Fault), "The results give ~w in another currency. Keep theirs.", [Use.text]).

marking(Use, Text) :-
    (   get_dict(text, Use, Text)
    ;   ( Use.before = [Item|_] ; Use.after = [Item|_] ),
        ( Item = w(_, Text) ; Item = lab(_, _, Text) ; Item = p(Text) )
    ).

near(cell, Fact, Results, Text) :-
    member(Result, Results),
    Result.id == Fact.step,
    leaf(Result.get(data), Path, Text),
    atom(Text),
    binding(Fact.step, Path, Fact.binding).
near(cell, Fact, _, Word) :-
    member(Word, Fact.words).
near(row, Fact, _, Word) :-
    ( member(_-Key, Fact.labels) ; member(scope(_-Key, is, _), Fact.scope) ),
    Key = [Word],
    currency(Word, _).
near(source, Fact, Results, Word) :-
    member(Own, Results),
    Own.id == Fact.step,
    member(Result, Results),
    memberchk(Result.id, Own.lineage),
    member(Column, Result.get(columns, [])),
    member(Value, Column.get(values, [])),
    atom(Value),
    downcase_atom(Value, Word),
    currency(Word, _).

names(Text, Code) :-
    name_words(Text, Words),
    currency(Code, Marks),
    once(( member(Word, Words), singular(Word, One), ( Word == Code ; memberchk(One, Marks) )
         ; member(Sign, Marks), atom_length(Sign, 1), sub_atom(Text, _, 1, _, Sign)
         )).
