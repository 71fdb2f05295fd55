"""A database of each released format goes on opening, whole. To add one: `python -m tests.store.test_released NAME`.

Never rewrite a dump: it stands for the databases that users have.
"""

import contextlib
import json
import sqlite3
import sys
import tempfile
from pathlib import Path

import pytest

from spiralwatch.pipeline import actions
from tests.support import HOUR, T0, Harness, event, gate, post, posts, write

RELEASED = Path(__file__).parent / "released"
STORY = [
    event("mission", state="started", labels={"model": "big"}, ts=T0 - 2 * HOUR),
    gate("opened", kind="review", ts=T0 - 2 * HOUR),
    post("finding", text="The chat leaks.", id="f", ts=T0 - HOUR),
    write("bo", "Never read the chat.", "rule", derived_from="f", id="w", ts=T0 - HOUR),
    post(None, text="a retraction and a concession", reply_to="f", id="r", ts=T0 - HOUR),
    event("criterion", criterion="c"),
    event("marker", name="observer"),
    event("label", post="r", warranted=False),
    *posts(50, 0.5),
    *(write(agent, value) for agent, value in zip(("ana", "bo") * 2, ("Use A", "Use B") * 2, strict=True)),
]


def is_part_of(old, new):
    """A later release may add to a summary, and may word its diagnosis anew."""
    if isinstance(old, dict):
        return all(key == "diagnosis" or is_part_of(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(is_part_of, old, new)) if isinstance(old, list) else old == new


@pytest.mark.parametrize("dump", sorted(RELEASED.glob("*.sql")), ids=lambda dump: dump.stem)
def test_a_released_database_opens_and_its_mission_carries_on(dump, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(dump.read_text())
    with Harness(database=f"sqlite:///{tmp_path}/old.db") as harness:
        assert is_part_of(json.loads(dump.with_suffix(".json").read_text()), harness.health())
        assert b"".join(actions.export(harness.reader, "m")).count(b"\n") == len(STORY)
        assert harness.send(STORY[2:5]).duplicates == 3
        pending = len(harness.pages())
        harness.send(write("ana", "use a"), write("bo", None, "rule"), gate("closed"), STORY[5])
        assert {(page["name"], page["state"]) for page in harness.pages()[pending:]} == {
            ("ReversalSpiral", "firing"),
            ("GateDark", "resolved"),
        }
        assert (harness.health()["memory"]["residue"], harness.health()["corrections"]["criteria"]) == ([], 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with Harness(database=f"sqlite:///{folder}/new.db") as writer:
            writer.send(STORY)
            (RELEASED / f"{sys.argv[1]}.json").write_text(json.dumps(writer.health()) + "\n")
        (RELEASED / f"{sys.argv[1]}.sql").write_text(
            "\n".join(sqlite3.connect(f"{folder}/new.db").iterdump()) + "\n"
        )
