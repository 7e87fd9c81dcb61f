:- module(turn_relations, [grounded/2]).    % +Case, -Verdicts
:- use_module(library(apply), [exclude/3, maplist/2, maplist/3]).
:- use_module(library(assoc), [gen_assoc/3, get_assoc/3, ord_list_to_assoc/2]).
:- use_module(library(lists), [append/2, append/3, last/2, list_to_set/2, member/2, reverse/2]).
:- use_module('../../kernel/effects', [call_tool/3]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english', [function_word/1, negation/1, preposition/1, singular/2]).
:- use_module(figures, [lexed/2]).
:- use_module(mentions, [comparative/2, label_key/2, marked/3, name_token/1, passing/2, sentences/2]).
:- use_module(origins, [leaf/3]).

/** <module> Claims that one thing bears a relation to another, against a cell

The relations of a cell are its relation/3 and its predicates of two arguments. Prose makes a claim where it has
the word of such a relation, in any form, between two names; or any other verb between two that the cell has.
*/

%   The facts about what Text names: those with both ends in it first, and then some that show what relations
%   there are. A predicate that Text does not speak of is only looked up, by Names. A stated claim may also be
%   proved by a rule.
facts_query(
    "member(_Ends, [2, 1]),
     ( _Ends == 2 -> _Most = 5000 ; _Most = 200 ),
     limit(_Most,
           ( ( current_predicate(relation/3), relation(S, R, O)
             ; current_predicate(R/2), _Fact =.. [R, S, O],
               ( sub_atom(R, 0, 3, _, _Start), sub_atom(_Text, _, _, _, _Start) -> true
               ; member(_Name, _Names), member(_Name, [S, O]) ),
               clause(_Fact, true)
             ),
             atom(S), atom(R), atom(O),
             aggregate_all(count,
                           ( member(_End, [S, O]), downcase_atom(_End, _Lower),
                             split_string(_Lower, \"_ \", \"\", [_First|_]), once(sub_atom(_Text, _, _, _, _First)) ),
                           _Ends)
           ))
   ; member([_A, R, _B], _Claims), current_predicate(R/2), ( S-O = _A-_B ; S-O = _B-_A ), once(call(R, S, O))").

%!  grounded(+Case:dict, -Verdicts:list(dict)) is det.
%   A verdict on each claim that the gate's Case states or that its answer makes: the `subject`, `relation` and
%   `object`, the `verdict` (`grounded`, `unsupported`, `inverted` or `contradicted`), and any contrary `fact`.
grounded(Case, Verdicts) :-
    _{namespace: Namespace, goal: Goal, answer: Answer, claims: Stated} :< Case,
    findall([S, R, O], ( member(Claim, Stated), _{subject: S, relation: R, object: O} :< Claim ), Triples),
    append([[Goal, Answer]|Triples], Texts),
    atomic_list_concat(Texts, ' ', Joined),
    downcase_atom(Joined, Text),
    findall(Name, spelling(Answer, Name), Spellings),
    sort(Spellings, Names),
    facts_query(Query),
    call_tool('turn.query', _{namespace: Namespace, prolog: Query,
                              bindings: _{'_Text': Text, '_Names': Names, '_Claims': Triples}}, Rows),
    findall(fact(S, R, O), ( member(Row, Rows), _{'S': S, 'R': R, 'O': O} :< Row ), Facts),
    findall(claim(S, R, O, true), member([S, R, O], Triples), Given),
    made(Facts, Case, Made),
    append(Given, Made, All),
    list_to_set(All, Claims),
    findall(Key-Fact, ( member(Fact, Facts), fact_key(Fact, Key) ), Pairs0),
    sort(1, @<, Pairs0, Pairs),
    ord_list_to_assoc(Pairs, Known),
    maplist(verdict(Known), Claims, Verdicts).

%   The ways in which a cell may spell each run of up to three words.
spelling(Text, Name) :-
    split_string(Text, " \n", ".,;:!?()*\"", Words),
    append(_, Rest, Words),
    between(1, 3, Length),
    length(Run, Length),
    append(Run, _, Rest),
    member(Gap, [' ', '_']),
    atomic_list_concat(Run, Gap, Joined),
    ( atom_concat(Written, '\'s', Joined) -> true ; Written = Joined ),
    ( Name = Written ; downcase_atom(Written, Name) ).

verdict(Facts, claim(S, R, O, Truth), Verdict) :-
    (   known(Facts, S, R, O, Fact)
    ->  ( Truth == true -> Found = _{verdict: grounded} ; Found = _{verdict: contradicted, fact: Fact} )
    ;   Truth == false
    ->  Found = _{verdict: grounded}
    ;   known(Facts, O, R, S, Fact)
    ->  Found = _{verdict: inverted, fact: Fact}
    ;   member(Ends, [S-O, O-S]),
        between_them(Facts, Ends, Fact)
    ->  Found = _{verdict: unsupported, fact: Fact}
    ;   Found = _{verdict: unsupported}
    ),
    Verdict = Found.put(_{subject: S, relation: R, object: O}).

known(Facts, S0, R0, O0, _{subject: S, relation: R, object: O}) :-
    fact_key(fact(S0, R0, O0), Key),
    get_assoc(Key, Facts, fact(S, R, O)).

between_them(Facts, S0-O0, _{subject: S, relation: R, object: O}) :-
    maplist(label_key, [S0, O0], [Subject, Object]),
    gen_assoc([Subject, _, Object], Facts, fact(S, R, O)).

fact_key(fact(S, R, O), Key) :-
    maplist(label_key, [S, R, O], Key).

%   An answer that only names something claims what the question asked: "Who supplies Acme?" "Bolt."
made([], _, []).
made([Fact|Others], Case, Claims) :-
    _{goal: Goal, answer: Answer} :< Case,
    Facts = [Fact|Others],
    findall(label(Name, Key, any), ( member(fact(S, _, O), Facts), member(Name, [S, O]), label_key(Name, Key) ),
            Labels0),
    sort(Labels0, Labels),
    findall(R, member(fact(_, R, _), Facts), Relations0),
    sort(Relations0, Relations),
    maplist(skeletons(Labels, Relations), [Goal, Answer], [Asked, Said]),
    findall(Claim,
            ( member(Sentence, Said), claim(Sentence, Claim) ; reworded(Facts, Labels, Relations, Case, Claim) ),
            Own),
    (   Own == []
    ->  findall(Claim, implied(Labels, Asked, Said, Claim), Claims)
    ;   Claims = Own
    ).

%   Where the cell says that Ada manages Bob, "Ada reports to Bob" is a claim too. So is "Ada hired Cy" if the cell
%   has both, unless a result speaks of hiring.
reworded(Facts, Labels, Relations, Case, claim(S, Relation, O, true)) :-
    sentences_of(Labels, Case.answer, Sentences),
    member(Sentence, Sentences),
    linked(Sentence, S, Link, O),
    S \== O,
    skeleton(Relations, start, Link, Skeleton),
    \+ memberchk(r(_), Skeleton),
    findall(Word, member(w(Word, _), Link), Words),
    \+ ( member(Word, Words), ( negation(Word) ; compares(Word) ) ),
    exclude(says_nothing, Words, [Verb|More]),
    (   ( memberchk(fact(S, _, O), Facts) ; memberchk(fact(O, _, S), Facts) )
    ->  true
    ;   More \= [_, _|_],
        \+ reported(Case.results, Verb)
    ),
    atomic_list_concat(Words, ' ', Relation).

%   Link has the items that say how S stands to O.
linked(Sentence, S, Link, O) :-
    append(Front, [lab(Name, _, _)|After], Sentence),
    once(append(Between, [lab(Other, _, _)|Rest], After)),
    (   Between = [w(is, _)],
        append(_, [w(Noun, As), w(of, _)], Front)                       % The parent of B is A.
    ->  S-Link-O = Other-[w(Noun, As), w(of, of)]-Name
    ;   Between = [w(is, _)],
        Rest = [p(_), w(s, _), w(Noun, As)|_]                           % A is B's parent.
    ->  S-Link-O = Name-[w(Noun, As), w(of, of)]-Other
    ;   ( Between = [p(','), w(Lead, _)|Link] ; Between = [w(Lead, _)|Link] ),
        memberchk(Lead, [and, but, which, who])                         % A supplies C, and bought B.
    ->  ( memberchk(Lead, [and, but]) -> memberchk(lab(S, _, _), Front) ; S = Name ),
        O = Other
    ;   ( Between = [p(_), w(s, _)|Link] -> true ; Link = Between ),
        S-O = Name-Other
    ),
    forall(member(Item, Link), Item = w(_, _)).

says_nothing(Word) :-
    (   function_word(Word)
    ;   memberchk(Word, [based, been, currently, had, located, remain, remains, stays, still, well, were])
    ),
    !.

%   The gate holds such a word to the results' figures.
compares(Word) :-
    (   memberchk(Word, [and, or, than, versus, vs, followed, compared, while, whereas])
    ;   singular(Word, One),
        ( passing(_, Words) ; comparative(_, Words) ),
        memberchk(One, Words)
    ),
    !.

reported(Results, Verb) :-
    root(Verb, Root),
    member(Result, Results),
    leaf(Result.get(data), Path, Value),
    member(Text, [Value|Path]),
    atom(Text),
    sub_atom_icasechk(Text, _, Root),
    !.

implied(Labels, Asked, Said, Claim) :-
    member([wh|Question], Asked),
    member(Sentence, Said),
    \+ memberchk(not, Sentence),
    member(e(Name), Sentence),
    memberchk(label(Name, _, _), Labels),
    \+ memberchk(e(Name), Question),
    claim([e(Name)|Question], Claim).

%   A skeleton keeps only e(Name), r(Relation) and the small words that say which way a relation runs.
skeletons(Labels, Relations, Text, Skeletons) :-
    sentences_of(Labels, Text, Sentences),
    maplist(skeleton(Relations, start), Sentences, Skeletons).

sentences_of(Labels, Text, Sentences) :-
    lexed(Text, Tokens),
    marked(Labels, Tokens, Items),
    sentences(Items, Sentences).

skeleton(_, _, [], []).
skeleton(Relations, Previous, [Item|Items], Skeleton) :-
    (   bone(Item, Previous, Items, Relations, Bone)
    ->  Skeleton = [Bone|More]
    ;   Skeleton = More
    ),
    skeleton(Relations, Item, Items, More).

bone(lab(Name, _, _), _, _, _, e(Name)).
bone(p(','), _, _, _, and).
bone(p(;), _, _, _, stop).
bone(w(s, _), p(_), _, _, own).
bone(w(Word, _), start, _, _, wh) :-
    memberchk(Word, [who, whom, which, what]).
bone(w(Word, _), _, _, _, Bone) :-
    (   negation(Word) -> Bone = not
    ;   memberchk(Word-Bone, [by-by, from-by, of-of, is-is, are-is, was-is, were-is, and-and, but-stop, while-stop])
    ).
bone(w(Word, _), _, Rest, Relations, r(Relation)) :-
    root(Word, Root),
    member(Relation, Relations),
    name_words(Relation, Words),
    exclude(function_word, Words, [Main|_]),
    root(Main, Root),
    \+ ( last(Words, Own), preposition(Own), Own \== by, Rest = [w(Said, _)|_],     % "Works for" is not works_with.
         preposition(Said), \+ memberchk(Said, [Own, by, of]) ).
bone(Token, Previous, Rest, _, e(Written)) :-
    name_token(Token),
    Previous \= lab(_, _, _),
    \+ name_token(Previous),
    \+ ( Previous == start, Rest = [Next|_], ( Next = p(Mark), memberchk(Mark, [',', :]) ; Next = lab(_, _, _) ) ),
    arg(2, Token, Written).

root(Word, Root) :-
    member(Ending, [iers, ier, ies, ied, ying, ers, ing, er, es, ed, s, y, e, '']),
    atom_concat(Stem, Ending, Word),
    atom_length(Stem, Length),
    Length >= 3,
    !,
    Root = Stem.

claim(Skeleton, claim(S, Relation, O, Truth)) :-
    append(Front, [r(Relation)|After], Skeleton),
    reverse(Front, Before0),
    (   append(Between, [Bone|_], Before0), Bone = e(_)
    ->  true
    ;   Between = Before0
    ),
    ( memberchk(not, Between) -> Truth = false ; Truth = true ),
    exclude(==(not), Before0, Before),
    once(roles(Before, After, Skeleton, Doers, Objects)),
    member(Doer, Doers),
    member(Object, Objects),
    ( passive(Relation) -> S-O = Object-Doer ; S-O = Doer-Object ).

passive(Relation) :-
    name_words(Relation, Words),
    ( Words = [has, _|_] -> true ; append(_, [by], Words) ).

%   Before has the nearest first.
roles([own, e(Owner)|Earlier], After, _, Doers, [Owner]) :-     % B's supplier is A. A is B's supplier.
    ( After = [is|Rest], names(Rest, Doers, _) ; Earlier = [is|Rest], names(Rest, Doers, _) ).
roles(Before, [by|After], Skeleton, Doers, Objects) :-          % B is supplied by A.
    subject(Before, Skeleton, Objects),
    names(After, Doers, _).
roles(_, [of|After], _, Doers, Objects) :-                      % The supplier of B is A.
    names(After, Objects, [is|Rest]),
    names(Rest, Doers, _).
roles(Before, After0, Skeleton, Doers, Objects) :-              % A supplies B. A is a supplier of B.
    subject(Before, Skeleton, Doers),
    ( After0 = [of|After] -> true ; After = After0 ),
    names(After, Objects, _).
roles([e(Doer)|Earlier], _, _, [Doer], [Object]) :-             % B, which A supplies.
    memberchk(e(Object), Earlier).

subject(Before0, Skeleton, Names) :-
    ( Before0 = [is|Before] -> true ; Before = Before0 ),
    (   names(Before, Near, Rest)
    ->  ( Rest = [Bone|_], memberchk(Bone, [r(_), by, of]) -> Near = [Name|_], Names = [Name] ; Names = Near )
    ;   memberchk(e(Name), Skeleton),   % A supplies B and owns C.
        memberchk(e(Name), Before),
        Names = [Name]
    ).

%   A list of names, which ends before the subject of another clause.
names([e(Name)|Bones], [Name|Names], Rest) :-
    (   ( Bones = [and, and|Later] ; Bones = [and|Later] ),
        \+ ( Later = [e(_)|Next], ( Next = [r(_)|_] ; Next = [is, r(_)|_] ; Next = [not|_] ; Next = [own|_] ) ),
        names(Later, Names, Rest)
    ->  true
    ;   Names = [],
        Rest = Bones
    ).
