"""One module for each agent framework. Each has a `watch`, and needs its framework installed."""

import functools
from typing import Any

from spiralwatch.client.client import Client, Reporter


@functools.cache
def _shared_client() -> Client:
    """A server may watch a new mission with each request, and should not get a thread for each."""
    return Client("")


def reporter_for(mission: str | Reporter[Any]) -> Reporter[Any]:
    return mission if isinstance(mission, Reporter) else _shared_client().for_mission(mission)
