"""The reference pages come from the code. To renew them: `python -m tests.test_docs`."""

import json
import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic_core import to_jsonable_python

from spiralwatch.cli import main
from spiralwatch.settings import Settings
from tests.support import Harness, event, gate, posts

ROOT = Path(__file__).parent.parent


def settings_table():
    yield "| setting | default | meaning |"
    yield "| --- | --- | --- |"
    for name, field in Settings.model_fields.items():
        default = (
            "" if field.default in (None, [], {}) else f"`{json.dumps(to_jsonable_python(field.default))}`"
        )
        yield f"| `{name}` | {default} | {field.description} |"


def metrics_table():
    with Harness() as harness:
        harness.send(
            posts(60, 0.5), gate("opened"), gate("closed"), gate("opened"), event("marker", name="x")
        )
        harness.http.post("/v1/missions/m/silence?minutes=1")
        harness.pipeline.telemetry.judgements.labels("judged")
        text = harness.http.get("/metrics").text
    yield "| `spiralwatch_…` | labels | meaning |"
    yield "| --- | --- | --- |"
    for family in text_string_to_metric_families(text):
        name = family.name.removeprefix("spiralwatch_") + "_total" * (family.type == "counter")
        labels = sorted({label for sample in family.samples for label in sample.labels} - {"le"})
        meaning = family.documentation + " A histogram." * (family.type == "histogram")
        yield f"| `{name}` | {', '.join(labels)} | {meaning} |"


TABLES = {"configuration.md": settings_table, "metrics.md": metrics_table}


def renewed(page):
    """The page, with its last table written anew."""
    prose, _ = re.split(r"(?m)^(?=(?:\|.*\n)+\Z)", (ROOT / "docs" / page).read_text(), maxsplit=1)
    return prose + "\n".join(TABLES[page]()) + "\n"


@pytest.mark.parametrize("page", TABLES)
def test_reference_tables_are_current(page):
    assert (ROOT / "docs" / page).read_text() == renewed(page)


def test_every_command_is_listed():
    listed = (ROOT / "docs/commands.md").read_text()
    assert [name for name in main.commands if not re.search(rf"(?m)^\| `{name}\b", listed)] == []


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                    page,
                    anchor,
                )


if __name__ == "__main__":
    for name in TABLES:
        (ROOT / "docs" / name).write_text(renewed(name))
