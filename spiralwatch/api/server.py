"""Running the application in uvicorn."""

import gc
import logging
import signal
import socket
import sys

import uvicorn

from spiralwatch.alerts.receivers import configured_receivers
from spiralwatch.api.access import check_settings
from spiralwatch.api.app import create_app
from spiralwatch.api.service import Service
from spiralwatch.classify.judge import Judge
from spiralwatch.pipeline import Pipeline
from spiralwatch.settings import BadSettings, Settings
from spiralwatch.store.database import Database

log = logging.getLogger("spiralwatch")


def listen(settings: Settings) -> socket.socket:
    check_settings(settings)
    # Each of these refuses bad settings, which is better said now than when the first page is due.
    configured_receivers(settings)
    if settings.judge:
        Judge(settings)
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise BadSettings(f"cannot listen on {settings.host}:{settings.port}: {error.strerror}") from None


def service_on(database: Database, settings: Settings, listener: socket.socket) -> Service:
    pipeline = Pipeline(database, settings.model_copy(update={"port": listener.getsockname()[1]}))
    pipeline.classifier.read(["Loaded."])  # or the first post would wait for it, and every post fail with it
    return Service(pipeline)


def run(service: Service, listener: socket.socket) -> None:
    """Until the process is told to stop."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    log.setLevel(logging.INFO)
    config = uvicorn.Config(
        create_app(service), log_config=None, access_log=False, timeout_graceful_shutdown=10
    )
    # A read takes the interpreter's lock many times, and waits this long each time behind a batch.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.set_threshold(20_000)  # a batch makes many objects and no cycles
    # uvicorn raises the signal again when it has stopped, which would skip closing the database.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    log.info("watching at %s", service.settings.base_url)
    uvicorn.Server(config).run([listener])
