:- use_module(calls).
:- use_module('../kernel/shape').

:- begin_tests(shape).

presented(Packs, Kind, Count, Bytes, Head, Presentation) :-
    with_packs(Packs, Mesh),
    offer(Mesh, 'crm.list_deals', _{}),
    presentation(Mesh, 'crm.list_deals', Kind, Count, Bytes, Head, Presentation).

by_size(records, 100, 24_000, whole- @(true)).
by_size(records, 101, 500, shape- @(true)).
by_size(records, 2, 24_001, shape- @(true)).
by_size(value, 0, 48_000, whole- @(true)).
by_size(value, 0, 48_001, shape- @(true)).
by_size(text, 0, 20, whole- @(false)).
by_size(text, 0, 120_000, whole- @(true)).
by_size(text, 0, 120_001, shape- @(true)).

test(by_size, [forall(by_size(Kind, Count, Bytes, Expected)), Presentation == Expected]) :-
    presented([], Kind, Count, Bytes, @(none), Presentation).

test(head_forces_the_shape, Form == shape) :-
    presented([], text, 0, 1, @(true), Form-_).

test(head_forces_the_whole, Form == whole) :-
    presented([], records, 1_000_000, 1_000_000_000, @(false), Form-_).

always_headed("head(Tool, true) :- get_dict(name, Tool, 'crm.list_deals').").

test(a_pack_sets_head, Form == shape) :-
    always_headed(Pack),
    presented([Pack], records, 1, 10, @(none), Form-_).

test(the_caller_comes_before_a_pack, Form == whole) :-
    always_headed(Pack),
    presented([Pack], records, 1, 10, @(false), Form-_).

test(a_pack_moves_a_threshold, Form == whole) :-
    presented(["whole_up_to(_, records, 500, 90_000)."], records, 400, 80_000, @(none), Form-_).

test(a_withdrawn_tool_is_still_answered, Form == whole) :-
    with_packs([], Mesh),
    presentation(Mesh, 'gone.tool', text, 0, 5, @(none), Form-_).

read_as(read_text_file, [path], 100_000, source).
read_as(read_text_file, [path], 200_000, data).
read_as(getFileContents, [], 10, source).
read_as(read_multiple_files, [paths], 10, source).
read_as(view, [path], 10, source).
read_as(read, [query], 10, data).
read_as(get_file_info, [path], 10, data).
read_as(read_query, [query], 10, data).
read_as(get_lead_source, [id], 10, data).
read_as(get_files, [folder], 10, data).

test(reading, [forall(read_as(Local, Parameters, Bytes, Expected)), Reading == Expected]) :-
    with_packs([], Mesh),
    atom_concat('up.', Local, Name),
    offer(Mesh, Name, _{parameters: Parameters}),
    reading(Mesh, Name, Bytes, Reading).

:- end_tests(shape).
