:- module(shape,
          [ reading/4,                  % +Mesh, +Name, +Bytes, -Reading
            presentation/7              % +Mesh, +Name, +Kind, +Count, +Bytes, +Head, -Presentation
          ]).
:- use_module(catalog, [catalog_tool/3]).
:- use_module(packs, [first_says/2]).

/** <module> Whether a result is sent whole, or as its shape and a ref

A result's Kind is `records`, `value` (any other JSON) or `text`. Packs decide
through these hooks, in which Tool is the catalog's dict:

  - head(+Tool, -Boolean): always (`true`) or never (`false`) send the shape
  - whole_up_to(+Tool, +Kind, -Count, -Bytes): the most records and bytes that are sent whole
  - reads_files(+Tool): its text is a file, which is not to be reformatted
  - ref_from(+Tool, +Kind, -Bytes): from this size on, a result that is sent whole gets a ref too
*/

:- multifile packs:hook/1.
packs:hook(head/2).
packs:hook(whole_up_to/4).
packs:hook(reads_files/1).
packs:hook(ref_from/3).

%!  reading(+Mesh:atom, +Name:atom, +Bytes:integer, -Reading:atom) is det.
%   Reading is `source` if that much text from the tool is a file to be kept as text, and otherwise `data`.
reading(Mesh, Name, Bytes, Reading) :-
    (   catalog_tool(Mesh, Name, Tool),
        first_says(Mesh, reads_files(Tool)),
        fits(Mesh, Tool, text, 0, Bytes)
    ->  Reading = source
    ;   Reading = data
    ).

%!  presentation(+Mesh:atom, +Name:atom, +Kind:atom, +Count:integer, +Bytes:integer, +Head,
%!               -Presentation:pair) is det.
%   Presentation is Form-Ref: Form is `whole` or `shape`, and Ref says whether the result is held.
%   Head, the caller's wish, is `@(true)`, `@(false)` or `@(none)`, and comes before any pack's.
presentation(Mesh, Name, Kind, Count, Bytes, Head, Form-Ref) :-
    tool(Mesh, Name, Tool),
    (   sent_whole(Head, Mesh, Tool, Kind, Count, Bytes)
    ->  Form = whole,
        (   first_says(Mesh, ref_from(Tool, Kind, Least)),
            Bytes >= Least
        ->  Ref = @(true)
        ;   Ref = @(false)
        )
    ;   Form = shape,
        Ref = @(true)
    ).

%   An upstream may withdraw a tool while a call to it runs.
tool(Mesh, Name, Tool) :-
    (   catalog_tool(Mesh, Name, Known)
    ->  Tool = Known
    ;   Tool = _{name: Name}
    ).

sent_whole(@(false), _, _, _, _, _).
sent_whole(@(none), Mesh, Tool, Kind, Count, Bytes) :-
    (   first_says(Mesh, head(Tool, Headed))
    ->  Headed == false
    ;   fits(Mesh, Tool, Kind, Count, Bytes)
    ).

fits(Mesh, Tool, Kind, Count, Bytes) :-
    first_says(Mesh, whole_up_to(Tool, Kind, MostCount, MostBytes)),
    Count =< MostCount,
    Bytes =< MostBytes.
