"""CSV and Markdown."""

import pytest

from tests.ingest.reading import events_of, read, said, write

CSV = 'who,body,when\nzoë,"one, ""two""\nthree",2026-03-01T10:00:00Z\nbo,four,2026-03-01T10:01:00Z\n'
COLUMNS = ("agent=who", "text=body", "ts=when")
CHAT = """# Team chat

## 2026-03-01 10:00 — lead agent
The cache is cold.

### Details
```md
## 2026-03-01 10:01 — quoted
```

---

## 2026-03-01T10:02:00Z - bo-2
Correction: it is warm.
"""
HEADING = "heading=## {ts} - {agent}"


@pytest.mark.parametrize(
    "saved",
    [
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", "\t").replace("one\t", "one,").encode("utf-16"),
        "sep=;\n" + CSV.replace(",", ";").replace("one;", "one,"),
        'Team log, March\n"exported\n\n,,\n' + CSV,
        CSV.replace("who,body,when", " Who , BODY ,When,,"),
        CSV.replace("\nbo", "\n\n,,\nwho,body,when\nbo").rstrip(),
    ],
    ids=["windows", "old mac", "unicode text", "semicolons", "title", "header case", "gaps"],
)
def test_csv_reads_the_same_however_it_was_saved(tmp_path, saved):
    clean = events_of(write(tmp_path / "t.csv", CSV), *COLUMNS)
    assert said(clean) == [("zoë", 'one, "two"\nthree'), ("bo", "four")]
    assert events_of(write(tmp_path / "t.csv", saved), *COLUMNS) == clean


def test_csv_with_our_own_columns_needs_no_mapping(tmp_path):
    rows = "type,mission,agent,text,kind,gate,state\npost,m,a,hi,ruling,,\ngate,m,,,,g,opened\n"
    first, second = events_of(write(tmp_path / "t.csv", rows))
    assert (first.kind, second.gate, second.blocking) == ("ruling", "g", True)


def test_foreign_words_in_columns_of_our_names_cost_no_row(tmp_path):
    rows = "type,agent,text,kind,role\nchat,a,hi,message,\n,b,yo,update,critic\npost,c,go,,User\n"
    events = events_of(write(tmp_path / "t.csv", rows))
    assert [(event.kind, event.role) for event in events] == [(None, "agent")] * 2 + [(None, "human")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"a,one, two,", "more cells than the header"),
        (b'a,"never closed,', "not valid CSV"),
        (b"a,caf\xe9,", "save it as UTF-8"),
        (b"a,hi,01/02/2026", "ambiguous"),
        (b"a,hi,46082.5", "spreadsheet"),
        (b",hi,", "`who` is missing"),
    ],
)
def test_a_bad_csv_row_is_named_and_costs_only_itself(tmp_path, row, cause):
    row = row.replace(b"two,", b"two,three")
    events, (problem,) = read(write(tmp_path / "t.csv", b"who,body,when\n%s\nb,fine,\n" % row), *COLUMNS)
    assert said(events) == [("b", "fine")]
    assert "t.csv:2: " in problem and cause in problem


def test_a_mapped_column_that_is_not_there_is_not_passed_over(tmp_path):
    assert "no column `time`" in read(write(tmp_path / "t.csv", CSV), *COLUMNS, "ts=time")[1][0]


@pytest.mark.parametrize(
    "saved", [CHAT, CHAT.replace("\n", "  \r\n").encode("utf-8-sig")], ids=["clean", "windows"]
)
def test_a_heading_starts_a_post_unless_it_is_in_a_code_block(tmp_path, saved):
    first, second = events_of(write(tmp_path / "chat.md", saved), HEADING)
    assert (first.mission, first.agent, second.agent) == ("chat", "lead agent", "bo-2")
    assert first.text.startswith("The cache is cold.\n\n### Details") and first.text.endswith("quoted\n```")
    assert (second.text, second.ts - first.ts) == ("Correction: it is warm.", 120)


@pytest.mark.parametrize("language", ["sh", ""])
@pytest.mark.parametrize(
    "block", ["```py\nx", "```md\n```py\nx\n```\n```", "```\n## x\n```\n\n```\n## y\n```"]
)
def test_a_code_block_that_is_never_closed_hides_no_post(tmp_path, block, language):
    path = write(tmp_path / "t.md", f"## a\n{block}\n## b\n```{language}\ny\n```\n## c\nz\n")
    assert [event.agent for event in events_of(path, "heading=## {agent}")] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "heading",
    [
        "## 2026-03-01 10:05 cy",
        "### 2026-03-01 10:05 - cy",
        "## cy (2026-03-01)",
        "## 2026-03-01 ~10:05 - cy",
    ],
)
def test_a_dated_heading_of_another_form_is_named_and_joins_no_other_post(tmp_path, heading):
    chat = f"{CHAT}### Results of 2026-03-01\n## Summary\n{heading}\nMine.\n"
    events, (problem,) = read(write(tmp_path / "t.md", chat), HEADING)
    assert events[-1].text.endswith("## Summary") and len(events) == 2
    assert "t.md:17: a dated heading" in problem


def test_a_post_may_start_on_its_headings_line(tmp_path):
    path = write(tmp_path / "t.txt", "- [10:00] **ada**: hi: there\n  more\n- [10:01] **bo**:\nyes\n")
    events = events_of(path, "heading=- [{_}] **{agent}**: {text}")
    assert said(events) == [("ada", "hi: there\n  more"), ("bo", "yes")]


def test_a_heading_that_matches_nothing_shows_one_that_there_is(tmp_path):
    (problem,) = read(write(tmp_path / "t.md", CHAT), "heading=### [{agent}]")[1]
    assert "no line has the form" in problem and "bo-2" in problem
