"""A wait for a review, a person or anything else, as a `with` block."""

from collections.abc import Callable
from typing import Self

from spiralwatch.events.model import Outcome


class GateWait:
    """Open inside `with` or `async with`. It always closes, and lets an exception pass.

    Unless `outcome` has been set, a block that ends normally is `approved`, one that ends in a timeout
    is `timed_out`, and one that ends in any other exception is `cancelled`.
    """

    def __init__(self, opened: Callable[[], object], closed: Callable[[Outcome], object]) -> None:
        self._opened, self._closed = opened, closed
        self._is_open = False
        self.outcome: Outcome | None = None

    def approve(self) -> None:
        self.outcome = "approved"

    def reject(self) -> None:
        self.outcome = "rejected"

    def __enter__(self) -> Self:
        self.outcome = None
        self._is_open = bool(self._opened())
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if self._is_open:
            self._closed(self.outcome or _outcome_of(raised))

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self.__exit__(raised)


def _outcome_of(raised: type[BaseException] | None) -> Outcome:
    if raised is None:
        return "approved"
    # By name, since the timeouts of subprocess, httpx, requests and model SDKs are no TimeoutError.
    return "timed_out" if any("Timeout" in base.__name__ for base in raised.__mro__) else "cancelled"
