% Which results are sent whole. kernel/shape.pl describes the hooks; a pack of your own comes before this one.

% These tools are how a caller asks for part of a ref, so their answer is never a shape.
head(Tool, false) :-
    get_dict(name, Tool, Name),
    memberchk(Name, ['prism.paginate', 'text.lines', 'text.search']).

whole_up_to(_, records, 100, 24_000).
whole_up_to(_, value, 0, 48_000).
whole_up_to(_, text, 0, 120_000).

ref_from(_, records, 0).
ref_from(Tool, _, 0) :-
    get_dict(origin, Tool, builtin).
ref_from(Tool, text, 0) :-
    reads_files(Tool).
ref_from(_, value, 0).
ref_from(_, text, 1_000).

% read_text_file, get_file_contents, and a `read`, `view` or `get_source` that takes a path.
reads_files(Tool) :-
    get_dict(words, Tool, Words),
    get_dict(parameters, Tool, Parameters),
    reads_files(Words, Parameters).

reads_files(Words, _) :-
    memberchk(file, Words),
    among([read, get, view, open, show, cat, fetch, load, download], Words),
    \+ among([info, metadata, list, search, tree, stats], Words).
reads_files([read|Words], _) :-
    memberchk(files, Words).
reads_files([Verb|Nouns], Parameters) :-
    memberchk(Verb, [read, view, open, cat, get]),
    memberchk(Nouns, [[], [text], [source], [source, code], [blob], [contents]]),
    among([path, file, file_path, filePath, filepath, filename], Parameters).

among(Wanted, Words) :-
    member(Word, Words),
    memberchk(Word, Wanted),
    !.
