:- use_module(library(plunit)).
:- use_module('../kernel/kernel').

% Load every test file beside this one.
:- prolog_load_context(directory, Folder),
   directory_file_path(Folder, '*.plt', Pattern),
   expand_file_name(Pattern, Files),
   load_files(Files, []).
