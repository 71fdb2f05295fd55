"""Watches teams of LLM agents, and pages you when one spirals."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spiralwatch.client.client import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from spiralwatch.client import client

    return getattr(client, name)
