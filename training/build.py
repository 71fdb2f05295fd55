"""Rebuilds the built-in classifier from a corpus folder: python -m training.build CORPUS WORK"""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import msgspec

from spiralwatch.classify.model import ENCODER_FILE, Model, Scored
from spiralwatch.classify.verdict import CALIBRATION_FILE
from training.calibrate import calibrate
from training.corpus import Post, load
from training.recipe import FIRST_RUNS, first_stage, second_stage, write_model
from training.teams import FOLDS

FINAL = "final"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path, help="gets a model folder for each fold, and the final one")
    parser.add_argument(
        "--pretrained", default="cross-encoder/nli-deberta-v3-xsmall", help="a DeBERTa v3, by name or folder"
    )
    parser.add_argument("--jobs", type=int, default=1, help="models trained at once")
    options = parser.parse_args()

    options.work.mkdir(parents=True, exist_ok=True)
    names = [*FOLDS, FINAL]
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        first = partial(first_stage, load(options.corpus), options.pretrained, options.work)
        list(pool.map(first, range(len(FIRST_RUNS))))
        left_out = dict(zip(names, pool.map(partial(_build, options), names), strict=True))
    for name in names:
        others = [pair for fold in FOLDS if fold != name for pair in left_out[fold]]
        (options.work / name / CALIBRATION_FILE).write_bytes(msgspec.json.encode(calibrate(others)) + b"\n")


def _build(options: argparse.Namespace, name: str) -> list[tuple[Post, Scored]]:
    """Trains one model, unless an interrupted run already has, and scores the posts that it has not seen."""
    teams, folder = FOLDS.get(name, ()), options.work / name
    posts = load(options.corpus)
    if not (folder / ENCODER_FILE).exists():
        seen = [post for post in posts if post.team not in teams]
        write_model(second_stage(posts, seen, options.pretrained, options.work, name), seen, folder)
    print(f"{name} is trained", file=sys.stderr)
    model = Model(folder)
    return [
        (post, model.score(post.sentences)) for post in posts if post.kind == "post" and post.team in teams
    ]


if __name__ == "__main__":
    main()
