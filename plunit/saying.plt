:- use_module('../pl/models/saying', [mistranslation/4, unsaid/3]).

:- begin_tests(saying).

test(unsaid, Unsaid == ['Globex', 41, '2024-04-05', 'A7']) :-
    unsaid('Acme Corp paid $1,200.50, or 15%, for three of 40k on 5 March 2024 at B7',
           [acme_corp, 'Globex', 1200.5, 0.15, 3, 40000, 41, '2024-03-05', '2024-04-05', 'B7', 'A7', @(true)], Unsaid).

written('orders over 10k', 'order(O, A), A > 10_000', "").
written('one order between 10 and 200', 'order(O, A), between(10,200,A)', "").
written('orders over 10k', 'order(O, _)', "That leaves out the number 10k.").
written('who likes Ann', 'likes(X, Ann)', "Ann is a variable there. The name is 'ann'.").
written('who likes Ann', 'likes(X, ann)', "").
written('who is rich', 'likes(X, ann), rich(X)', "Nothing was said of ann. Leave it out.").
written('who likes Ann', 'likes(X, \'Ann\')', "").

test(mistranslation, [forall(written(Text, Prolog, Wanted)), Fault == Wanted]) :-
    mistranslation(Text, Prolog, [ann], Fault).

:- end_tests(saying).
