"""Reads a file of training/data/written into rows like those of the corpus."""

import re
from collections.abc import Iterator
from pathlib import Path

from training.labels import from_code

WRITTEN = Path(__file__).parent / "data" / "written"
_EVIDENCE = re.compile(r"\[\[(.+?)\]\]", re.DOTALL)


def written_rows(path: Path) -> Iterator[dict]:
    for line in path.read_text("utf-8").splitlines():
        code, text = line.replace("\\n", "\n").split(" | ", 1)
        yield {
            "text": _EVIDENCE.sub(r"\1", text),
            "label": from_code(code),
            "evidence": _EVIDENCE.findall(text),
        }
