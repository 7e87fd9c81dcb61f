import asyncio
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import postgres
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.store.database import Database
from horncell.store.place import Place
from horncell.store.transaction import Writing


@pytest.fixture
async def pair(tmp_path, new_store):
    """Two processes' views of one store."""
    url = new_store()
    both = [Database.at(Home(tmp_path), url) for _ in range(2)]
    yield both
    for db in both:
        await db.close()


async def test_a_failing_write_undoes_only_itself(pair):
    def add(number):
        def job(tx):
            tx.execute("INSERT INTO packs VALUES (?, '')", f"{number:03}")
            if number % 3 == 1:
                tx.execute("INSERT INTO packs VALUES (?, '')", f"{number:03}")
            return 1 // (number % 3)

        return pair[0].write(job)

    outcomes = await asyncio.gather(*map(add, range(300)), return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [ZeroDivisionError, HorncellError, int] * 100
    assert await pair[1].rows("SELECT path FROM packs ORDER BY path") == [
        (f"{n:03}",) for n in range(2, 300, 3)
    ]


async def test_writes_of_two_processes_are_serial(pair):
    def count_on(tx):
        [(count,)] = tx.rows("SELECT count(*) FROM packs")
        tx.execute("INSERT INTO packs VALUES (?, '')", str(count))

    async def many(db):
        for _ in range(50):
            await db.write(count_on)

    await asyncio.gather(*map(many, pair))
    assert await pair[0].one("SELECT count(*), sum(length(path)) FROM packs") == (100, 190)


async def test_crossed_row_locks_resolve(pair):
    await pair[0].execute("INSERT INTO accounts (name, balance) VALUES ('a', 0), ('b', 0)")

    def adding(names):
        def job(tx):
            for name in names:
                tx.execute("UPDATE accounts SET balance = balance + 1 WHERE name = ?", name)
                tx.rows("SELECT pg_sleep(0.05)" if pair[0].shared else "SELECT 1")

        return job

    await asyncio.gather(pair[0].write(adding("ab"), alone=False), pair[1].write(adding("ba"), alone=False))
    assert await pair[0].rows("SELECT balance FROM accounts") == [(2,), (2,)]


def test_text_comes_back_as_it_went_in(tmp_path, new_store):
    awkward = st.text(st.sampled_from("\0\uffff0e?%'\\") | st.characters(codec="utf-8"))
    with closing(Place.of(Home(tmp_path), new_store()).prepared()) as tx:

        @given(awkward, awkward)
        def check(path, source):
            upsert = "ON CONFLICT (path) DO UPDATE SET source = excluded.source"
            tx.writing(lambda: tx.insert("packs", [(path, source)], upsert), Writing(durable=False))
            assert tx.rows("SELECT '?%', path, source FROM packs WHERE path = ?", path) == [
                ("?%", path, source)
            ]

        check()


async def test_a_later_format_is_refused(pair, tmp_path):
    await pair[0].execute("INSERT INTO formats VALUES (999)")
    with pytest.raises(HorncellError, match="format 999"):
        Database.at(Home(tmp_path), pair[0].place.url)


async def test_a_commit_whose_answer_is_lost_is_found_out(tmp_path):
    url = postgres.common().database()
    with closing(Place(url).prepared()) as tx:
        script = tx._script

        def losing(statements):
            done = script(statements)
            if statements == "COMMIT":
                tx.close()
                return script(statements)
            return done

        tx._script = losing
        assert tx.writing(lambda: tx.execute("INSERT INTO packs VALUES ('a', '')"), Writing()) == 1
        assert tx.rows("SELECT path FROM packs") == [("a",)]


@pytest.mark.parametrize(
    "url", ["postgresql://ann:s3cret@127.0.0.1:{}/none", "postgresql://ann:s3cret%zz@[x"]
)
def test_an_error_does_not_show_the_password(tmp_path, url):
    with pytest.raises(HorncellError, match="Cannot open the PostgreSQL store") as caught:
        Database.at(Home(tmp_path), url.format(postgres.common().port))
    assert "s3cret" not in caught.value.message
