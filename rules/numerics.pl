% In a flow, a numeric tool gets its numbers as a ref. kernel/flow_rules.pl describes the hook.

takes_ref(Call, Name) :-
    origin(Call, builtin),
    pure(Call),
    parameter(Call, data_b64),
    member(Name, [data, values, vector, vectors, a, b, x, y]).
