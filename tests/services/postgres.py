"""A PostgreSQL server."""

import os
import pwd
import secrets
import signal
from pathlib import Path

import psycopg

from tests.services.programs import program, run
from tests.services.server import Container, Process, Server, docker_answers
from tests.services.util import free_port


class Postgres(Server):
    """`durable=True` keeps fsync on, as a benchmark must; tests do without."""

    not_ready = psycopg.OperationalError

    def __init__(self, *, durable=False):
        self.port = free_port()
        self._password = secrets.token_hex(12)
        self._address = f"postgres:{self._password}@127.0.0.1:{self.port}"
        self._options = ["-c", f"fsync={durable}", "-c", "max_connections=200"]

    def new_database(self):
        """The SQLAlchemy URL of a new, empty database."""
        name = f"test_{secrets.token_hex(6)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://{self._address}/{name}"

    def _connect(self):
        return psycopg.connect(f"postgresql://{self._address}/postgres", autocommit=True, connect_timeout=10)

    def _prepare(self):
        if docker_answers():
            return Container(
                "postgres",
                {5432: self.port},
                command=["postgres", *self._options],
                env={"POSTGRES_PASSWORD": self._password},
            )
        # Debian keeps the server's programs off PATH.
        initdb = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin/initdb"))).resolve()
        account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        (self.folder / "password").write_text(self._password)
        (self.folder / "password").chmod(0o644)
        setup = "-D data -U postgres --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        run(initdb, *setup.split(), cwd=self.folder, **account)
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command = [initdb.with_name("postgres"), "-D", "data", *listen, *self._options]
        # SIGINT is the shutdown that does not wait for clients to leave.
        return Process(command, self.folder, stop_signal=signal.SIGINT, **account)

    def _ready(self):
        with self._connect():
            return True
