"""The built-in classifier: reads a post's text on one CPU core, offline."""

import re
from collections.abc import Sequence
from pathlib import Path

from spiralwatch.classify.reading import Reading

_RETRACTION = re.compile(r"\b(retract|withdraw|scratch that|disregard|was wrong)", re.IGNORECASE)
_CORRECTION = re.compile(r"\b(correction|misread|my mistake|overstate|i meant)", re.IGNORECASE)
_CONCESSION = re.compile(r"\b(you're right|you are right|concede)", re.IGNORECASE)


class BuiltinClassifier:
    def __init__(self, model_dir: Path | None = None) -> None:
        self._model_dir = model_dir

    def read(self, texts: Sequence[str]) -> list[Reading]:
        return [_read(text) for text in texts]


def _read(text: str) -> Reading:
    retraction = _RETRACTION.search(text)
    found = retraction or _CORRECTION.search(text)
    if not found:
        return Reading(confidence=0.05)
    return Reading(
        revision="retraction" if retraction else "correction",
        target="own",
        concession=bool(_CONCESSION.search(text)),
        confidence=0.6,
        evidence=found.group(),
    )
