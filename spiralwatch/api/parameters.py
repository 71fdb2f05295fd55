"""Parameters that several routes take."""

from typing import Annotated

from fastapi import Path, Query

_LARGEST_ID = 2**53

MissionName = Annotated[str, Path(description="Any name. Its slashes may be percent-encoded or not.")]
AlertId = Annotated[int, Path(ge=1, le=_LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Before = Annotated[int | None, Query(ge=1, le=_LARGEST_ID, description="The `next` of the page before.")]
