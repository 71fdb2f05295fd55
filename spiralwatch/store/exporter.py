"""Which worker exports the missions' series, so that none is exported twice."""

import contextlib
import threading

from filelock import FileLock, Timeout
from sqlalchemy import Connection, exc, text

from spiralwatch.store.database import Database

_LOCK = 0x5350_0002
# The server drops a frozen holder after this long, so a live one has to ask more often.
_IDLE_MS = 10_000
_HOLD = text(
    "SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"
    f" OR pg_try_advisory_lock({_LOCK})"
)


class ExporterLock:
    """A lock that dies with its process: an advisory lock on PostgreSQL, a file lock beside SQLite."""

    def __init__(self, database: Database) -> None:
        self._engine = database.engine
        path = f"{self._engine.url.database}-exporter"
        self._file = FileLock(path, mode=0o600, thread_local=False) if database.is_sqlite else None
        self._connection: Connection | None = None
        self._asking = threading.Lock()

    def hold(self) -> bool:
        """Take it or keep it, if no other worker has it."""
        with self._asking:
            try:
                return self._hold_file(self._file) if self._file else self._hold_advisory()
            except (Timeout, OSError, exc.SQLAlchemyError):
                self.release()
                return False

    def release(self) -> None:
        if self._file:
            self._file.release(force=True)
        if self._connection is not None:
            with contextlib.suppress(exc.SQLAlchemyError):
                self._connection.invalidate()
            self._connection = None

    @staticmethod
    def _hold_file(file: FileLock) -> bool:
        return file.is_locked or bool(file.acquire(blocking=False))

    def _hold_advisory(self) -> bool:
        if self._connection is None:
            self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            self._connection.execute(text(f"SET idle_session_timeout = {_IDLE_MS}"))
        return bool(self._connection.scalar(_HOLD))
