"""What a classifier says of a post's text, and the interface that every classifier has."""

from collections.abc import Sequence
from typing import Literal, Protocol

import msgspec

Revision = Literal["none", "correction", "retraction"]
Target = Literal["own", "other"]


class Reading(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    revision: Revision = "none"
    target: Target | None = None  # whose claim was revised
    concession: bool = False
    confidence: float = 0.0  # that the post is a revision, 0 to 1
    evidence: str | None = None  # the substring of the text that shows the revision or concession
    unread: bool = False  # the classifier cannot read the text, so it is left out of the share


class Classifier(Protocol):
    def read(self, texts: Sequence[str]) -> list[Reading]:
        """One reading per text. A reading never depends on the other texts of the call. Thread-safe."""
        ...
