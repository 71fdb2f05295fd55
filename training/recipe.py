"""Trains the ranker and the encoder, in two stages, and writes them to a model folder.

The first stage uses no text of any labelled team, so that every fold can start from it.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model, save_model

from spiralwatch.classify.model import ENCODER_FILE, RANKER_FILE, VOCABULARY_FILE
from training.corpus import Post
from training.digests import draw
from training.encoder import Encoder
from training.export import export
from training.ranking import fit_ranker
from training.teams import LABELLED_TEAMS

# For each epoch, the digests drawn from a post of each kind. "other" covers the rest of training/data.
FIRST_EPOCHS = [{"excerpt": 1, "written": 0.25, "written_aimed": 2, "other": 1}] * 2
SECOND_EPOCHS = [
    {"post": 1, "excerpt": 0.15, "written": 0, "written_aimed": 0.5, "written_errors": 2, "other": 0.12}
] * 2
FIRST_RATE, SECOND_RATE, BATCH_SIZE = 1e-4, 6e-5, 32
FROZEN_LAYERS = 4  # in the second stage


def first_stage(posts: list[Post], pretrained: str, checkpoint: Path) -> None:
    torch.manual_seed(0)
    encoder = Encoder(pretrained)
    _fit(encoder, _general(posts), FIRST_EPOCHS, FIRST_RATE)
    save_model(encoder, checkpoint)


def second_stage(posts: list[Post], pretrained: str, checkpoint: Path, folder: Path) -> None:
    encoder = Encoder(pretrained)
    load_model(encoder, checkpoint)
    encoder.body.embeddings.requires_grad_(False)
    encoder.body.encoder.layer[:FROZEN_LAYERS].requires_grad_(False)
    _fit(encoder, posts, SECOND_EPOCHS, SECOND_RATE)

    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / RANKER_FILE, fit_ranker(posts).weights.astype(np.float16))
    (folder / VOCABULARY_FILE).write_text("\n".join(encoder.vocabulary) + "\n", "utf-8")
    weights = {name: tensor.numpy() for name, tensor in encoder.state_dict().items()}
    export(weights, encoder.body.config, folder / ENCODER_FILE)


def _general(posts: list[Post]) -> list[Post]:
    """written_errors answers the mistakes made on the teams' posts, so it is kept with them."""
    return [post for post in posts if post.team not in LABELLED_TEAMS and post.kind != "written_errors"]


def _fit(encoder: Encoder, posts: list[Post], epochs: list[dict[str, float]], learning_rate: float) -> None:
    rng = np.random.default_rng(0)
    # A ranker that has not seen the teams' posts errs on them as it will on new ones.
    ranker = fit_ranker(_general(posts))
    ranks = [ranker.logits(post.sentences) for post in posts]
    encoder.fit([draw(posts, ranks, rates, rng) for rates in epochs], learning_rate, BATCH_SIZE, rng)
