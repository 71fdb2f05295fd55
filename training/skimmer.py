"""Trains the skimmer: a small convolutional network that gives the ranker's best sentences a second opinion."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import dropout, pad, relu

from spiralwatch.classify.cues import FAMILIES_OF
from spiralwatch.classify.model import PADDING, padded
from training.corpus import Post
from training.digests import blurred
from training.encoder import Encoder
from training.optimising import batched, descend, known_loss

WIDTH, DILATIONS = 64, (1, 2)
FAMILY_SCALE, DROPOUT = 6.0, 0.1
EPOCHS, BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 8, 128, 3e-3, 0.1
# How often a sentence is drawn in an epoch: by the kind of its post, and less if it is plainly harmless.
RATES, HARMLESS_RATE = {"replies": 0.3, "written": 0.2}, 0.5

Example = tuple[list[int], np.ndarray]


class Skimmer(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.pieces = encoder.pieces
        self.meanings = _meanings(encoder)
        self.narrow = nn.Linear(self.meanings.shape[1], WIDTH)
        self.windows = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.widen = nn.Linear(WIDTH, 2 * WIDTH)
        self.hidden = nn.Linear(2 * WIDTH, WIDTH)
        self.head = nn.Linear(WIDTH, 2)
        self.head.bias.data -= 3

    def forward(self, sentences: list[list[int]]) -> torch.Tensor:
        ids = torch.from_numpy(padded(self.pieces.start, sentences))
        present = (ids != PADDING)[..., None]
        with torch.autocast("cpu", torch.bfloat16):
            x = dropout(self.narrow(self.meanings[ids]), DROPOUT, self.training) * present
            for window, step in zip(self.windows, DILATIONS, strict=True):
                around = pad(x, (0, 0, step, step))
                x = (
                    x
                    + relu(window(torch.cat([around[:, : -2 * step], x, around[:, 2 * step :]], -1)))
                    * present
                )
            found = (relu(self.widen(x)) * present).amax(dim=1)
        return self.head(relu(self.hidden(found.float())))

    def loss(self, examples: list[Example]) -> torch.Tensor:
        sentences, labels = zip(*examples, strict=True)
        return known_loss(self(list(sentences)), np.array(labels)) / len(examples)

    def fit(self, posts: list[Post]) -> None:
        rng = np.random.default_rng(0)
        batches = []
        for _ in range(EPOCHS):
            examples = [
                (self.pieces.encode(blurred(words, rng)), labels)
                for post in posts
                for words, labels in zip(post.sentences, post.each[:, :2], strict=True)
                if rng.random() < RATES.get(post.kind, 1) * (HARMLESS_RATE if max(labels) < 0.015 else 1)
            ]
            batches += batched(examples, BATCH_SIZE, lambda example: len(example[0]), rng)
        optimizer = torch.optim.AdamW(self.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
        descend(optimizer, self.loss, batches)
        self.eval()


def _meanings(encoder: Encoder) -> torch.Tensor:
    """For each piece, its pretrained embedding and the cue families that it is in."""
    embeddings = encoder.body.embeddings
    table = embeddings.LayerNorm(embeddings.word_embeddings.weight).detach()
    table = table - table.mean(dim=0)
    families = sorted({family for names in FAMILIES_OF.values() for family in names})
    member = [[family in FAMILIES_OF.get(piece, ()) for family in families] for piece in encoder.vocabulary]
    return torch.cat([table / table.std(), FAMILY_SCALE * torch.tensor(member)], dim=1).bfloat16()
