"""A server that keeps one value under each key, as a mapping file describes it."""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from spiralwatch.gate.backend import Backend, BackendError, text_of
from spiralwatch.gate.config import Mapping
from spiralwatch.gate.layout import BadCall
from spiralwatch.guard.protocol import Change, Facts
from spiralwatch.text import excerpt


class KeyValue:
    is_exact = False

    def __init__(self, mapping: Mapping) -> None:
        assert mapping.read and mapping.write
        self._mapping, self._read_tool, self._put_tool = mapping, mapping.read, mapping.write[0]
        self.write_tools: Collection[str] = {*mapping.write, *mapping.delete}
        self.read_tools: Collection[str] = {mapping.read, *mapping.read_only}
        self.needs: Collection[str] = {mapping.read, *self.write_tools}

    def additions(self, tool: str, arguments: dict[str, Any]) -> list[Change]:
        return []  # any write may replace a value

    async def plan(self, backend: Backend, tool: str, arguments: dict[str, Any]) -> list[Change]:
        mapping = self._mapping
        parts = [arguments.get(name) for name in mapping.slot]
        for name, part in zip(mapping.slot, parts, strict=True):
            if not isinstance(part, str):
                raise BadCall(f"`{name}` must be given, as a string")
        if tool in mapping.write and mapping.value not in arguments:
            raise BadCall(f"`{mapping.value}` is missing")
        value = arguments[mapping.value] if tool in mapping.write else None
        # Only the last part may hold a slash as it is, so that the name can be taken apart again.
        escaped = [str(part).replace("%", "%25").replace("/", "%2F") for part in parts[:-1]]
        slot = "/".join([*escaped, str(parts[-1])])
        return [Change(slot, "value", await self._get(backend, slot), [] if value is None else [value])]

    async def read(self, backend: Backend, changes: Sequence[Change]) -> list[Facts]:
        return [await self._get(backend, change.slot) for change in changes]

    async def amend(self, backend: Backend, change: Change) -> None:
        """One call replaces a value, so all that is ever left to do is to put one back."""
        await backend.must(self._put_tool, self._key(change.slot) | {self._mapping.value: change.after[0]})

    def _key(self, slot: str) -> dict[str, Any]:
        names = self._mapping.slot
        *escaped, last = slot.split("/", len(names) - 1)
        parts = [part.replace("%2F", "/").replace("%25", "%") for part in escaped]
        return dict(zip(names, [*parts, last], strict=True))

    async def _get(self, backend: Backend, slot: str) -> Facts:
        mapping = self._mapping
        result = await backend.call(self._read_tool, self._key(slot))
        text = text_of(result)
        if mapping.missing and (
            mapping.missing in text if result.is_error else text.startswith(mapping.missing)
        ):
            return []
        if result.is_error:
            raise BackendError(
                f"the memory server refused {self._read_tool}: {excerpt(text)} (if that is how it says that a key"
                " is not there, put those words in the mapping, as `missing`)"
            )
        value = self._at_result(text, result.structured_content) if mapping.result else text or None
        return [] if value is None else [value]

    def _at_result(self, text: str, structured: Any) -> Any:
        """A wrong path is an error, since every key would otherwise look empty and go unguarded."""
        assert self._mapping.result
        documents = [structured] if structured else []
        with contextlib.suppress(ValueError):
            documents.append(msgspec.json.decode(text))
        for value in documents:
            with contextlib.suppress(KeyError, TypeError):
                for field in self._mapping.result.split("."):
                    value = value[field] if value else None
                return value
        if not (text or structured):
            return None
        raise BackendError(
            f"the answer of {self._read_tool} has no `{self._mapping.result}`; check `result` and `missing` in the"
            f" mapping. It was: {excerpt(text)}"
        )
