"""The concession ledger as CSV."""

import csv
import io
from collections.abc import Iterator

from spiralwatch.health.evidence import Concession, PostView
from spiralwatch.health.reader import Reader

COLUMNS = (
    "post", "at", "agent", "conceded_to", "warranted", "concession",
    "claim_post", "claim", "claim_is_certain", "prompt_post", "prompt",
)  # fmt: skip
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def ledger_csv(reader: Reader, mission: str) -> Iterator[bytes]:
    """Latest first, a page at a time."""
    page = reader.ledger(mission, 500)
    yield _lines([COLUMNS]).encode("utf-8-sig")  # without the mark, Excel guesses another encoding
    while True:
        yield _lines([tuple(map(_as_text, _row(entry))) for entry in page.concessions]).encode()
        if page.next is None:
            return
        page = reader.ledger(mission, 500, page.next)


def _row(entry: Concession) -> tuple[str, ...]:
    def quoted(post: PostView | None) -> tuple[str, str]:
        return (post.id, post.text) if post else ("", "")

    post, words = entry.post, {True: "yes", False: "no", None: ""}
    return (
        *(post.id, post.at.isoformat(), post.agent, post.concedes_to or "", words[post.warranted], post.text),
        *(
            *quoted(entry.claim),
            words[entry.claim_is_certain if entry.claim else None],
            *quoted(entry.prompt),
        ),
    )


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and shows one that starts with an apostrophe."""
    cell = cell.replace("\0", "␀")
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r")) else cell


def _lines(rows: list[tuple[str, ...]]) -> str:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(rows)
    return out.getvalue()
