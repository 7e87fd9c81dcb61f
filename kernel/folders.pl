:- module(folders, [folder_access/4]).  % +Operator, +Opened, +Folder, -Access
:- use_module(library(lists), [member/2, prefix/2]).

/** <module> Which of the server's folders a caller may have indexed

A folder is the list of its path's parts, with links resolved, so `/src` is no start of `/src2`.
*/

%!  folder_access(+Operator, +Opened:list(list(atom)), +Folder:list(atom), -Access:oneof([read,none])) is det.
%   The operator reads any folder. A token reads those that the operator has Opened, and all below them.
folder_access(Operator, Opened, Folder, Access) :-
    (   (   Operator == @(true)
        ;   member(Root, Opened),
            prefix(Root, Folder)
        )
    ->  Access = read
    ;   Access = none
    ).
