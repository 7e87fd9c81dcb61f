% Battery: code_names v1.0.0
% What the names in indexed source code refer to. The pack `code` builds on it.
%
% It reads the facts that invariant.code_lens writes:
%
%     code_file(File, Language, Blob, Problem)
%     code_path(Path, Folder, File)             An import of Path, looked up in Folder, means File.
%     code_def(Id, Name, Kind, File, First, Last)
%     code_scope(Id, Kind, Parent)
%     code_binding(Scope, Name, How, Data, In)  Data is read in the scope In.
%     code_use(Name, Chain, How, Scope, Owner, File, Line)
%     code_import(File, Path, Name, When, Line)
%     code_alias(Name, Other), code_base(Class, Chain), code_returns(Id, Chain), code_decorator(Id, Name)
%     code_package(Name)                        A package.json in the project has this name.
%
% A Chain is an expression, such as [a, b, '()', c] for a.b().c. Its values are def(Id), instance(Class),
% super(Class), module(File), `outside` the index, `missing` from a module that is in it, or `unknown`.

battery_export(code_names, 'code_denotes/3',
    'code_denotes(Scope, Chain, Value): each value that it may have').
battery_export(code_names, 'code_imports/4',
    'code_imports(File, Other, When, Line): When is load, lazy or types').
battery_export(code_names, 'code_overrides/2', 'code_overrides(Method, Inherited)').

:- dynamic code_file/4, code_path/3, code_def/6, code_scope/3, code_binding/5, code_use/7, code_import/5,
           code_alias/2, code_base/2, code_returns/2, code_decorator/2, code_package/1.
:- table code_ancestors/2, code_module/3, code_subclass/2.

code_denotes(Scope, Chain, Value) :-
    code_values([], Scope, Chain, Values),
    member(Value, Values).

% Seen holds the bindings that are being read, so that `x = x.next` ends.
code_values(Seen, Scope, [Name|Steps], Values) :-
    findall(Value, code_lookup(Seen, Scope, Name, Value), Values0),
    sort(Values0, Values1),
    foldl(code_stepped(Seen), Steps, Values1, Values2),
    (   Values2 == []
    ->  Values = [unknown]
    ;   memberchk(outside, Values2),
        nextto(Called, '()', [Name|Steps]),
        code_hands_on(Called)
    ->  sort([unknown|Values2], Values)
    ;   Values = Values2
    ).

% Outside functions and methods whose result is often an object of the project's own.
code_hands_on(Name) :-
    memberchk(Name, [get, pop, popleft, shift, setdefault, at, find, next, max, min, getattr, cast, copy, deepcopy,
                     replace, field, ib, attrib, 'Field', create, assign, freeze, useContext, useMemo]).

code_stepped(Seen, Step, Values0, Values) :-
    findall(Value, ( member(Value0, Values0), code_step(Seen, Value0, Step, Value) ), Values1),
    sort(Values1, Values).

code_lookup(_, _, '?', unknown) :- !.
code_lookup(_, _, '#', outside) :- !.
code_lookup(Seen, Scope, Name, Value) :-
    code_scope(Scope, Kind, Parent),
    !,
    (   Kind \== object,
        code_binds(Seen, Scope, Name)
    ->  code_bound(Seen, Scope, Name, Value)
    ;   Kind \== module
    ->  code_enclosing(Parent, Outer),
        code_lookup(Seen, Outer, Name, Value)
    ;   code_starred([], Scope, Name, Other)
    ->  code_bound(Seen, Other, Name, Value)
    ;   Value = outside
    ).

% A class's names are not in scope in its methods.
code_enclosing(Scope0, Scope) :-
    (   code_scope(Scope0, class, Parent)
    ->  code_enclosing(Parent, Scope)
    ;   Scope = Scope0
    ).

code_binds(Seen, Scope, Name) :-
    code_binding(Scope, Name, _, _, _),
    !,
    \+ ( memberchk(Scope-Name, Seen), code_scope(Scope, class, _) ).

