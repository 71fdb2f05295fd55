"""One of the service's loops, beside a test."""

import contextlib

from anyio.from_thread import start_blocking_portal


@contextlib.contextmanager
def running(*loops):
    """Each is an async function that never returns. One that fails, fails the test."""
    with start_blocking_portal() as portal:
        futures = [portal.start_task_soon(loop) for loop in loops]
        try:
            yield
        finally:
            for future in futures:
                if not future.cancel():
                    future.result()
