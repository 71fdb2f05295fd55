"""Opening SQLite or PostgreSQL, and transactions on it."""

import contextlib
import itertools
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Row,
    Table,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite

from spiralwatch.errors import SpiralwatchError
from spiralwatch.settings import Settings
from spiralwatch.store import tables

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]
_MIGRATION_LOCK = 0x5350_0001
_KEYS_PER_QUERY = 5000
# A worker that freezes inside a transaction must not hold its missions' locks for long.
_FROZEN_MS = 10_000
_APPLICATION = "spiralwatch"
_LOCK_TIMED_OUT = "55P03"
# The server's own timeout misses a worker that froze in the middle of a statement.
_END_FROZEN = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user AND application_name = :application"
    " AND backend_xid IS NOT NULL AND wait_event_type = 'Client'"
    " AND state_change < now() - :ms * interval '1 millisecond'"
)


class Unavailable(SpiralwatchError):
    """The database cannot be used. Nothing was committed, unless `uncertain`."""

    def __init__(self, cause: object, *, uncertain: bool = False) -> None:
        super().__init__(f"the database is unavailable: {str(cause).strip().splitlines()[0]}")
        self.uncertain = uncertain


class BadDatabase(SpiralwatchError):
    """The URL or the schema is not one that this release can use."""


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self.uid = ""
        self._reader = engine if self.is_sqlite else engine.execution_options(isolation_level="AUTOCOMMIT")
        # SQLite has one writer, and waits for its own lock by sleeping.
        self._writer: contextlib.AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else contextlib.nullcontext()
        )

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        with _as_unavailable(), self._reader.connect() as connection:
            yield connection

    @contextlib.contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, durable when the block ends."""
        with self._writer, _as_unavailable(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            try:
                yield connection
            except exc.OperationalError as error:
                if getattr(error.orig, "sqlstate", None) == _LOCK_TIMED_OUT:
                    with self._reader.connect() as other:
                        other.execute(_END_FROZEN, {"application": _APPLICATION, "ms": _FROZEN_MS})
                raise
            with _as_unavailable(uncertain=not self.is_sqlite):
                connection.commit()

    def close(self) -> None:
        self.engine.dispose()

    def _identify(self, connection: Connection) -> None:
        if (uid := connection.scalar(select(tables.fleet.c.uid))) is None:
            uid = uuid.uuid4().hex[:12]
            connection.execute(tables.fleet.insert().values(uid=uid, kafka_behind_until=0))
        self.uid = uid


@contextlib.contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """The database that is set, or the embedded one, brought up to this release's schema."""
    parsed = _parse(settings.database.get_secret_value() if settings.database else None)
    if parsed.get_backend_name() == "sqlite" and parsed.database in (None, "", ":memory:"):
        with scratch_database() as database:
            yield database
        return
    engine = _sqlite(parsed, "FULL") if parsed.get_backend_name() == "sqlite" else _postgresql(parsed)
    with contextlib.closing(Database(engine)) as database:
        with database.write() as connection:
            if not database.is_sqlite:
                connection.exec_driver_sql(
                    "SET LOCAL lock_timeout = 0"
                )  # another worker's migration may be long
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            _migrate(connection)
            database._identify(connection)
        yield database


@contextlib.contextmanager
def scratch_database() -> Iterator[Database]:
    """One that is thrown away afterwards."""
    with tempfile.TemporaryDirectory(prefix="spiralwatch-") as folder:
        url = URL.create("sqlite", database=str(Path(folder, "scratch.db")))
        with contextlib.closing(Database(_sqlite(url, "OFF"))) as database:
            with database.write() as connection:
                tables.metadata.create_all(connection, checkfirst=False)
                database._identify(connection)
            yield database


def insert_into(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can say what happens on a conflict."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def chunks(keys: Iterable[T], size: int = _KEYS_PER_QUERY) -> Iterator[list[T]]:
    """Few enough at a time for one statement's parameters."""
    remaining = iter(keys)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk


def _parse(url: str | None) -> URL:
    if url is None:
        return URL.create(
            "sqlite", database=str(platformdirs.user_data_path("spiralwatch") / "spiralwatch.db")
        )
    with contextlib.suppress(exc.ArgumentError, ValueError):
        parsed = make_url(url)
        if parsed.get_backend_name() in ("postgres", "postgresql"):
            return parsed.set(drivername="postgresql+psycopg")
        if parsed.get_backend_name() == "sqlite":
            return parsed.set(drivername="sqlite")
    raise BadDatabase(
        "the database URL must look like sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME"
    )


def _sqlite(url: URL, synchronous: str) -> Engine:
    path = Path(url.database or "").expanduser()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.chmod(0o600)  # SQLite gives its other files the same mode
    except OSError as error:
        raise BadDatabase(f"cannot create the database {path}: {error.strerror}") from None
    engine = create_engine(
        url.set(database=str(path)),
        hide_parameters=True,
        max_overflow=-1,
        pool_use_lifo=True,
        connect_args={"timeout": 30, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        connection.executescript(
            f"PRAGMA page_size=8192; PRAGMA journal_mode=WAL; PRAGMA synchronous={synchronous};"
            " PRAGMA cache_size=-16000; PRAGMA journal_size_limit=67108864;"
            " PRAGMA wal_autocheckpoint=5000"  # at the default, nearly every large batch is followed by one
        )

    return engine


def _postgresql(url: URL) -> Engine:
    timeouts = f"-c idle_in_transaction_session_timeout={_FROZEN_MS} -c lock_timeout={_FROZEN_MS}"
    return create_engine(
        url,
        hide_parameters=True,
        pool_pre_ping=True,
        pool_size=10,
        pool_use_lifo=True,
        connect_args={
            "application_name": _APPLICATION,
            "connect_timeout": 5,
            "keepalives_idle": 10,  # or an answer from a host that has vanished is awaited for hours
            "keepalives_interval": 5,
            "tcp_user_timeout": 30_000,
            "options": f"{timeouts} {url.query.get('options', '')}",
        },
    )


def _migrate(connection: Connection) -> None:
    from alembic import command, config, util

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", "spiralwatch.store:migrations")
    try:
        command.upgrade(alembic, "head")
    except util.CommandError as error:
        raise BadDatabase(f"the database was written by a later release of spiralwatch ({error})") from None


@contextlib.contextmanager
def _as_unavailable(*, uncertain: bool = False) -> Iterator[None]:
    try:
        yield
    except (exc.DataError, exc.IntegrityError):
        raise  # trying again would not help
    except (exc.DBAPIError, exc.TimeoutError) as error:
        raise Unavailable(getattr(error, "orig", error), uncertain=uncertain) from error
