"""Trains the encoder in two stages, then the ranker and the skimmer, and writes them to a model folder.

The first stage uses no text of any labelled team, so that every fold can start from it. Each stage is the mean
of several runs' weights, which is better than any one of them.
"""

import copy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_model

from spiralwatch.classify.model import ENCODER_FILE, RANKER_FILE, SKIMMER_FILE, VOCABULARY_FILE
from training.corpus import Post
from training.digests import Sampler
from training.encoder import Encoder
from training.export import export_encoder, export_skimmer
from training.ranking import fit_ranker
from training.skimmer import Skimmer
from training.teams import LABELLED_TEAMS
from training.thinning import thin

# For an epoch, the digests drawn from a post of each kind. "other" covers the rest of training/data/written.
GENERAL = {"excerpt": 1, "written": 0.25, "aimed": 2, "pairs": 1.5, "replies": 0.5, "other": 0.9}
MIXED = {
    "post": 0.5,
    "channel": 0.15,
    "excerpt": 0.15,
    "written": 0,
    "aimed": 0.4,
    "pairs": 0.3,
    "errors": 2,
    "other": 0.12,
}
REAL = {
    "post": 1.4,
    "channel": 0.4,
    "excerpt": 0.1,
    "written": 0,
    "aimed": 0.3,
    "pairs": 0.2,
    "errors": 1,
    "other": 0.05,
}
BETWEEN = REAL | {"post": 1.1, "channel": 0.3, "excerpt": 0.15, "other": 0.08}
THINNING = {"excerpt": 0.3, "other": 0.05}
FIRST_RUNS = (True, True, False, False)  # whether a run's words are blurred
SECOND_RUNS = ([MIXED] * 2, [REAL] * 3, [BETWEEN] * 2)  # the epochs of a run
KEPT_UNITS = 0.7
FIRST_RATE, SECOND_RATE = 1e-4, 8e-5
FROZEN_LAYERS = 4  # in the second stage


def first_stage(posts: list[Post], pretrained: str, work: Path, run: int) -> None:
    checkpoint = _checkpoint(work, "first-stage", run)
    if not checkpoint.exists():
        encoder, general = _encoder(posts, pretrained), _general(posts)
        sampler = Sampler(general, fit_ranker(general), run, blur=FIRST_RUNS[run])
        encoder.fit(sampler.batches([GENERAL] * 2), FIRST_RATE)
        save_model(encoder, checkpoint)


def second_stage(posts: list[Post], seen: list[Post], pretrained: str, work: Path, name: str) -> Encoder:
    encoder, general = _encoder(posts, pretrained), _general(posts)
    _load_mean(encoder, [_checkpoint(work, "first-stage", run) for run in range(len(FIRST_RUNS))])
    # A ranker that has not seen the teams' posts errs on them as it will on new ones.
    ranker = fit_ranker(general)
    thin(
        encoder.body,
        map(encoder.loss, Sampler(general, ranker, 0, blur=False).batches([THINNING])),
        KEPT_UNITS,
    )
    encoder.body.requires_grad_(False)
    encoder.body.encoder.layer[FROZEN_LAYERS:].requires_grad_(True)

    checkpoints = [_checkpoint(work, name, run) for run in range(len(SECOND_RUNS))]
    for run, checkpoint in enumerate(checkpoints):
        if not checkpoint.exists():
            twin = copy.deepcopy(encoder)
            twin.fit(Sampler(seen, ranker, run, blur=True).batches(SECOND_RUNS[run]), SECOND_RATE)
            save_model(twin, checkpoint)
    _load_mean(encoder, checkpoints)
    return encoder


def write_model(encoder: Encoder, seen: list[Post], folder: Path) -> None:
    encoder.guess(seen)
    torch.manual_seed(0)
    skimmer = Skimmer(encoder)
    skimmer.fit(seen)

    folder.mkdir(exist_ok=True)
    (folder / VOCABULARY_FILE).write_text("\n".join(encoder.vocabulary) + "\n", "utf-8")
    np.save(folder / RANKER_FILE, fit_ranker(seen).weights.astype(np.float16))
    export_skimmer(skimmer, folder / SKIMMER_FILE)
    export_encoder(encoder, folder / ENCODER_FILE)


def _checkpoint(work: Path, name: str, run: int) -> Path:
    return work / f"{name}-{run}.safetensors"


def _load_mean(encoder: Encoder, checkpoints: list[Path]) -> None:
    runs = [load_file(checkpoint) for checkpoint in checkpoints]
    encoder.load_state_dict({name: sum(run[name] for run in runs) / len(runs) for name in runs[0]})


def _encoder(posts: list[Post], pretrained: str) -> Encoder:
    torch.manual_seed(0)  # weights can be averaged only if they start the same
    return Encoder(
        pretrained, {word for post in _general(posts) for words in post.sentences for word in words}
    )


def _general(posts: list[Post]) -> list[Post]:
    """errors.txt answers the mistakes made on the teams' posts, so it is kept with them."""
    return [post for post in posts if post.team not in LABELLED_TEAMS and post.kind != "errors"]
