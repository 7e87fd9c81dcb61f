% Battery: roles v1.0.0
% Role-based access control, with inherited roles, groups, folders of resources and denials that win.
%
% It reads these facts:
%
%     relation(Who, has_role, Role)             Who is a user or a group.
%     relation(Who, member_of, Group)
%     relation(Role, inherits, Other)           Role has the grants and the denials of Other.
%     relation(Resource, inside, Folder)        What is said of Folder holds for Resource.
%     role_grants(Role, Action, Resource)       The Action or the Resource may be '*'.
%     role_forbids(Role, Action, Resource)
%     roles_exclusive(Role, Other)              Nobody should hold both.

battery_export(roles, 'can/3', 'can(User, Action, Resource): a role of User grants it, and none forbids it').
battery_export(roles, 'can_by/4',
    'can_by(User, Action, Resource, Role): as can/3, with each role that grants it').
battery_export(roles, 'holds_role/2', 'holds_role(User, Role): directly, through a group or by inheritance').
battery_export(roles, 'role_conflict/3', 'role_conflict(User, Role, Other): User holds two exclusive roles').

:- dynamic role_grants/3, role_forbids/3, roles_exclusive/2.
:- table holds_role/2, roles_within/2.

holds_role(Who, Role) :-
    relation(Who, has_role, Role).
holds_role(Who, Role) :-
    relation(Who, member_of, Group),
    holds_role(Group, Role).
holds_role(Who, Role) :-
    holds_role(Who, Held),
    relation(Held, inherits, Role).

can(User, Action, Resource) :-
    distinct(User-Action-Resource, can_by(User, Action, Resource, _)).

can_by(User, Action, Resource, Role) :-
    holds_role(User, Role),
    distinct(Action-Resource,
             ( role_grants(Role, Granted, Scope),
               roles_action(Granted, Action),
               roles_resource(Scope, Resource)
             )),
    \+ roles_forbidden(User, Action, Resource).

role_conflict(User, Role, Other) :-
    roles_exclusive(Role, Other),
    holds_role(User, Role),
    holds_role(User, Other).

roles_forbidden(User, Action, Resource) :-
    holds_role(User, Role),
    role_forbids(Role, Forbidden, Scope),
    roles_action(Forbidden, Action),
    roles_resource(Scope, Resource).

% Asked for any action or resource, a wildcard gives each one that some fact names.
roles_action('*', Action) :-
    !,
    (   nonvar(Action)
    ->  true
    ;   ( role_grants(_, Action, _) ; role_forbids(_, Action, _) ),
        Action \== '*'
    ).
roles_action(Action, Action).

roles_resource('*', Resource) :-
    !,
    (   nonvar(Resource)
    ->  true
    ;   (   role_grants(_, _, Resource)
        ;   role_forbids(_, _, Resource)
        ;   relation(Resource, inside, _)
        ;   relation(_, inside, Resource)
        ),
        Resource \== '*'
    ).
roles_resource(Resource, Resource).
roles_resource(Folder, Resource) :-
    roles_within(Resource, Folder).

roles_within(Resource, Folder) :-
    relation(Resource, inside, Folder).
roles_within(Resource, Folder) :-
    (   nonvar(Resource)
    ->  roles_within(Resource, Between),
        relation(Between, inside, Folder)
    ;   roles_within(Between, Folder),
        relation(Resource, inside, Between)
    ).
