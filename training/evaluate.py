"""Scores each team with the model that never saw it: python -m training.evaluate CORPUS WORK"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from spiralwatch.classify.metrics import Outcome, score
from spiralwatch.classify.reader import Reader
from spiralwatch.classify.reading import Reading
from training.corpus import rows
from training.teams import FOLDS

CONFIDENCE_BINS = (0.1, 0.3, 0.5, 0.7, 0.9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path, help="the folder that training.build filled")
    options = parser.parse_args()

    readers = {fold: Reader(options.work / fold) for fold in FOLDS}
    reader_of = {team: readers[fold] for fold, teams in FOLDS.items() for team in teams}
    labelled = rows(options.corpus / "labelled.jsonl")
    read = [(row, reader_of[row["source"]].read(row["text"])) for row in labelled]
    _print_scores(read)
    _print_details([(row["label"], reading) for row, reading in read])
    for path in sorted(options.corpus.glob("channels/*.jsonl")):
        flagged = [reader_of[path.stem].read(row["text"]).revision != "none" for row in rows(path)]
        print(f"channel {path.stem}: {np.mean(flagged):.1%} of {len(flagged)} posts read as revisions")


def _print_scores(read: list[tuple[dict, Reading]]) -> None:
    scores = score(
        [
            Outcome(
                team=row["source"],
                revision=row["label"]["revision"] != "none",
                concession=row["label"]["concession"],
                predicted_revision=reading.revision != "none",
                predicted_concession=reading.concession,
                sure=row["label"]["sure"],
                random=row["sampled"] == "random",
            )
            for row, reading in read
        ]
    )
    for name in ("revisions", "clear_revisions", "concessions"):
        found = getattr(scores, name)
        print(f"{name} ({found.labelled}): F1 {found.f1}, precision {found.precision}, recall {found.recall}")
    print(f"share error: {scores.share_error_points:.1f} points")
    for share in scores.shares:
        print(
            f"  {share.team} ({share.posts}): {share.predicted_ratio:.1%}, labelled {share.labelled_ratio:.1%}"
        )


def _print_details(read: list[tuple[dict, Reading]]) -> None:
    hits = [
        (label, reading) for label, reading in read if "none" not in (label["revision"], reading.revision)
    ]
    for field in ("revision", "target"):
        pairs = Counter(f"{label[field]} as {getattr(reading, field)}" for label, reading in hits)
        print(f"{field} of the {len(hits)} revisions found: {dict(sorted(pairs.items()))}")
    confidence = np.array([reading.confidence for _, reading in read])
    revision = np.array([label["revision"] != "none" for label, _ in read])
    bins = np.digitize(confidence, CONFIDENCE_BINS)
    for member in (bins == number for number in np.unique(bins)):
        print(
            f"confidence {confidence[member].mean():.2f} ({member.sum()}): {revision[member].mean():.2f} labelled"
        )


if __name__ == "__main__":
    main()
