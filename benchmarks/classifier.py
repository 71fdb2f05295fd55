"""Speed of the built-in classifier on one core: python benchmarks/classifier.py POSTS.jsonl..."""

import argparse
import json
import statistics
import time
from pathlib import Path

from spiralwatch.classify.builtin import BuiltinClassifier

MEGABYTE_OF = ("a\n", "I was wrong. ", '" a', "```a\n", "a_", "xqz ", "中", "a:", "a:\n\n", "<pre>")


def cpu_seconds(classifier: BuiltinClassifier, texts: list[str]) -> float:
    """CPU time, so that other work on the machine hardly counts."""
    start = time.process_time()
    classifier.read(texts)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="one JSON object a line, with a text")
    parser.add_argument("--model-dir", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    classifier = BuiltinClassifier(options.model_dir)
    print(f"loading: {cpu_seconds(classifier, ['hello']):.2f} s")
    for path in options.files:
        with path.open(encoding="utf-8") as lines:
            texts = [json.loads(line)["text"] for line in lines if line.strip()]
        rates = [len(texts) / cpu_seconds(classifier, texts) for _ in range(options.runs)]
        print(
            f"{path.name}: {statistics.median(rates):.0f} posts a second ({min(rates):.0f}–{max(rates):.0f}),"
            f" {len(texts)} posts of {statistics.mean(map(len, texts)):.0f} characters"
        )
    slowest = max(cpu_seconds(classifier, [unit * (1_000_000 // len(unit))]) for unit in MEGABYTE_OF)
    print(f"slowest post of a million characters: {slowest:.2f} s")


if __name__ == "__main__":
    main()
