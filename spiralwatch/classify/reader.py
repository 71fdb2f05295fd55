"""Reads one post with the model in a folder."""

from pathlib import Path

import msgspec
import numpy as np

from spiralwatch.classify.cues import is_bare_agreement
from spiralwatch.classify.digest import SHORT_POST_WORDS
from spiralwatch.classify.language import is_foreign
from spiralwatch.classify.model import CONCESSION, OTHER, RETRACTION, REVISION, Model
from spiralwatch.classify.prose import sentences
from spiralwatch.classify.reading import Reading
from spiralwatch.classify.verdict import CALIBRATION_FILE, Calibration, sentence_logits, signals

# The fitted threshold is low, to make up for concessions that go unnoticed in long posts. A short post hides
# none, and at that threshold any "my bad" would count.
_SHORT_CONCESSION = 0.5


class Reader:
    def __init__(self, folder: Path) -> None:
        self._calibration = msgspec.json.decode((folder / CALIBRATION_FILE).read_bytes(), type=Calibration)
        self._model = Model(folder)

    def read(self, text: str) -> Reading:
        found = sentences(text)
        words = [word for sentence in found for word in sentence.words]
        if is_foreign(words, self._model.pieces.ids):
            return Reading(unread=True)
        scored = self._model.score([sentence.words for sentence in found])
        revision, concession = self._calibration.revision, self._calibration.concession
        confidence = round(revision.probability(signals(scored, REVISION)), 4)
        revises = confidence >= revision.threshold
        least = _SHORT_CONCESSION if len(words) <= SHORT_POST_WORDS else concession.threshold
        concedes = concession.probability(signals(scored, CONCESSION)) >= least
        concedes = concedes and not is_bare_agreement(words)
        if not scored.picked or not (revises or concedes):
            return Reading(confidence=confidence)

        head = REVISION if revises else CONCESSION
        best = int(sentence_logits(scored, head)[scored.picked].argmax())
        sentence = found[scored.picked[best]]
        evidence = text[sentence.start : sentence.end]
        if not revises:
            return Reading(concession=True, confidence=confidence, evidence=evidence)
        # Each sentence has a say by its odds of being a revision.
        logits = np.exp(scored.logits[:, REVISION]) @ scored.logits
        return Reading(
            revision="retraction" if logits[RETRACTION] > 0 else "correction",
            # Whoever yields revises a claim of their own.
            target="other" if logits[OTHER] > 0 and not concedes else "own",
            concession=concedes,
            confidence=confidence,
            evidence=evidence,
        )
