"""One module for each agent framework. Each has a `watch`, and needs its framework installed."""

from typing import Any

from spiralwatch.client.client import Client, Reporter


def reporter_for(mission: str | Reporter[Any]) -> Reporter[Any]:
    return mission if isinstance(mission, Reporter) else Client(mission)