code_starred(Visited, File, Name, Other) :-
    code_binding(File, '*', import, [Path, _], _),
    code_module(File, Path, Next),
    \+ memberchk(Next, Visited),
    (   code_binding(Next, Name, _, _, _)
    ->  Other = Next
    ;   code_starred([File|Visited], Next, Name, Other)
    ).

% A declared type stands for every value.
code_bound(Seen, Scope, Name, Value) :-
    length(Seen, Depth),
    (   Depth > 12
    ->  Value = unknown
    ;   \+ memberchk(Scope-Name, Seen),
        ( code_binding(Scope, Name, type, _, _) -> How = type ; true ),
        code_binding(Scope, Name, How, Data, In),
        code_meaning(How, Data, [Scope-Name|Seen], In, Value)
    ).

code_meaning(def, Id, _, _, Value) :-
    ( code_scope(Id, object, _) -> Value = instance(Id) ; Value = def(Id) ).
code_meaning(self, Class, _, _, instance(Class)).
code_meaning(class, Class, _, _, def(Class)).
code_meaning(super, Class, _, _, super(Class)).
code_meaning(opaque, _, _, _, unknown).
code_meaning(value, Chain, Seen, In, Value) :-
    code_values(Seen, In, Chain, Values),
    member(Value, Values).
code_meaning(type, Chain, Seen, In, Value) :-
    code_values(Seen, In, Chain, Types),
    member(Type, Types),
    (   Type = def(Class),
        code_scope(Class, class, _)
    ->  Value = instance(Class)
    ;   Type == outside
    ->  Value = outside
    ;   Value = unknown
    ).
code_meaning(import, [Path, Name], Seen, In, Value) :-
    code_file_of(In, File),
    (   Name \== '',
        code_submodule(File, Path, Name, Other)
    ->  Value = module(Other)
    ;   code_module(File, Path, Other)
    *-> ( Name == '' -> Value = module(Other) ; code_step(Seen, module(Other), Name, Value) )
    ;   code_is_own(Path)
    ->  Value = missing
    ;   Value = outside
    ).

code_is_own(Path) :-
    sub_atom(Path, 0, _, _, '/').
code_is_own(Path) :-
    code_package(Name),
    atomic_list_concat(['package:', Name, '/'], Start),
    atom_concat(Path, '/', Whole),
    sub_atom(Whole, 0, _, _, Start).

code_file_of(Scope, File) :-
    code_scope(Scope, Kind, Parent),
    !,
    ( Kind == module -> File = Scope ; code_file_of(Parent, File) ).

code_step(Seen, module(File), Step, Value) :-
    !,
    ( Step == '()' -> Name = default ; Name = Step ),
    (   code_binding(File, Name, _, _, _)
    ->  code_bound(Seen, File, Name, Value0)
    ;   code_starred([], File, Name, Other)
    ->  code_bound(Seen, Other, Name, Value0)
    ;   code_path(Path, '', File),
        code_submodule(File, Path, Name, Other)
    ->  Value0 = module(Other)
    ;   Name == default                 % CommonJS.
    ->  Value0 = module(File)
    ;   Value0 = missing
    ),
    ( Step == '()', Value0 \= module(_) -> code_step(Seen, Value0, Step, Value) ; Value = Value0 ).
code_step(_, missing, '()', unknown) :-
    !.
code_step(_, Value, _, Value) :-
    atom(Value),
    !.
code_step(_, super(Class), '()', super(Class)) :-
    !.
code_step(Seen, def(Id), '()', Value) :-
    !,
    ( code_scope(Id, class, _) -> Value = instance(Id) ; code_result(Seen, Id, Value) ).
code_step(_, instance(_), '()', unknown) :-
    !.
code_step(Seen, Holder, Name, Value) :-
    code_member(Seen, Holder, Name, Member),
    (   Member = def(Id),
        code_is_property(Id),
        Holder \= def(_)
    ->  ( Value = property(Id) ; code_result(Seen, Id, Value) )
    ;   Value = Member
    ).

code_is_property(Id) :-
    code_decorator(Id, Name),
    memberchk(Name, [property, cached_property]),
    !.

