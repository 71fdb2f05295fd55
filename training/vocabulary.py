"""Cuts the pretrained model's 128,000 pieces down to those that normalised words need, to fit the artefact."""

import re
from collections.abc import Iterable

WORD_START = "▁"
# The pretrained pieces come in order of frequency.
COMMON_PIECES = 34_000
# What the pretrained model is shown for a word or placeholder that it would not know in that form.
STAND_INS = {"i": "▁I", "`": "▁X", "0": "▁12"}
STAND_INS |= {mark: WORD_START + mark for mark in '"@#>—~(=*'} | {mark: mark for mark in ".,:;!?)%"}
STAND_INS |= {"##'": "'", "##/": "/", "##.": "."} | {name: name for name in ("[CLS]", "[SEP]", "[UNK]")}


def prune(pieces: dict[str, int], words: Iterable[str]) -> dict[str, int]:
    """The pretrained id of each piece kept, in WordPiece spelling: the common ones, and any of `words`."""
    lower = [piece for piece in sorted(pieces, key=pieces.__getitem__) if re.fullmatch("▁?[a-z]+", piece)]
    kept = {_spelling(piece): piece for piece in lower[:COMMON_PIECES]}
    for word in sorted({part for whole in words for part in whole.split("-")}):
        piece = WORD_START + (word[1:].upper() if word.startswith("*") else word)
        if piece in pieces and word.isascii() and word.strip("*").isalpha():
            kept[word] = piece
    return {spelling: pieces[piece] for spelling, piece in (kept | STAND_INS).items()}


def _spelling(piece: str) -> str:
    return piece[1:] if piece.startswith(WORD_START) else f"##{piece}"
