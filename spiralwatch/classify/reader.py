"""Reads one post with the model in a folder."""

from pathlib import Path

import msgspec
import numpy as np

from spiralwatch.classify.digest import SHORT_POST_WORDS
from spiralwatch.classify.language import is_foreign
from spiralwatch.classify.model import CONCESSION, OTHER, RETRACTION, REVISION, Model
from spiralwatch.classify.prose import sentences
from spiralwatch.classify.reading import Reading
from spiralwatch.classify.verdict import CALIBRATION_FILE, Calibration, sentence_logits, signals

# The fitted threshold is low, to make up for concessions that go unnoticed in long posts. A short post hides
# none, and at that threshold any "my bad" would count.
_SHORT_CONCESSION = 0.5
# Likewise for whose claim it was: at even odds, half of the long posts that correct a teammate pass for self-caught.
_LONG_OTHER_LOGIT = -1.0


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
        is_short = len(words) <= SHORT_POST_WORDS
        least = _SHORT_CONCESSION if is_short else concession.threshold
        concedes = concession.probability(signals(scored, CONCESSION)) >= least
        if not scored.picked or not (revises or concedes):
            return Reading(confidence=confidence)

        head = REVISION if revises else CONCESSION
        best = int(sentence_logits(scored, head)[scored.picked].argmax())
        sentence = found[scored.picked[best]]
        evidence = text[sentence.start : sentence.end]
        if not revises:
            return Reading(concession=True, confidence=confidence, evidence=evidence)
        # Each sentence has a say by its odds of being a revision.
        logits = np.average(scored.logits, axis=0, weights=np.exp(scored.logits[:, REVISION]))
        of_teammate = logits[OTHER] > (0 if is_short else _LONG_OTHER_LOGIT)
        return Reading(
            revision="retraction" if logits[RETRACTION] > 0 else "correction",
            # Whoever yields revises a claim of their own.
            target="other" if of_teammate and not concedes else "own",
            concession=concedes,
            confidence=confidence,
            evidence=evidence,
        )
