:- module(turn_pages,
          [ walk/4,                     % +Mesh, +Card, +Args, -Stop
            paging/2,                   % +Card, -Names
            paged/4                     % +Turn, +Card, +Step0, -Step
          ]).
:- use_module(library(lists), [member/2]).
:- use_module('../../kernel/effects', [call_tool/3]).
:- use_module('../../kernel/turn_rules', [turn_setting/4]).

/** <module> Reading a tool to its last page

The effect `page` fetches one. A Page says whether it is `listed` rows, their `count`, how many are `fetched` in
all, whether it `repeats` the one before or calls itself `partial`, and the `remarks` around its rows.
*/

unbounded(100_000).                     % The size to ask for of a tool that names no maximum.

role(cursor, [ cursor, pagetoken, nexttoken, nextcursor, startcursor, continuationtoken, nextpagetoken, marker,
               pagecursor, after ]).
role(key, [startingafter]).
role(page, [page, pagenumber, pagenum, pageno]).
role(offset, [offset, skip, startat, startindex, start]).
role(size, [limit, pagesize, perpage, maxresults, maxitems, maxrecords, top, first]).

parameter(Card, Role, Parameter) :-
    role(Role, Names),
    member(Parameter, Card.parameters),
    memberchk(Parameter.plain, Names),
    ( memberchk(Role, [cursor, key]) -> true ; Parameter.get(type, integer) \== string ).

%!  paging(+Card:dict, -Names:list(atom)) is det.
%   The arguments that only choose a page. `after` may as well take a date, so it is not among them.
paging(Card, Names) :-
    findall(Name,
            ( Card.effect == read, Card.origin == upstream,
              parameter(Card, _, Parameter), Parameter.required == @(false),
              get_dict(name, Parameter, Name), Name \== after
            ),
            Names).

%!  paged(+Turn, +Card:dict, +Step0:dict, -Step:dict) is det.
%   Step reads all the pages, if Step0 would read some and does not say which.
paged(Turn, Card, Step0, Step) :-
    (   memberchk('agents.acquire', Turn.helpers),
        Card.effect == read,
        Card.origin == upstream,
        once(parameter(Card, _, _)),
        paging(Card, Names),
        \+ ( member(Name, Names), get_dict(Name, Step0.args, _) )
    ->  Step = Step0.put(_{tool: 'agents.acquire', args: _{tool_name: Card.name, args: Step0.args}})
    ;   Step = Step0
    ).

%!  walk(+Mesh:atom, +Card:dict, +Args:dict, -Stop:text) is det.
%   Fetch the pages. Stop says why they may not be all, or is empty.
walk(Mesh, Card, Args0, Stop) :-
    turn_setting(Mesh, defined, pages, Most),
    (   parameter(Card, size, Size),
        get_dict(maximum, Size, Largest)
    ->  Args = _{}.put(Size.name, Largest).put(Args0)
    ;   Args = Args0
    ),
    fetch(Args, true, First),
    (   First.listed == @(false)
    ->  complete(First, Stop)
    ;   \+ ( parameter(Card, Role, _), Role \== size )
    ->  enlarged(Card, Args, First, Stop)
    ;   onward(Card, Args, First, 1-Most, Stop)
    ).

fetch(Args, Afresh, Page) :-
    call_tool(page, _{args: Args, afresh: @(Afresh)}, Page).

complete(Page, Stop) :-
    ( Page.partial == @(true) -> Stop = "the tool has more, and no argument that reaches it" ; Stop = '' ).

%   A tool with a size and no position may have cut its list without a word.
enlarged(Card, Args, First, Stop) :-
    (   parameter(Card, size, Size),
        Asked = Args.get(Size.name, Size.get(default, unknown)),
        may_be_cut(Asked, First)
    ->  unbounded(Unbounded),
        Largest = Size.get(maximum, Unbounded),
        ( Asked == Largest -> Page = First ; fetch(Args.put(Size.name, Largest), true, Page) ),
        (   may_be_cut(unknown, Page),
            ( Page.count == First.count ; Page.count >= Largest ; Page.count >= 100 )
        ->  format(string(Stop), "the tool gives at most ~D rows, and may have more", [Page.count])
        ;   complete(Page, Stop)
        )
    ;   complete(First, Stop)
    ).

