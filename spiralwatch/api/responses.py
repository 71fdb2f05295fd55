"""JSON answers. The routes' dataclasses describe them in OpenAPI, and msgspec writes them."""

from dataclasses import dataclass
from typing import Any

import msgspec
from fastapi import Response


@dataclass
class Problem:
    detail: str


NOT_FOUND: dict[int | str, dict[str, Any]] = {404: {"model": Problem}}


class Json(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)
