:- module(cell_allowed,
          [ allowed/3,                  % ?Name, ?Arity, ?How
            fixed/2,                    % +Name, +Arity
            reserved/2,                 % ?Name, ?Arity
            known_library/1,            % +Library
            allow_list_hash/1           % -Hash
          ]).
:- use_module(library(aggregate), []).
:- use_module(library(apply), []).
:- use_module(library(assoc), []).
:- use_module(library(date), []).
:- use_module(library(dcg/basics), []).
:- use_module(library(dicts), []).
:- use_module(library(dif), []).
:- use_module(library(error), []).
:- use_module(library(heaps), []).
:- use_module(library(lists), [member/2]).
:- use_module(library(occurs), []).
:- use_module(library(ordsets), []).
:- use_module(library(pairs), []).
:- use_module(library(random), []).
:- use_module(library(rbtrees), []).
:- use_module(library(sha), [hash_atom/2, sha_hash/3]).
:- use_module(library(solution_sequences), []).
:- use_module(library(sort), []).
:- use_module(library(ugraphs), []).

/** <module> The allow-list

Everything that a cell may call beside its own predicates and the control
constructs. A goal that is not listed never runs: it names a predicate of the
cell, or nothing.
*/

listed(plain, system,
       [ true/0, fail/0, false/0, repeat/0,
         (=)/2, (\=)/2, (==)/2, (\==)/2, (@<)/2, (@>)/2, (@=<)/2, (@>=)/2, (=@=)/2, (\=@=)/2, compare/3,
         (?=)/2, unify_with_occurs_check/2, subsumes_term/2, unifiable/3,
         (is)/2, (<)/2, (>)/2, (=<)/2, (>=)/2, (=:=)/2, (=\=)/2, succ/2, plus/3, between/3, divmod/4,
         nth_integer_root_and_remainder/4,
         var/1, nonvar/1, atom/1, number/1, integer/1, float/1, rational/1, atomic/1, compound/1,
         callable/1, is_list/1, string/1, ground/1, acyclic_term/1, cyclic_term/1,
         functor/3, arg/3, (=..)/2, compound_name_arity/3, compound_name_arguments/3, copy_term/2,
         term_variables/2, numbervars/3,
         length/2, memberchk/2, msort/2, sort/2, sort/4, keysort/2,
         atom_length/2, string_length/2, char_code/2, char_type/2, code_type/2, string_code/3,
         string_chars/2, string_codes/2, string_concat/3, sub_string/5, split_string/4, string_lower/2,
         string_upper/2, text_to_string/2, sub_atom_icasechk/3,
         is_dict/1, is_dict/2, get_dict/3, put_dict/3, put_dict/4, del_dict/4, dict_pairs/3,
         dict_create/3, (:<)/2, (>:<)/2,
         get_time/1, stamp_date_time/3, date_time_stamp/2,
         findall/3, findall/4, findnsols/4, bagof/3, setof/3, forall/2
       ]).
listed(plain, lists,
       [ append/2, append/3, prefix/2, member/2, select/3, selectchk/3, select/4, selectchk/4, nextto/3,
         delete/3, nth0/3, nth1/3, nth0/4, nth1/4, last/2, same_length/2, reverse/2, permutation/2,
         flatten/2, clumped/2, subseq/3, max_member/2, min_member/2, max_member/3, min_member/3, sum_list/2,
         max_list/2, min_list/2, numlist/3, is_set/1, list_to_set/2, intersection/3, union/3, subset/2,
         subtract/3, proper_length/2
       ]).
listed(plain, apply,
       [ maplist/2, maplist/3, maplist/4, maplist/5, include/3, exclude/3, partition/4, partition/5,
         convlist/3, foldl/4, foldl/5, foldl/6, scanl/4
       ]).
listed(plain, aggregate, [aggregate/3, aggregate/4, aggregate_all/3, aggregate_all/4, foreach/2]).
listed(plain, solution_sequences,
       [distinct/1, distinct/2, limit/2, offset/2, order_by/2, group_by/4, call_nth/2]).
listed(plain, occurs, [sub_term/2, sub_var/2, contains_term/2]).
listed(plain, dicts, [dict_keys/2]).
listed(plain, sort, [predsort/3]).
listed(plain, pairs,
       [ pairs_keys_values/3, pairs_keys/2, pairs_values/2, group_pairs_by_key/2, transpose_pairs/2,
         map_list_to_pairs/3
       ]).
listed(plain, ordsets,
       [ list_to_ord_set/2, ord_add_element/3, ord_del_element/3, ord_memberchk/2, ord_subset/2,
         ord_subtract/3, ord_union/2, ord_union/3, ord_intersection/3, ord_intersect/2, ord_disjoint/2,
         ord_symdiff/3, ord_empty/1, ord_seteq/2, ord_selectchk/3, is_ordset/1
       ]).
