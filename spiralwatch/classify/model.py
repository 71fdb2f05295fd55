"""The scorers of a model folder. Each reads fewer of a post's sentences than the last, and reads them better."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray

from spiralwatch.classify.digest import digests
from spiralwatch.classify.ranker import Ranker, Words
from spiralwatch.classify.wordpiece import WordPiece

RANKER_FILE, SKIMMER_FILE, ENCODER_FILE = "ranker.npy", "skimmer.onnx", "encoder.onnx"
VOCABULARY_FILE = "vocabulary.txt"
REVISION, CONCESSION, RETRACTION, OTHER = range(4)  # the encoder's outputs; the others have the first two
PADDING = -1

_SKIMMED_SENTENCES, _LEAST_SKIMMED_LOGIT = 16, -5.0


class Scored(NamedTuple):
    ranks: NDArray[np.float32]  # the ranker's and the skimmer's logits in one, a row per sentence
    picked: list[int]  # the sentences that the encoder read
    logits: NDArray[np.float32]  # the encoder's, a row per picked sentence


class Model:
    def __init__(self, folder: Path) -> None:
        self.pieces = WordPiece((folder / VOCABULARY_FILE).read_text("utf-8").splitlines())
        self._ranker = Ranker(np.load(folder / RANKER_FILE).astype(np.float32))
        self._skimmer, self._encoder = _session(folder / SKIMMER_FILE), _session(folder / ENCODER_FILE)

    def score(self, sentences: Sequence[Words]) -> Scored:
        ranks = self._rank(sentences)
        picked: list[int] = []
        logits: list[NDArray[np.float32]] = []
        for digest in digests(ranks, [len(words) for words in sentences]):
            picked += digest
            logits += self._read([sentences[at] for at in digest])
        return Scored(ranks, picked, np.array(logits, np.float32).reshape(-1, 4))

    def _rank(self, sentences: Sequence[Words]) -> NDArray[np.float32]:
        ranks = self._ranker.logits(sentences)
        priority = ranks.max(axis=1)
        best = np.argsort(-priority, kind="stable")[:_SKIMMED_SENTENCES]
        best = best[priority[best] >= _LEAST_SKIMMED_LOGIT]
        if len(best):
            ids = padded(self.pieces.start, [self.pieces.encode(sentences[at]) for at in best.tolist()])
            ranks[best] = (ranks[best] + self._skimmer.run(None, {"ids": ids})[0]) / 2
        return ranks

    def _read(self, sentences: Sequence[Words]) -> list[NDArray[np.float32]]:
        encoded = [self.pieces.encode(words) for words in sentences]
        # One digest a run: in a batch, posts would share a quantisation range and change each other's scores.
        ids = np.concatenate([[self.pieces.start], *encoded], dtype=np.int64)
        tokens = self._encoder.run(None, {"ids": ids[None]})[0][0, 1:]
        parts = np.split(tokens, np.cumsum([len(part) for part in encoded[:-1]], dtype=int))
        return [part.mean(axis=0) for part in parts]


def padded(start: int, sequences: Sequence[Sequence[int]]) -> NDArray[np.int64]:
    """A row of token ids for each sequence, after the `start` token."""
    ids = np.full((len(sequences), 1 + max(map(len, sequences))), PADDING, np.int64)
    ids[:, 0] = start
    for row, sequence in zip(ids, sequences, strict=True):
        row[1 : 1 + len(sequence)] = sequence
    return ids


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Folds constants. The next level would fuse SkipLayerNormalization, which costs a third more time.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
