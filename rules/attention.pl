% How much a memory or a fact deserves a place in a goal's context. The first answer stands.

salience(Item, 2) :-
    get_dict(pinned, Item, @(true)).
salience(Item, Salience) :-
    _{relevance: Relevance, age: Days, seed_mode: Mode} :< Item,
    Fresh is 0.5 ** (Days / 30),
    (   Mode == recency
    ->  Salience is max(Relevance, 0.01 + 0.2 * Fresh)
    ;   Relevance >= 0.2
    ->  Salience is Relevance * (0.85 + 0.15 * Fresh)
    ).
