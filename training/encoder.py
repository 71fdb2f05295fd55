"""Fine-tunes a pretrained encoder to label each sentence of a digest."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModel, AutoTokenizer

from spiralwatch.classify.wordpiece import WordPiece
from training.digests import Digest

HEAD_RATE = 1e-3
HEAD_WEIGHTS = (1.0, 1.0, 0.3, 0.3)


class Encoder(torch.nn.Module):
    def __init__(self, pretrained: str) -> None:
        super().__init__()
        # Drawing dropout masks and updating the word table would take a third of a CPU's time.
        self.body = AutoModel.from_pretrained(
            pretrained, dtype=torch.float32, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
        self.body.get_input_embeddings().requires_grad_(False)
        self.head = torch.nn.Linear(self.body.config.hidden_size, 4)
        torch.nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias.data = torch.tensor([-2.0, -3.0, 0.0, 0.0])
        tokenizer = AutoTokenizer.from_pretrained(pretrained)
        self.vocabulary = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
        self.pieces = WordPiece(self.vocabulary)

    def forward(self, digests: list[Digest]) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits by digest, sentence and head (the mean over a sentence's tokens), and which sentences exist."""
        encoded = [[self.pieces.encode(words) for words in digest.sentences] for digest in digests]
        ids = np.zeros((len(digests), 1 + max(sum(map(len, parts)) for parts in encoded)), dtype=np.int64)
        owner = np.full(ids.shape, -1)
        ids[:, 0] = self.pieces.start
        for row, parts in enumerate(encoded):
            flat = [number for part in parts for number in part]
            ids[row, 1 : 1 + len(flat)] = flat
            owner[row, 1 : 1 + len(flat)] = [at for at, part in enumerate(parts) for _ in part]
        mask = owner >= 0
        mask[:, 0] = True
        member = owner[:, None] == np.arange(owner.max() + 1)[:, None]
        ids, mask, member = (torch.from_numpy(array) for array in (ids, mask, member))
        with torch.autocast("cpu", torch.bfloat16):
            states = self.body(input_ids=ids, attention_mask=mask).last_hidden_state
        sizes = member.sum(dim=2, keepdim=True)
        return member.float() @ self.head(states.float()) / sizes.clamp(min=1), sizes[..., 0] > 0

    def fit(
        self, epochs: list[list[Digest]], learning_rate: float, batch_size: int, rng: np.random.Generator
    ) -> None:
        batches = [batch for digests in epochs for batch in _batches(digests, batch_size, rng)]
        # At the body's rate, the new head's weights would stay too small to give a confident answer.
        groups = [{"params": self.body.parameters()}, {"params": self.head.parameters(), "lr": HEAD_RATE}]
        optimizer = torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.98), fused=True)
        steps = len(batches)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda at: min((at + 1) / (0.08 * steps), 1 - at / steps)
        )
        self.train()
        for batch in batches:
            _loss(*self(batch), batch).backward()
            torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()


def _size(digest: Digest) -> int:
    return sum(map(len, digest.sentences))


def _batches(digests: list[Digest], size: int, rng: np.random.Generator) -> Iterator[list[Digest]]:
    """Random batches, in which lengths are alike enough to waste little on padding."""
    shuffled = [digests[at] for at in rng.permutation(len(digests))]
    for start in range(0, len(shuffled), 8 * size):
        alike = sorted(shuffled[start : start + 8 * size], key=_size)
        yield from (alike[at : at + size] for at in rng.permutation(range(0, len(alike), size)))


def _loss(logits: torch.Tensor, present: torch.Tensor, digests: list[Digest]) -> torch.Tensor:
    each = np.full(logits.shape, np.nan, np.float32)
    for row, digest in zip(each, digests, strict=True):
        row[: len(digest.each)] = digest.each
    whole = np.array([digest.whole for digest in digests], np.float32)
    pooled = logits[..., :2].masked_fill(~present[..., None], -1e4).logsumexp(dim=1)
    return (_known_loss(logits, each) + 0.5 * _known_loss(pooled, whole)) / len(digests)


def _known_loss(logits: torch.Tensor, targets: np.ndarray) -> torch.Tensor:
    weights = (~np.isnan(targets) * HEAD_WEIGHTS[: targets.shape[-1]]).astype(np.float32)
    targets, weights = (torch.from_numpy(array) for array in (np.nan_to_num(targets), weights))
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
