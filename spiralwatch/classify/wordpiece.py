"""Turns normalised words into the encoder's token ids."""

from collections.abc import Sequence
from functools import lru_cache

# Bounds the encoder's time on gibberish, which falls into many pieces.
MAX_SENTENCE_TOKENS = 80


class WordPiece:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        self.ids = {piece: number for number, piece in enumerate(vocabulary)}
        self.start, self.separator, self._unknown = (self.ids[name] for name in ("[CLS]", "[SEP]", "[UNK]"))
        self._word = lru_cache(maxsize=1 << 15)(self._split)

    def encode(self, words: Sequence[str]) -> list[int]:
        """The ids of one sentence, ending with a separator in place of its full stop."""
        if words[-1] == ".":
            words = words[:-1]
        ids = [number for word in words for number in self._word(word)]
        return [*ids[: MAX_SENTENCE_TOKENS - 1], self.separator]

    def _split(self, word: str) -> tuple[int, ...]:
        return tuple(number for part in word.split("-") for number in self._pieces(part))

    def _pieces(self, part: str) -> list[int]:
        pieces: list[int] = []
        while part:
            prefix = "##" if pieces else ""
            size = next((size for size in range(len(part), 0, -1) if prefix + part[:size] in self.ids), 0)
            if not size:
                return [self._unknown]
            pieces.append(self.ids[prefix + part[:size]])
            part = part[size:]
        return pieces
