"""LangGraph: messages become posts, store writes become memory writes, and interrupts become gates."""

from typing import Any, TypeVar

from langgraph.pregel import Pregel

from spiralwatch.client.client import Reporter
from spiralwatch.integrations import reporter_for
from spiralwatch.integrations.langgraph.nodes import NodeWatcher
from spiralwatch.integrations.langgraph.pauses import PauseWatcher
from spiralwatch.integrations.langgraph.store import WatchedStore

GraphT = TypeVar("GraphT", bound=Pregel[Any, Any, Any, Any])


def watch(graph: GraphT, mission: str | Reporter[Any], *, blocking: bool = True) -> GraphT:
    """A copy of the outermost compiled graph that reports its runs, its subgraphs' included.

    `mission` is a name or a client. With `blocking` off, a long interrupt warns and does not page.
    """
    client = reporter_for(mission)
    nodes = NodeWatcher(client)
    store = graph.store.unwatched if isinstance(graph.store, WatchedStore) else graph.store
    config = (graph.config or {}).copy()
    # Watched again, for its next mission, a graph reports to that one only.
    if isinstance(callbacks := config.get("callbacks"), list):
        config["callbacks"] = [c for c in callbacks if not isinstance(c, NodeWatcher | PauseWatcher)]
    graph = graph.copy({"config": config, "store": None if store is None else WatchedStore(store, nodes)})
    return graph.with_config(callbacks=[nodes, PauseWatcher(client, blocking)])
