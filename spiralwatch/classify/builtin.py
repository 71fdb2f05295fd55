"""The built-in classifier: reads a post's text on one CPU core, offline. See docs/classifier.md."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spiralwatch.classify.reading import Reading

if TYPE_CHECKING:
    from spiralwatch.classify.reader import Reader

PACKAGED_MODEL = Path(__file__).parent / "trained"


class BuiltinClassifier:
    def __init__(self, model_dir: Path | None = None) -> None:
        self._model_dir = model_dir or PACKAGED_MODEL
        self._reader: Reader | None = None
        self._loading = threading.Lock()

    def read(self, texts: Sequence[str]) -> list[Reading]:
        return [self._loaded().read(text) for text in texts]

    def _loaded(self) -> "Reader":
        """Deferred, so that a command with no text to read starts at once."""
        with self._loading:
            if self._reader is None:
                from spiralwatch.classify.reader import Reader

                self._reader = Reader(self._model_dir)
            return self._reader
