"""Ports and waiting."""

import random
import socket
import time

# Below the kernel's range for outgoing connections, so that none of those takes a stopped server's port.
_PORTS = range(15_000, 32_000)
_handed_out = set()


def free_port():
    """A loopback port that is unused, and that this process has not been given before."""
    while True:
        port = random.SystemRandom().choice(_PORTS)  # tests seed the shared generator
        if port in _handed_out:
            continue
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        _handed_out.add(port)
        return port


def wait_until(check, timeout_s=30, *, ignoring=()):
    """The first true value that `check()` returns. Exceptions in `ignoring` mean "not yet"."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            if last := check():
                return last
        except ignoring as error:
            last = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"still {last!r} after {timeout_s} s")
        time.sleep(0.05)
