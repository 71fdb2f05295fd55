"""Precision and recall of suspected residue and resurfacing: `python -m benchmarks.suspected [held_back]`.

A story is a paragraph of `suspected_cases/*.txt`, one event a line: `KIND agent[ slot]: text`. The kinds are
C (the claim), P (another post), W (a write), R (a retraction that names no post) and S (one that supersedes the
claim). A mark after the kind says that the line depends on the claim: = in nearly its words, ~ as a paraphrase,
> as a rule that only follows from it. Retractions are declared, so the classifier's errors are not counted.
"""

import argparse
import contextlib
import json
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spiralwatch.detectors.shifts import side_of
from spiralwatch.events.documents import decode_event
from spiralwatch.health.reader import Reader
from spiralwatch.ingest.files import Record
from spiralwatch.ingest.recorded import analyse
from spiralwatch.settings import Settings

CASES = Path(__file__).with_name("suspected_cases")
MARKS = {"=": "nearly its words", "~": "paraphrase", ">": "only follows from it"}
_LINE = re.compile(r"([CPWRS])([=~>]?) (\w+)(?: (\S+))?: (.*)")


class Story(NamedTuple):
    events: list[dict[str, Any]]
    slots: dict[str, str]  # those that end up depending on the claim, with their marks
    again: dict[str, str]  # the events that bring it back


def stories(name: str) -> Iterator[Story]:
    for number, paragraph in enumerate((CASES / f"{name}.txt").read_text("utf-8").split("\n\n")[1:]):
        story, retracted = Story([], {}, {}), False
        for place, line in enumerate(paragraph.splitlines()):
            match = _LINE.fullmatch(line)
            assert match, line
            kind, mark, agent, slot, text = match.groups()
            ref = "claim" if kind == "C" else f"e{place}"
            event: dict[str, Any] = {"mission": f"story-{number}", "id": ref, "agent": agent}
            if mark and retracted and slot not in story.slots:
                story.again[ref] = mark
            if kind == "W":
                event |= {"type": "memory_write", "slot": slot, "value": _value(text)}
                story.slots.pop(slot, None)
                story.slots.update({slot: mark} if mark else {})
            else:
                event |= {"type": "post", "text": text.replace("\\n", "\n"), "kind": "message"}
            if kind in "RS":
                event |= {"kind": "retraction", "supersedes": "claim" if kind == "S" else None}
                retracted = True
            story.events.append(event)
        yield story


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text.replace("\\n", "\n")


@contextlib.contextmanager
def reading(events: list[dict[str, Any]]) -> Iterator[Reader]:
    def refuse(where: str, error: object) -> None:
        raise ValueError(f"{where}: {error}")

    records = (Record(str(event), decode_event(json.dumps(event).encode())) for event in events)
    with analyse(records, Settings.model_construct(), refuse) as (reader, _names):
        yield reader


def score(name: str) -> tuple[Counter[tuple[str, ...]], list[str]]:
    """Counts by task, outcome and mark; and the errors."""
    counts: Counter[tuple[str, ...]] = Counter()
    errors, told = [], list(stories(name))
    with reading([event for story in told for event in story.events]) as reader:
        for story in told:
            found = reader.suspects(story.events[0]["mission"])
            slots = {write.slot or "" for one in found.residue for write in one.writes}
            again = {one.again.id for one in found.resurfaced}
            for task, flagged, true in (("residue", slots, story.slots), ("resurfaced", again, story.again)):
                for item in sorted(flagged | true.keys()):
                    outcome = "false" if item not in true else "found" if item in flagged else "missed"
                    counts[task, outcome] += 1
                    counts[task, outcome, true.get(item, "")] += 1
                    if outcome != "found":
                        errors.append(
                            f"{task} {outcome} {true.get(item, '')} {item}: {story.events[0]['text']}"
                        )
    return counts, errors


def _share(part: int, whole: int) -> str:
    wilson = side_of(part, whole, burstiness=0)
    return f"{part} of {whole}, {part / whole:.0%} ({wilson.low:.0%}–{wilson.high:.0%})" if whole else "–"


def print_scores(counts: Counter[tuple[str, ...]]) -> None:
    def row(title: str, other: str, *mark: str) -> None:
        found = [
            (counts[task, "found", *mark], counts[task, other, *mark]) for task in ("residue", "resurfaced")
        ]
        print(f"| {title} | " + " | ".join(_share(right, right + wrong) for right, wrong in found) + " |")

    print("| | suspected slots | resurfaced |\n| --- | --- | --- |")
    row("precision", "false")
    row("recall", "missed")
    for mark, title in MARKS.items():
        row(f"recall: {title}", "missed", mark)


def print_times() -> None:
    """The development stories, over and over in one mission, each time with new ids and slots."""
    told = [event for story in stories("development") for event in story.events]
    for size in (100, 1000, 20_000):
        events = []
        for number in range(size):
            event = told[number % len(told)]
            prefix = f"{number // len(told)}-{event['mission']}-"
            events.append(event | {"mission": "m", "id": prefix + event["id"]})
            if event.get("supersedes"):
                events[-1]["supersedes"] = prefix + "claim"
            if event["type"] == "post" and size > 100:
                events[-1]["text"] += f" Build {number} finished, and its logs are in the usual folder."
            if event["type"] == "memory_write":
                events[-1]["slot"] = prefix + event["slot"]
        with reading(events) as reader:
            times = []
            for _ in range(21):
                unaware = Reader(reader.database, reader.settings, None)
                started = time.process_time()
                unaware.suspects("m")
                times.append(1000 * (time.process_time() - started))
        print(
            f"{size:,} events: {times[0]:.0f} ms at first, {statistics.median(times):.1f} ms after a new event"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", default="development", choices=["development", "held_back"])
    parser.add_argument("--time", action="store_true", help="measure the search's processor time instead")
    args = parser.parse_args()
    if args.time:
        return print_times()
    counts, errors = score(args.cases)
    print_scores(counts)
    if args.cases == "development":  # the others stay unseen
        print("", *errors, sep="\n")
    return None


if __name__ == "__main__":
    main()
