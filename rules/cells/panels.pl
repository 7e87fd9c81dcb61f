% The rules of the namespace `_panels`, over these facts:
%   panel(Id, Kind, Namespace)
%   panel_prop(Id, Key, Value)          `parent` names the panel that holds it
%   panel_source(Id, Namespace, Goal)   Goal is text, and its variables are the columns
%   panel_data(Id, Rows)                if there is no source, or it fails
%   field_input(Id, Name)               the field's value binds the variable Name, and $input.Name
%   field_trigger(Id, Tool, Args)       what a button calls

:- dynamic panel/3, panel_prop/3, panel_source/3, panel_data/2, field_input/2, field_trigger/3.
:- table panel_within/2.

panel_within(Id, Parent) :-
    panel_prop(Id, parent, Parent).
panel_within(Id, Outer) :-
    panel_within(Id, Parent),
    panel_prop(Parent, parent, Outer).

top_panel(Id, Panel) :-
    panel(Id, _, _),
    \+ panel_prop(Id, parent, _),
    panel_view(Id, Panel).

% Top itself, and all that it holds, in the order of their facts.
panel_part(Top, Panel) :-
    panel(Id, _, _),
    ( Id == Top -> true ; panel_within(Id, Outer), Outer == Top ),
    panel_view(Id, Panel).

panel_view(Id, Panel) :-
    panel(Id, Kind, Namespace),
    findall(Key-Value, panel_prop(Id, Key, Value), Pairs),
    dict_pairs(Props, _, Pairs),
    findall(Key-Value, panel_aspect(Id, Key, Value), Aspects),
    dict_pairs(Panel, _, [id-Id, kind-Kind, namespace-Namespace, props-Props|Aspects]).

panel_aspect(Id, source, _{namespace: Namespace, prolog: Goal, variables: Names}) :-
    panel_source(Id, Namespace, Goal),
    catch(atom_to_term(Goal, _, Bindings), error(_, _), Bindings = []),     % Proving it names the fault.
    findall(Name, member(Name=_, Bindings), Names).
panel_aspect(Id, rows, Rows) :- panel_data(Id, Rows).
panel_aspect(Id, input, Name) :- field_input(Id, Name).
panel_aspect(Id, trigger, _{tool: Tool, args: Args}) :- field_trigger(Id, Tool, Args).

flux(panel_needs_names, Id) :-
    panel(Id, Kind, Namespace),
    \+ maplist(atom, [Id, Kind, Namespace]).
flux(panel_defined_twice, Id) :-
    findall(Each, panel(Each, _, _), Ids),
    panel_repeat(Ids, Id).
flux(said_twice_of_panel, Said) :-
    findall([Id, Key], ( panel_prop(Id, Key, _) ; panel_aspect(Id, Key, _) ), All),
    panel_repeat(All, Said).
flux(no_such_panel, Id) :-
    ( panel_prop(Id, _, _) ; panel_aspect(Id, _, _) ; panel_prop(_, parent, Id) ),
    \+ ( atom(Id), panel(Id, _, _) ).
flux(panel_within_itself, Id) :-
    panel_within(Id, Id).
flux(prop_needs_a_name, Id) :-
    panel_prop(Id, Key, _),
    \+ atom(Key).
flux(source_goal_must_be_quoted_text, Id) :-
    panel_source(Id, Namespace, Goal),
    \+ ( atom(Namespace), ( atom(Goal) ; string(Goal) ) ).
flux(data_must_be_a_list_of_dicts, Id) :-
    panel_data(Id, Rows),
    \+ ( is_list(Rows), maplist(is_dict, Rows) ).
flux(input_must_be_a_quoted_name, Id) :-
    field_input(Id, Name),
    \+ atom(Name).
flux(trigger_needs_a_tool_and_a_dict, Id) :-
    field_trigger(Id, Tool, Args),
    \+ ( atom(Tool), is_dict(Args) ).

panel_repeat(Items, Item) :-
    msort(Items, Sorted),
    append(_, [Item, Next|_], Sorted),
    Item == Next.
