:- use_module(calls).

:- begin_tests(default_policy).

judged(Name, Facts, Args, Effect) :-
    with_packs([], Mesh),
    atom_concat('up.', Name, Tool),
    offer(Mesh, Tool, Facts),
    verdict_on(Mesh, Tool, Args, Verdict),
    get_dict(effect, Verdict, Effect).

named(list_deals, read).
named(getPost, read).
named(list_deleted_items, read).
named(github_search_code, read).
named(get_or_create_user, write).
named(send_email, write).
named(drag_and_drop, write).
named(frobnicate, write).
named(delete_file, delete).
named('batch-remove', delete).
named(dropTable, delete).
named(find_and_delete, delete).
named(update_and_purge, delete).

test(by_name, [forall(named(Name, Expected)), Effect == Expected]) :-
    judged(Name, _{}, _{}, Effect).

hinted(edit_file, _{destructiveHint: @(true)}, write).
hinted(obliterate, _{destructiveHint: @(true)}, delete).
hinted(get_and_forget, _{destructiveHint: @(true)}, delete).
hinted(weather, _{readOnlyHint: @(true)}, read).
hinted(get_token, _{readOnlyHint: @(false)}, write).
hinted(delete_user, _{readOnlyHint: @(true)}, delete).

test(by_annotation, [forall(hinted(Name, Hints, Expected)), Effect == Expected]) :-
    judged(Name, _{hints: Hints}, _{}, Effect).

test(a_browser_login_is_ordinary,
     [forall(member(Name, [browser_navigate, browser_type, browser_evaluate, browser_drop])), Effect == write]) :-
    judged(Name, _{software: 'Playwright', hints: _{destructiveHint: @(true)}}, _{}, Effect).

sql('SELECT * FROM deals WHERE stage = \'drop table\'', read).
sql('  with d as (select 1) select * from d -- delete from x', read).
sql('select "delete", `drop` from t', read).
sql('INSERT INTO t VALUES (\'it\'\'s; DROP TABLE t\')', write).
sql('UPDATE t SET a = 1 WHERE id = 2', write).
sql('CREATE TABLE t (a INT REFERENCES u ON DELETE CASCADE ON UPDATE CASCADE)', write).
sql('insert into t values (1) on conflict do update set a = 1', write).
sql('select * into backup from t', write).
sql('UPDATE t SET a = 1', delete).
sql('DELETE FROM t WHERE id = 1', delete).
sql('/* tidy */ dRoP\ttable t', delete).
sql('select 1; drop table t', delete).
sql('COMMIT; TRUNCATE t', delete).
sql('ALTER TABLE t DROP COLUMN a', delete).
sql('create or replace table t as select 1', delete).
sql('with gone as (delete from t returning *) select * from gone', delete).
sql('select \'\\\'\'; drop table t; -- \'', delete).
sql('select $$\'$$; drop table t; -- \'', delete).
sql('select 1 /*! ; drop table t */', delete).
sql('select [\']; drop table t; -- \'', delete).
sql('DO $$ BEGIN DROP TABLE t; END $$', delete).
sql('update t set a = (select b from u where u.id = t.id)', delete).
sql('update t set a = 1 where 1=1', delete).
sql('with u as (update t set a = 1 returning *) select * from u where a = 1', delete).
sql('update t set a = (select 1) where ("id" = 2)', write).
sql('update t set a = 1 where [id] = 2', write).
sql('with x as (select 1 as after) delete from t', delete).
sql('--\r\'\ndelete from t --\'', delete).
sql('select 1 /* /* */ \' */; drop table t --\'', delete).
sql('insert overwrite table t select 1', delete).
sql('(select a, truncate(b, 2) from t) union (select 1, 2)', read).

test(by_sql, [forall(sql(Query, Expected)), Effect == Expected]) :-
    judged(query, _{parameters: [query]}, _{query: Query}, Effect).

test(padding_hides_nothing, Effect == delete) :-
    format(atom(Query), "~*c drop table t", [100_000, 0'\s]),
    judged(write_query, _{}, _{query: Query}, Effect).

test(sql_in_a_list_of_objects, Effect == delete) :-
    judged(transaction, _{}, _{statements: [_{sql: 'select 1'}, _{sql: 'drop table t'}]}, Effect).

test(sql_under_another_name, Effect == delete) :-
    judged(run, _{}, _{sqlStatements: ['drop table t']}, Effect).

test(a_query_that_is_not_sql_leaves_the_hint_standing, Effect == delete) :-
    judged(expire, _{parameters: [query], hints: _{destructiveHint: @(true)}}, _{query: 'age > 3'}, Effect).

test(a_program_and_its_arguments,
     [forall(member(Program-Words-Expected, [git-[reset, '--hard']-delete, sh-['-c', 'rm x']-delete,
                                             grep-[rm, notes]-write])),
      Effect == Expected]) :-
    judged(run, _{}, _{command: Program, args: Words}, Effect).

test(a_search_is_not_sql, Effect == read) :-
    judged(web_search, _{}, _{query: 'drop table syntax'}, Effect).

command('ls -la && git status', write).
command('grep rm notes.txt', write).
command('git push origin main', write).
command('cd /tmp; /bin/rm -rf x', delete).
command('sudo -u bob rm x', delete).
command('find . -name x -delete', delete).
command('bash -c "rm x"', delete).
command('git reset --hard HEAD~1', delete).
command('psql -c \'DROP TABLE t\'', delete).
command('git checkout -- .', delete).
command('git checkout main', write).
command('git restore notes.txt', delete).
command('git restore --staged notes.txt', write).
command('redis-cli FLUSHALL', delete).
command([rm, '-rf', x], delete).

test(by_command, [forall(command(Command, Expected)), Effect == Expected]) :-
    judged(run, _{parameters: [command], hints: _{destructiveHint: @(true)}}, _{command: Command}, Effect).

test(by_action, [forall(member(Args-Expected, [_{action: delete}-delete, _{method: 'DELETE'}-delete,
                                               _{method: 'POST'}-write])),
                 Effect == Expected]) :-
    judged(manage, _{}, Args, Effect).

:- end_tests(default_policy).
