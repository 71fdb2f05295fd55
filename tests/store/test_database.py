import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from spiralwatch.store.database import BadDatabase
from spiralwatch.store.tables import metadata
from tests.support import Harness, post


def test_the_migrations_give_the_tables_that_the_code_uses(database_url):
    with Harness(database=database_url) as harness, harness.database.read() as connection:
        harness.http.get("/healthz")  # loads every module that has a table
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_of_a_later_release_is_refused(database_url):
    with Harness(database=database_url) as harness, harness.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(BadDatabase, match="later release"):
        Harness(database=database_url)


def test_the_embedded_database_is_readable_by_its_owner_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    with Harness(database=None) as harness:
        harness.send(post())
        harness.http.get("/metrics")
        (folder,) = tmp_path.rglob("spiralwatch")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())}
    assert "spiralwatch.db-wal" in modes
    assert not any(mode & 0o077 for mode in modes.values())
