"""Statements for thousands of rows, where SQLAlchemy's work on each value costs as much as the database's."""

import contextlib
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import BindParameter, Connection, Insert, Table, Update, bindparam, exc
from sqlalchemy.types import UserDefinedType


class Bulk:
    """Compiled once for each kind of database. Its rows are tuples of plain values, in the order of `names`."""

    def __init__(self, build: Callable[[Connection], Insert | Update], names: Sequence[str]) -> None:
        self._build, self._names = build, list(names)
        self._compiled: dict[str, tuple[str, Callable[[Any], Any]]] = {}

    def execute(self, connection: Connection, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            sql, in_order = self._compiled.get(connection.dialect.name) or self._compile(connection)
            connection.exec_driver_sql(sql, list(map(in_order, rows)))

    def _compile(self, connection: Connection) -> tuple[str, Callable[[Any], Any]]:
        kind = connection.dialect.name
        by_position = type(connection.dialect)(paramstyle="qmark" if kind == "sqlite" else "format")  # type: ignore[call-arg]
        compiled = self._build(connection).compile(dialect=by_position, column_keys=self._names)
        self._compiled[kind] = str(compiled), itemgetter(*map(self._names.index, compiled.positiontup or ()))
        return self._compiled[kind]


class BulkInsert(Bulk):
    """Rows that have every column of the table. PostgreSQL takes them by COPY, which is quicker still."""

    def __init__(self, table: Table) -> None:
        super().__init__(lambda _: table.insert(), table.c.keys())
        self._table = table

    def execute(self, connection: Connection, rows: Sequence[tuple[Any, ...]]) -> None:
        if connection.dialect.name == "sqlite" or not rows:
            return super().execute(connection, rows)
        dialect, table = connection.dialect, self._table
        sql = f"COPY {table.name} ({', '.join(self._names)}) FROM STDIN (FORMAT BINARY)"
        error_type = dialect.loaded_dbapi.Error
        try:
            with contextlib.closing(connection.connection.cursor()) as cursor, cursor.copy(sql) as copy:
                copy.set_types([column.type.compile(dialect).lower() for column in table.c])
                for row in rows:
                    copy.write_row(row)
        except error_type as error:
            raise exc.DBAPIError.instance(sql, None, error, error_type) from error
        return None


class _AsGiven(UserDefinedType[bytes]):
    cache_ok = True


def binary_keys() -> BindParameter[bytes]:
    """The parameter `keys`, for `IN`. Both drivers take bytes as they are."""
    return bindparam("keys", type_=_AsGiven())
