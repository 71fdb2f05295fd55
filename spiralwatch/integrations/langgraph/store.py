"""A store that tells of the writes that pass through it."""

from collections.abc import Iterable
from typing import Any

from langgraph.store.base import BaseStore, Op, PutOp, Result

from spiralwatch.client.sender import log
from spiralwatch.integrations.langgraph.nodes import NodeWatcher


class WatchedStore(BaseStore):
    def __init__(self, store: BaseStore, nodes: NodeWatcher) -> None:
        self.unwatched, self._nodes = store, nodes
        self.supports_ttl, self.ttl_config = store.supports_ttl, store.ttl_config

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "unwatched"), name)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        results = self.unwatched.batch(ops)
        self._report(ops)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        results = await self.unwatched.abatch(ops)
        self._report(ops)
        return results

    def _report(self, ops: list[Op]) -> None:
        for op in ops:
            if isinstance(op, PutOp):
                try:
                    self._nodes.wrote("/".join((*op.namespace, op.key)), op.value)
                except Exception:
                    log.exception("spiralwatch: a write to the store was not recorded")
