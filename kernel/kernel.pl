:- module(kernel, []).

/** <module> The kernel: what may happen

Loading this file loads every module beside it.
*/

:- prolog_load_context(directory, Folder),
   atom_concat(Folder, '/*.pl', Pattern),
   expand_file_name(Pattern, Files),
   forall(member(File, Files), use_module(File, [])).