may_be_cut(Asked, Page) :-
    \+ ended(Page),
    (   Page.partial == @(true)
    ->  true
    ;   number(Asked)
    ->  Page.count >= Asked
    ;   memberchk(Page.count, [10, 20, 25, 30, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10_000, 100_000])
    ).

onward(Card, Args, Page, Fetched-Most, Stop) :-
    (   Page.repeats == @(true),
        \+ probing(Card, Args, Fetched)
    ->  Stop = "a page repeats the one before"
    ;   \+ ended(Page),
        next(Card, Args, Page, Name, Position)
    ->  (   Fetched < Most
        ->  Following = Args.put(Name, Position),
            fetch(Following, false, Next),
            More is Fetched + 1,
            (   Next.listed == @(true)
            ->  onward(Card, Following, Next, More-Most, Stop)
            ;   Stop = "a page has no list of rows"
            )
        ;   format(string(Stop), "it reached ~D pages", [Most])
        )
    ;   total(Page, Total)
    ->  (   Page.fetched < Total
        ->  format(string(Stop), "the pages have ~D of ~D rows", [Page.fetched, Total])
        ;   Stop = ''
        )
    ;   ( ended(Page) ; Page.count =:= 0 )
    ->  Stop = ''
    ;   complete(Page, Stop)
    ).

%   Where pages may count from 0 or from 1, page 1 is asked for second.
probing(Card, Args, 2) :-
    parameter(Card, page, Parameter),
    get_dict(Parameter.name, Args, 1).

ended(Page) :-
    (   remark(Page, [hasmore, hasnext, hasnextpage, more, moreresults], More),
        More = @(_)
    ->  More == @(false)
    ;   remark(Page, [islast, islastpage], @(true))
    ->  true
    ;   cursor(Page, Cursor)
    ->  blank(Cursor)
    ;   remark(Page, [totalpages, pagecount, numpages, lastpage], Last), integer(Last),
        remark(Page, [page, currentpage, pagenumber], Number), integer(Number)
    ->  Number >= Last, \+ ( total(Page, Total), Page.fetched < Total )
    ;   total(Page, Total),
        Page.fetched >= Total,
        \+ remark(Page, [total], Page.count)    % That may be the page's own.
    ).

next(Card, _, Page, Name, Cursor) :-
    parameter(Card, cursor, Parameter),
    ( cursor(Page, Cursor) ; remark(Page, [endcursor, cursor, after], Cursor) ),
    \+ blank(Cursor),
    get_dict(name, Parameter, Name).
next(Card, Args, Page, Name, Position) :-
    Page.count > 0,
    member(Role, [key, offset, page]),
    parameter(Card, Role, Parameter),
    get_dict(name, Parameter, Name),
    position(Role, Parameter, Args, Page, Position).

position(key, _, _, Page, Id) :-
    get_dict(last_id, Page, Id),
    \+ blank(Id).
position(offset, Parameter, Args, Page, Offset) :-
    Offset is Args.get(Parameter.name, Parameter.get(default, 0)) + Page.count.
position(page, Parameter, Args, Page, Number) :-
    (   (   get_dict(Parameter.name, Args, Present)
        ;   remark(Page, [page, currentpage, pagenumber], Present)
        ;   get_dict(default, Parameter, Present)
        ),
        integer(Present)
    ->  Number is Present + 1
    ;   Number = 1
    ).

cursor(Page, Cursor) :-
    remark(Page, [nextcursor, nextpagetoken, nexttoken, continuationtoken, nextmarker, nextpage, next], Cursor).

total(Page, Total) :-
    (   remark(Page, [totalcount, totalsize, totalresults, totalitems, totalrecords, totalrows, total], Total)
    ;   remark(Page, [count], Total), Total \== Page.count
    ),
    integer(Total),
    !.

remark(Page, Names, Value) :-
    member(Name, Names),
    get_dict(Name, Page.remarks, Value),
    !.

blank(Value) :-
    memberchk(Value, ['', @(none), @(false)]).
