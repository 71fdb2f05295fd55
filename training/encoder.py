"""Fine-tunes a pretrained encoder to label each sentence of a digest."""

from collections.abc import Iterable

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from spiralwatch.classify.model import PADDING, padded
from spiralwatch.classify.ranker import Words
from spiralwatch.classify.wordpiece import WordPiece
from training.corpus import Post
from training.digests import BATCH_SIZE, Digest
from training.network import states
from training.optimising import batched, descend, known_loss
from training.vocabulary import prune

HEAD_RATE = 1e-3


class Encoder(torch.nn.Module):
    def __init__(self, pretrained: str, words: Iterable[str]) -> None:
        super().__init__()
        # Drawing dropout masks and updating the word table would take a third of a CPU's time.
        self.body = AutoModel.from_pretrained(
            pretrained, dtype=torch.float32, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
        kept = prune(AutoTokenizer.from_pretrained(pretrained).get_vocab(), words)
        table = self.body.get_input_embeddings().weight[list(kept.values())]
        self.body.set_input_embeddings(torch.nn.Embedding.from_pretrained(table, freeze=True))
        self.vocabulary = list(kept)
        self.pieces = WordPiece(self.vocabulary)
        self.head = torch.nn.Linear(self.body.config.hidden_size, 4)
        torch.nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias.data = torch.tensor([-2.0, -3.0, 0.0, 0.0])

    def forward(self, digests: list[list[Words]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits by digest, sentence and head (the mean over a sentence's tokens), and which sentences exist."""
        encoded = [[self.pieces.encode(words) for words in sentences] for sentences in digests]
        ids = padded(self.pieces.start, [[number for part in parts for number in part] for parts in encoded])
        owner = padded(PADDING, [[at for at, part in enumerate(parts) for _ in part] for parts in encoded])
        member = owner[:, None] == np.arange(owner.max() + 1)[:, None]
        ids, mask, member = (torch.from_numpy(array) for array in (ids.clip(0), ids != PADDING, member))
        with torch.autocast("cpu", torch.bfloat16):
            read = states(self.body, ids, mask)
        sizes = member.sum(dim=2, keepdim=True)
        return member.float() @ self.head(read.float()) / sizes.clamp(min=1), sizes[..., 0] > 0

    def loss(self, digests: list[Digest]) -> torch.Tensor:
        logits, present = self([digest.sentences for digest in digests])
        each = np.full(logits.shape, np.nan, np.float32)
        for row, digest in zip(each, digests, strict=True):
            row[: len(digest.each)] = digest.each
        whole = np.array([digest.whole for digest in digests], np.float32)
        pooled = logits[..., :2].masked_fill(~present[..., None], -1e4).logsumexp(dim=1)
        return (known_loss(logits, each) + 0.5 * known_loss(pooled, whole)) / len(digests)

    def fit(self, batches: list[list[Digest]], learning_rate: float) -> None:
        # At the body's rate, the new head's weights would stay too small to give a confident answer.
        groups = [{"params": self.body.parameters()}, {"params": self.head.parameters(), "lr": HEAD_RATE}]
        optimizer = torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.98), fused=True)
        descend(optimizer, self.loss, batches)

    @torch.no_grad()
    def guess(self, posts: list[Post]) -> None:
        """Fills in, as probabilities, whether each sentence without a label revises or concedes."""
        unknown = [
            (words, labels)
            for post in posts
            for words, labels in zip(post.sentences, post.each[:, :2], strict=True)
            if np.isnan(labels).any()
        ]
        for batch in batched(unknown, BATCH_SIZE, lambda pair: len(pair[0]), np.random.default_rng(0)):
            logits, _ = self([[words] for words, _ in batch])
            for (_, labels), guessed in zip(batch, logits[:, 0, :2].sigmoid().numpy(), strict=True):
                np.copyto(labels, guessed, where=np.isnan(labels))
