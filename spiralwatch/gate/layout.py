"""What the gate has to know about a kind of memory server."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from spiralwatch.errors import SpiralwatchError
from spiralwatch.gate.backend import Backend
from spiralwatch.guard.protocol import Change, Facts


class BadCall(SpiralwatchError):
    """The gate cannot tell what the call would write."""


class Layout(Protocol):
    write_tools: Collection[str]
    read_tools: Collection[str]
    needs: Collection[str]  # the tools that the gate calls itself
    is_exact: bool  # a call that succeeds does just what `plan` said, so nothing has to be read back

    def additions(self, tool: str, arguments: dict[str, Any]) -> list[Change]:
        """For a call that can only add: all that it may add, as if to empty slots. Raises `BadCall`."""

    async def plan(self, backend: Backend, tool: str, arguments: dict[str, Any]) -> list[Change]:
        """What the call would do to memory as it is now. Raises `BadCall`."""

    async def read(self, backend: Backend, changes: Sequence[Change]) -> list[Facts]:
        """What each change's slot holds now."""

    async def amend(self, backend: Backend, change: Change) -> None:
        """Take a slot from `before` to `after`."""
