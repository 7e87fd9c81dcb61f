:- module(candidates,
          [ shortlist/4,                % +Setting, +Request, +Searches, -Candidates
            usable/3,                   % +Setting, +Name, -Tool
            harmless/1,                 % +Tool
            idle_word/1,                % +Stem
            weighed/3                   % +Setting, +Features, -Sum
          ]).
:- use_module(library(apply), [exclude/3, foldl/4, maplist/3]).
:- use_module(library(lists), [member/2, sum_list/2]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module('../../kernel/planning', [weight/3]).
:- use_module('../types/english', [changes/1, function_word/1]).
:- use_module(arguments, [share/3]).
:- use_module(view, [admits/2, operator_contract/3]).

/** <module> The tools that might serve one request, before their arguments are looked at */

most_candidates(8).
margin(0.3).                            % A tool this far behind the best for a request is not tried.

%!  shortlist(+Setting:dict, +Request:dict, +Searches:list(list(pair)), -Candidates:list(pair)) is det.
%   Candidates are Gain-Tool, best first. Searches has the hits for each of the request's texts.
shortlist(Setting, Request, Searches, Candidates) :-
    findall(Score-Name, candidate(Setting, Request, Searches, Name, Score), Scored),
    sort(1, @>=, Scored, Sorted),
    weight(Setting.mesh, Request.kind, Threshold),
    margin(Margin),
    most_candidates(Most),
    findall(Gain-Tool,
            ( Sorted = [Best-_|_],
              limit(Most, member(Score-Name, Sorted)),
              Score >= max(Best, Threshold) - Margin,
              Gain is Score - Threshold,
              usable(Setting, Name, Tool)
            ),
            Candidates).

%   How well a tool serves Request, going by words and meaning alone.
candidate(Setting, Request, Searches, Name, Score) :-
    distinct(Name, ( member(Hits, Searches), member(Name-_, Hits) )),
    usable(Setting, Name, Tool),
    \+ unasked_change(Request, Tool),
    maplist(similarity(Name), [Setting.whole|Searches], [Context|Similarities]),
    sum_list(Similarities, Sum),
    length(Similarities, Count),
    weight(Setting.mesh, least, Least),
    exclude(idle_word, Tool.title, Title),
    share(Title, Request.stems, Here),
    once(( max(Sum / Count, Context) >= Least ; Here =:= 1, Tool.origin \== builtin )),
    share(Title, Setting.stems, Anywhere),
    ( names_result(Request, Tool) -> Naming = 1 ; Naming is (Here + Anywhere) / 2 ),
    agreement(Request.action, Tool, Verb),
    ( Tool.origin == builtin -> Builtin = -1 ; Builtin = 0 ),
    weighed(Setting, [context-Context, naming-Naming, verb-Verb, builtin-Builtin], Rest),
    Score is Sum / Count + Rest.

%   A question changes nothing. Nor does a clause with no known verb, unless it opens with the tool's own word.
unasked_change(Request, Tool) :-
    memberchk(Tool.effect, [write, delete]),
    changes(Tool.action),
    (   Request.action == ''
    ->  once(( member(Token, Request.around), \+ function_word(Token.word) )),
        \+ share(Token.stems, Tool.title, 1)
    ;   Request.action == find,
        Request.around = [First|_],
        \+ memberchk(First.word, [i, we])          % "I need a room."
    ).

%   "The total sales" asks for a field of the result, whatever the tool is called.
names_result(Request, Tool) :-
    member(Output, Tool.outputs),
    _{path: [_], stems: Stems0} :< Output,
    exclude(idle_word, Stems0, Stems),
    Stems = [_, _|_],
    share(Stems, Request.stems, 1),
    \+ ( member(Input, Tool.inputs), get_dict(stems, Input, Stems0) ),
    !.

similarity(Name, Hits, Similarity) :-
    ( memberchk(Name-Similarity, Hits) -> true ; Similarity = 0 ).

%   Whoever asks to find a thing does not ask to buy it, nor the other way round. Finding says little more.
agreement(Action, Tool, Agreement) :-
    (   Action == Tool.action
    ->  ( Action == find -> Agreement = 0 ; Agreement = 1 )
    ;   memberchk('', [Action, Tool.action])
    ->  Agreement = 0
    ;   memberchk(Action-Tool.action, [find-calculate, create-book, book-create])
    ->  Agreement = 0
    ;   Agreement = -1
    ).

%!  idle_word(+Stem:atom) is semidet.
idle_word(Stem) :-
    ( function_word(Stem) ; memberchk(Stem, [get, list, api]) ),
    !.

%!  weighed(+Setting:dict, +Features:list(pair), -Sum:number) is det.
%   Features are Name-Amount, and the packs give a weight for each Name.
weighed(Setting, Features, Sum) :-
    foldl(add_feature(Setting.mesh), Features, 0, Sum).

add_feature(Mesh, Name-Amount, Sum0, Sum) :-
    weight(Mesh, Name, Weight),
    Sum is Sum0 + Weight * Amount.

%!  harmless(+Tool:dict) is semidet.
%   It may be added unasked: it only reads, or is taken for a write only because it does not say.
harmless(Tool) :-
    Tool.origin \== builtin,
    ( memberchk(Tool.effect, [none, read]) -> true ; Tool.action == find, Tool.effect == write ).

%!  usable(+Setting:dict, +Name:atom, -Tool:dict) is semidet.
usable(Setting, Name, Tool) :-
    operator_contract(Setting.view, Name, Tool),
    Tool.planned == true,
    admits(Setting.gate, Tool.owner).