code_result(Seen, Id, Value) :-
    (   code_returns(Id, ['Self']),
        code_scope(Id, _, Class)
    ->  Value = instance(Class)
    ;   \+ memberchk(Id, Seen),
        code_returns(Id, Chain)
    *-> code_scope(Id, _, Parent),
        code_meaning(type, Chain, [Id|Seen], Parent, Value)
    ;   Value = unknown
    ).

code_member(Seen, Holder, Name, Value) :-
    Holder =.. [How, Class],
    How \== property,
    code_ancestors(Class, [_|Above]),
    ( How == super -> Line = Above ; Line = [Class|Above] ),
    (   member(Owner, Line),
        code_binding(Owner, Name, _, _, _)
    ->  code_bound(Seen, Owner, Name, Value)
    ;   memberchk(outside, Line)
    ->  Value = outside
    ;   Value = unknown
    ).

% A class and those that it inherits from, each after all that inherit from it.
code_ancestors(Class, Line) :-
    findall(Each, code_above([], Class, Each), Depthwise),
    reverse(Depthwise, Reversed0),
    list_to_set(Reversed0, Reversed),
    reverse(Reversed, Line).

code_above(_, Class, Class).
code_above(Below, Class, Above) :-
    \+ memberchk(Class, Below),
    code_base(Class, [Name|Steps]),
    once(code_scope(Class, _, Parent)),
    code_lookup([], Parent, Name, Value0),
    foldl(code_in_module, Steps, Value0, Value),
    (   Value = def(Base),
        Base \== Class
    ->  code_above([Class|Below], Base, Above)
    ;   \+ memberchk(Name, ['Generic', 'ABC', 'Protocol']),
        Above = outside
    ).

code_in_module(Step, Value0, Value) :-
    ( Value0 = module(_), Step \== '()' -> code_step([], Value0, Step, Value) ; Value = outside ).

code_subclass(Class, Subclass) :-
    code_base(Subclass, _),
    code_ancestors(Subclass, [_|Above]),
    member(Class, Above).

code_overrides(Method, Inherited) :-
    code_def(Method, Name, method, _, _, _),
    code_scope(Method, _, Class),
    code_ancestors(Class, [_|Above]),
    member(Base, Above),
    code_binding(Base, Name, def, Inherited, _).

% Python looks a path up in folders that are not packages: the nearest to the importer, if there are several.
code_module(File, Path, Other) :-
    code_file(File, Language, _, _),
    findall(Nearness-Each,
            ( code_path(Path, Folder, Each),
              code_file(Each, Theirs, _, _),
              ( Language == python -> Theirs == python ; Theirs \== python ),
              atom_concat(Folder, '__init__.py', Package),
              ( sub_atom(Path, 0, _, _, '/') -> true ; \+ code_file(Package, _, _, _) ),
              ( sub_atom(File, 0, Nearness, _, Folder) -> true ; Nearness = -1 )
            ),
            Found),
    max_member(Nearest-_, Found),
    member(Nearest-Other, Found).

code_submodule(File, Path, Name, Other) :-
    code_file(File, python, _, _),
    ( Path == '/' -> atom_concat(Path, Name, Whole) ; atomic_list_concat([Path, Name], '/', Whole) ),
    code_module(File, Whole, Other),
    \+ ( code_module(File, Path, Package),
         Package \== File,
         code_binding(Package, Name, How, Data, _),
         ( How \== import ; Data \= [_, Name] ; Data = [Own, _], code_module(Package, Own, Other) )
       ).

code_imports(File, Other, When, Line) :-
    ( var(File), nonvar(Other) -> code_imported_as(Other, Path, Name) ; true ),
    code_import(File, Path, Name, When, Line),
    ( Name \== '', code_submodule(File, Path, Name, Found) -> true ; code_module(File, Path, Found) ),
    Other = Found.

code_imported_as(File, Path, Name) :-
    code_path(Whole, _, File),
    (   Path = Whole
    ;   atomic_list_concat(Parts, '/', Whole),
        append(Folders, [Name], Parts),
        ( Folders == [''] -> Path = '/' ; atomic_list_concat(Folders, '/', Path) )
    ).
