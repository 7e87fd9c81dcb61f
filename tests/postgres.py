"""A real PostgreSQL for tests and benchmarks. It is the machine's own, or else conda-forge's."""

import atexit
import fcntl
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import psycopg

from horncell.bridge.install import conda_install

OWNER = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root.


@cache
def programs():
    for initdb in (shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        if initdb and (folder := Path(initdb).resolve().parent).joinpath("postgres").exists():
            return folder
    # Not in the user's cache, which `nobody` cannot read.
    prefix = Path(tempfile.gettempdir()) / f"horncell-postgresql-{os.geteuid()}"
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "ready").exists():
            conda_install(["postgresql"], prefix, "install PostgreSQL and put initdb on the PATH")
            (prefix / "ready").touch()
    return prefix / "bin"


class Postgres:
    def __init__(self):
        self.folder, self._names = Path(tempfile.mkdtemp(prefix="horncell-pg-")), itertools.count()
        if OWNER:
            shutil.chown(self.folder, OWNER["user"])
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._run(
            "initdb", "--username=horncell", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        self.start()

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--log", self.folder / "log", "--options", options)

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash."""
        self._run("pg_ctl", "stop", "--mode", mode)

    def database(self):
        """The URL of a new, empty database."""
        name, server = f"store{next(self._names)}", f"postgresql://horncell@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def remove(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def _run(self, program, *args):
        command = [programs() / program, "--pgdata", self.folder / "data", *args]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **OWNER)
        assert not done.returncode, done.stderr

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.remove()


@cache
def common():
    """One server for all the tests of this process that leave it running."""
    server = Postgres()
    atexit.register(server.remove)
    return server
