"""The database's disk fills, and is cleared. It is a small tmpfs where one can be mounted."""

import contextlib
import errno
import pathlib
import resource
import shutil
import subprocess
import tempfile

import pytest
from sqlalchemy import create_engine, make_url

from tests.resilience.drill import ROUNDS, Drill
from tests.resilience.rig import Topic, is_ready, metric, wait_until_ready
from tests.services.server import docker_answers
from tests.services.util import wait_until


class Disk(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory(prefix="spiralwatch-disk-")))
        mount = ["mount", "-t", "tmpfs", "-o", f"size={80 + 20 * len(ROUNDS)}m,mode=755", "tmpfs", self.path]
        self.is_mounted = (
            bool(shutil.which("mount")) and not subprocess.run(mount, capture_output=True).returncode
        )
        if self.is_mounted:
            self.callback(subprocess.run, ["umount", "--lazy", self.path], check=True)

    @contextlib.contextmanager
    def full(self, worker):
        if self.is_mounted:
            with (
                (self.path / "ballast").open("wb", buffering=0) as ballast,
                pytest.raises(OSError) as refusal,
            ):
                while True:
                    ballast.write(bytes(2**16))
            assert refusal.value.errno == errno.ENOSPC
            self.callback((self.path / "ballast").unlink, missing_ok=True)
            yield
            (self.path / "ballast").unlink()
        else:  # the next best: the worker may not write to files
            before = resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (1, before[1]))
            yield
            resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, before)


@pytest.fixture
def disk():
    with Disk() as made:
        if not made.is_mounted and not hasattr(resource, "prlimit"):
            pytest.skip("needs the right to mount a tmpfs, or Linux")
        yield made


def fill_and_clear(drill, disk):
    worker = drill.start()
    for _ in ROUNDS:
        with disk.full(worker):
            wait_until(lambda: not is_ready(worker) and metric(worker, "database_up") == 0, 90)
            assert worker.health("mission 1")["posts"]
            if drill.topic:
                wait_until(lambda: (metric(worker, "kafka_lag_records") or 0) > 500)
        wait_until_ready(worker)
        drill.carry_on()
    drill.check()


def test_the_embedded_database_fills_its_disk(disk):
    with Drill(f"sqlite:///{disk.path}/spiralwatch.db") as drill:
        fill_and_clear(drill, disk)


def test_postgresql_fills_its_disk(disk, kafka, postgres):
    if not disk.is_mounted or docker_answers():
        pytest.skip("needs the right to mount a tmpfs, and a PostgreSQL that sees it")
    folder = disk.path / "tables"
    folder.mkdir(mode=0o700)
    shutil.chown(folder, postgres.folder.stat().st_uid)
    other = make_url(postgres.new_database())
    name = f"small_{other.database}"
    engine = create_engine(other, isolation_level="AUTOCOMMIT")
    with engine.connect() as admin:
        admin.exec_driver_sql(f"CREATE TABLESPACE {name} LOCATION '{folder}'")
        admin.exec_driver_sql(f"CREATE DATABASE {name} TABLESPACE {name}")
        try:
            url = other.set(database=name).render_as_string(hide_password=False)
            with Topic(kafka) as topic, Drill(url, topic) as drill:
                fill_and_clear(drill, disk)
        finally:
            admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
            admin.exec_driver_sql(f"DROP TABLESPACE {name}")
    engine.dispose()
