"""What all test servers share: a folder, a life cycle, and a local process or a container to run in."""

import functools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.services.programs import ROOT
from tests.services.util import wait_until


@functools.cache
def docker_answers():
    if os.environ.get("TESTS_WITHOUT_DOCKER"):
        return False
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except docker.errors.DockerException:
        return False


class Process:
    """A local program."""

    def __init__(self, command, folder, stop_signal=signal.SIGTERM, **popen_options):
        self._command, self._folder, self._options = command, folder, popen_options
        self._stop_signal = stop_signal
        self._log_path = folder / "output.log"
        self._process = None

    def start(self):
        with self._log_path.open("ab") as log:
            self._process = subprocess.Popen(
                self._command,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._options,
            )

    def running(self):
        return self._process is not None and self._process.poll() is None

    def stop(self):
        if self.running():
            self._process.send_signal(self._stop_signal)
            self._process.wait(60)

    remove = stop

    def log(self):
        return self._log_path.read_text(errors="replace")


class Container:
    """The image that deploy/compose.yml pins for `service`. `ports` maps its ports to loopback's."""

    def __init__(self, service, ports, **options):
        from testcontainers.core.container import DockerContainer

        image = yaml.safe_load((ROOT / "deploy/compose.yml").read_text())["services"][service]["image"]
        self._container = DockerContainer(image, **options)
        self._container.ports = {str(inside): ("127.0.0.1", outside) for inside, outside in ports.items()}
        self._created = False

    def start(self):
        if self._created:
            self._container.get_wrapped_container().start()
        else:
            self._container.start()
            self._created = True

    def running(self):
        self._container.reload()
        return self._container.status == "running"

    def stop(self):
        self._container.get_wrapped_container().stop()

    def remove(self):
        self._container.stop()

    def log(self):
        return b"".join(self._container.get_logs()).decode(errors="replace")


class Server:
    """Runs inside `with`. Between, `stop()` and `start()` keep its port and its data."""

    not_ready = ()  # what `_ready` raises while the program is still starting

    def _prepare(self):
        """Fills `self.folder`, and returns the Process or Container to run."""
        raise NotImplementedError

    def _ready(self):
        raise NotImplementedError

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"spiralwatch-{type(self).__name__.lower()}-"))
        self._runner = None
        try:
            self._runner = self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._runner:
            self._runner.remove()
        shutil.rmtree(self.folder)

    def start(self):
        """Returns once the server answers. Does nothing to one that is running."""
        if not self._runner.running():
            self._runner.start()
        wait_until(self._started, 180, ignoring=self.not_ready)

    def _started(self):
        if not self._runner.running():
            raise RuntimeError(f"{type(self).__name__} ended while starting:\n{self.log()[-4000:]}")
        return self._ready()

    def stop(self):
        self._runner.stop()

    def log(self):
        return self._runner.log()