listed(plain, assoc,
       [ empty_assoc/1, get_assoc/3, put_assoc/4, del_assoc/4, gen_assoc/3, list_to_assoc/2, assoc_to_list/2,
         assoc_to_keys/2, assoc_to_values/2, max_assoc/3, min_assoc/3, del_min_assoc/4,
         del_max_assoc/4
       ]).
listed(plain, heaps,
       [empty_heap/1, add_to_heap/4, get_from_heap/4, list_to_heap/2, heap_to_list/2, heap_size/2]).
listed(plain, rbtrees,
       [ rb_new/1, rb_empty/1, rb_lookup/3, rb_insert/4, rb_insert_new/4, rb_update/4, rb_delete/3, rb_in/3,
         rb_keys/2, rb_visit/2, rb_size/2, list_to_rbtree/2
       ]).
listed(plain, ugraphs, [vertices_edges_to_ugraph/3, neighbours/3, top_sort/2, transitive_closure/2]).
listed(plain, random, [random/1, random_between/3, random_member/2, random_permutation/2]).
listed(plain, date, [date_time_value/3, day_of_the_week/2, parse_time/2, parse_time/3]).
listed(plain, error,
       [must_be/2, is_of_type/2, type_error/2, domain_error/2, existence_error/2, instantiation_error/1]).
listed(plain, dif, [dif/2]).
listed(plain, dcg_basics,
       [ blank/2, blanks/2, white/2, whites/2, nonblanks/3, digit/3, digits/3, string/3, string_without/4,
         eos/2, remainder/3, integer/3, number/3, float/3, xinteger/3, nonblank/3, alpha_to_lower/3,
         blanks_to_nl/2, eol/2
       ]).
listed(text, system,
       [ atom_chars/2, atom_codes/2, atom_string/2, atom_concat/3, sub_atom/5, upcase_atom/2, downcase_atom/2
       ]).
listed(guarded, cell_guards,
       [ throw/1, clause/2, current_predicate/1, predicate_property/2, phrase/2, phrase/3, call_tool/3,
         format/3, atomic_list_concat/2, atomic_list_concat/3, normalize_space/2, term_to_atom/2,
         term_string/2, atom_to_term/3, atom_number/2, number_codes/2, number_chars/2, number_string/2,
         format_time/3, assertion/1, sumlist/2, get_dict_ex/3
       ]).
listed(guarded, cell_graph, [neighbors/2, neighbors/3, reachable/2, reachable/3, path/3, path/4]).

how(guarded, Module, _, guarded(Module)).
how(text, Module, _, text(Module)).
how(plain, Module, Head, How) :-
    (   predicate_property(Module:Head, meta_predicate(Declared))
    ->  Declared =.. [_|Modes],
        How = meta(Module, Modes)
    ;   How = plain(Module)
    ).

term_expansion(allow_list, Clauses) :-
    findall(allowed(Name, Arity, How),
            ( listed(Kind, Module, Indicators),
              member(Name/Arity, Indicators),
              functor(Head, Name, Arity),
              how(Kind, Module, Head, How)
            ),
            Clauses).
term_expansion(allow_list_hash, allow_list_hash(Hash)) :-
    findall(allowed(Name, Arity, How), allowed(Name, Arity, How), Entries),
    format(string(Text), "~k", [Entries]),
    sha_hash(Text, Bytes, [algorithm(sha256)]),
    hash_atom(Bytes, Hash).
term_expansion(reserved_list, Clauses) :-
    findall(reserved(Name, Arity),
            ( current_predicate(system:Name/Arity) ; '$in_library'(Name, Arity, _) ),
            Clauses).

%!  allowed(?Name:atom, ?Arity:integer, ?How) is nondet.
%   How a call is made:
%
%     - plain(Module): as it is.
%     - meta(Module, Modes): with the goals among its arguments judged.
%     - text(Module): through cell_guards:making_text/1, since atoms live outside the stacks.
%     - guarded(Module): by Module's `guarded(Goal, Cell)`, in its place.
allow_list.

%!  reserved(?Name:atom, ?Arity:integer) is nondet.
%   Prolog or its libraries define this predicate. Unless the cell does too, a caller meant theirs.
reserved_list.

%!  fixed(+Name:atom, +Arity:integer) is semidet.
%   No cell defines this predicate. Any other is the cell's own once the cell has a clause for it.
fixed(call_tool, 3) :-
    !.
fixed(Name, Arity) :-
    allowed(Name, Arity, _),
    current_predicate(system:Name/Arity),
    functor(Head, Name, Arity),
    predicate_property(system:Head, iso),
    !.

%!  known_library(+Library) is semidet.
%   What a cell may use of library(Library) is there without loading it.
known_library(Library) :-
    ground(Library),
    (   listed(plain, Library, _)
    ;   memberchk(Library, [dcg/basics, strings, tabling, yall])
    ),
    !.

%!  allow_list_hash(-Hash:atom) is det.
%   The SHA-256 of the list, for the certificates of what it admitted.
allow_list_hash.
