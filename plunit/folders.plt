:- use_module('../kernel/folders').

:- begin_tests(folders).

test(a_token_reads_what_is_under_an_opened_folder, Accesses == [read, read, none, none]) :-
    findall(Access,
            ( member(Folder, [[/, src], [/, src, app], [/, src2], [/]]),
              folder_access(@(false), [[/, data], [/, src]], Folder, Access)
            ),
            Accesses).

test(the_operator_reads_any, Access == read) :-
    folder_access(@(true), [], [/, etc], Access).

:- end_tests(folders).
