"""The built-in classifier: reads a post's text on one CPU core, offline. See docs/classifier.md."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spiralwatch.classify.reading import Reading
from spiralwatch.errors import SpiralwatchError

if TYPE_CHECKING:
    from spiralwatch.classify.reader import Reader

PACKAGED_MODEL = Path(__file__).parent / "trained"


class BadModel(SpiralwatchError):
    pass


class BuiltinClassifier:
    """Raises `BadModel` when it first reads."""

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

                try:
                    self._reader = Reader(self._model_dir)
                except Exception as error:  # each of the files' libraries has errors of its own
                    raise BadModel(f"cannot load the classifier in {self._model_dir}: {error}") from None
            return self._reader
