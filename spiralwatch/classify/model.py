"""The trained scorers of a model folder: a ranker for every sentence, and an encoder for the likeliest few."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray

from spiralwatch.classify.digest import pick
from spiralwatch.classify.ranker import Ranker, Words
from spiralwatch.classify.wordpiece import WordPiece

ENCODER_FILE, RANKER_FILE, VOCABULARY_FILE = "encoder.onnx", "ranker.npy", "vocabulary.txt"
REVISION, CONCESSION, RETRACTION, OTHER = range(4)  # the encoder's outputs; the ranker has the first two


class Scored(NamedTuple):
    ranks: NDArray[np.float32]  # the ranker's logits, one row per sentence
    picked: list[int]  # the sentences that the encoder read
    logits: NDArray[np.float32]  # the encoder's, one row per picked sentence


class Model:
    def __init__(self, folder: Path) -> None:
        self.pieces = WordPiece((folder / VOCABULARY_FILE).read_text("utf-8").splitlines())
        self._ranker = Ranker(np.load(folder / RANKER_FILE).astype(np.float32))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # The graph is fused already. The one fusion left, SkipLayerNormalization, would cost a third more time.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._encoder = onnxruntime.InferenceSession(
            folder / ENCODER_FILE, options, providers=["CPUExecutionProvider"]
        )

    def score(self, sentences: Sequence[Words]) -> Scored:
        ranks = self._ranker.logits(sentences)
        picked = pick(ranks, [len(words) for words in sentences])
        if not picked:
            return Scored(ranks, picked, np.zeros((0, 4), np.float32))
        encoded = [self.pieces.encode(sentences[at]) for at in picked]
        # One post a run: in a batch, posts would share a quantisation range and change each other's scores.
        ids = np.concatenate([[self.pieces.start], *encoded], dtype=np.int64)
        tokens = self._encoder.run(None, {"ids": ids[None]})[0][0, 1:]
        parts = np.split(tokens, np.cumsum([len(part) for part in encoded[:-1]], dtype=int))
        return Scored(ranks, picked, np.array([part.mean(axis=0) for part in parts]))
