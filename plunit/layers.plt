:- begin_tests(layers).

% Every test file has been loaded by now, and with them all of kernel/ and pl/.
test(the_kernel_loads_nothing_above_it, Wrong == []) :-
    module_property(kernel, file(Kernel)),
    file_directory_name(Kernel, Folder),
    file_directory_name(Folder, Top),
    atom_concat(Top, '/pl/', Above),
    findall(User-File,
            ( source_file(File),
              sub_atom(File, 0, _, _, Above),
              source_file_property(File, load_context(_, User:_, _)),
              sub_atom(User, 0, _, _, Folder)
            ),
            Wrong).

:- end_tests(layers).
