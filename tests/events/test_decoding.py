import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spiralwatch import limits
from spiralwatch.events import BadEvent, Post, encode_event, load_event
from spiralwatch.events.documents import decode_event, split_body, split_stream
from tests.support import event, gate, post, write

EVENTS = [post(id=1, text='line\u2028two \0 ]},"'), post(id=2), gate("opened")]
LINES = [json.dumps(e, ensure_ascii=False) for e in EVENTS]


def decode(fields):
    return decode_event(json.dumps(fields).encode())


def decode_all(data):
    return [decode_event(piece) for piece in split_body(data)]


@pytest.mark.parametrize(
    "data",
    [
        "\r\n".join(LINES).encode("utf-8-sig"),
        "\r".join(LINES).encode(),
        ("\n \n" + "\n\n".join(LINES) + "\n\t\n").encode(),
        "\r\n".join(LINES).encode("utf-16"),
        json.dumps(EVENTS).encode(),
        json.dumps(EVENTS, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        "\n".join(json.dumps(e, indent=2) for e in EVENTS).encode(),
        f"{json.dumps(EVENTS[:2])}\n{json.dumps(EVENTS[2:])}".encode(),
        ("[\n" + ",\n".join(LINES) + ",\n]").encode(),
    ],
    ids=[
        "crlf and bom",
        "cr",
        "blank lines",
        "utf-16",
        "array",
        "indented",
        "jq",
        "two arrays",
        "trailing comma",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    assert decode_all(data) == [decode(e) for e in EVENTS]


@pytest.mark.parametrize(
    "ts",
    [
        "2026-07-27T18:02:11Z",
        "2026-07-27 18:02:11",
        "2026-07-27t20:02:11+02:00",
        "2026-07-27 18:02:11 UTC",
        "2026/07/27 18:02:11",
        "Mon, 27 Jul 2026 18:02:11 GMT",
        "Mon Jul 27 2026 20:02:11 GMT+0200",
        "27.07.2026 18:02:11",
        "2026-07-27T18-02-11",
        "2026-07-27_18-02-11Z",
        "20260727180211",
        "20260727T180211Z",
        "2026-07-27 20:02:11 UTC+2",
        "2026-07-27 13:02:11-05:00",
        "Mon Jul 27 2026 20:02:11 GMT+0200 (Central European Summer Time)",
        "2026-07-27 18:02:11 +0000 UTC",
        "2026-07-27T20:02:11+02:00[Europe/Paris]",
        "07/27/2026 6:02:11 PM",
        1785175331,
        1785175331000,
        1785175331000000000,
        "1785175331.0",
    ],
)
def test_times_in_any_unambiguous_spelling(ts):
    assert decode(post(ts=ts)).ts == 1785175331


def test_letter_case_numbers_nulls_and_unknown_fields():
    fields = post(
        "RECANTED", 5, type="Post", mission=3, id=7.0, parent_seq=6, role="Agent", thread=None, reply_to=""
    )
    assert decode(fields | {"state": {"odd": 1}, "derived_from": 4}) == Post(
        mission="3", id="7", agent="5", text="a post", kind="retraction", supersedes="6", derived_from=("4",)
    )
    assert decode(gate("Closed", outcome="Timed out", blocking="false")).outcome == "timed_out"


def test_what_python_and_javascript_write_is_taken():
    half_emoji, nan = decode_all(json.dumps([post(text="ok \ud83d"), write("ana", float("nan"))]).encode())
    assert (half_emoji.text, load_event(encode_event(nan)).value) == ("ok ?", "nan")


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"mission": "m"}, "`type` is missing"),
        (event("tweet"), "unknown `type` 'tweet'"),
        (event("post", agent="a"), "`text` is missing"),
        (post(mission=" "), "`mission` is missing"),
        (post(text=3), "`text`: expected `str`"),
        (post(id=True), "`id`"),
        (post("rant"), "`kind` is 'rant'; expected one of message"),
        (post(ts="01/02/2026"), "ambiguous"),
        (post(ts="10:30"), "ambiguous"),
        (post(ts="yesterday"), "not a date"),
        (post(ts="2026-07-27 10:30 PST"), "not a date"),
        (post(ts="2026-07-27T18:02:11+25:00"), "not a date"),
        (post(ts=-1), "`ts` must be"),
        (post(agent="a" * 501), "`agent` is longer than the limit of 500"),
        (post(text="x" * limits.EVENT_BYTES), "larger than the limit"),
        (event("memory_write", agent="a", slot="s"), "`value` is missing"),
        (write("a", nested(limits.NESTING + 1)), "nested more than 100"),
        ([1], "an event is a JSON object"),
    ],
)
def test_a_bad_event_names_its_cause(fields, cause):
    problem = decode(fields)
    assert isinstance(problem, BadEvent)
    assert cause in str(problem)


@pytest.mark.parametrize(
    "bad", [b'{"type": "post",}', b"[" * 100_000 + b"]" * 100_000, b'{"text": "\xff"}', b"7"]
)
@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("place", [0, 1])
def test_a_bad_item_costs_only_itself(bad, as_array, place):
    items = [line.encode() for line in LINES]
    items.insert(place, bad)
    decoded = decode_all(b"[" + b",\n".join(items) + b"]" if as_array else b"\n".join(items))
    assert isinstance(decoded.pop(place), BadEvent)
    assert decoded == [decode(e) for e in EVENTS]


@pytest.mark.parametrize("first", ['{"type": "post", "text": "cut of', "[INFO] starting", "{"])
def test_a_first_line_that_is_broken_costs_only_itself(first):
    pieces = list(split_stream(io.BytesIO("\n".join(["", first, *LINES]).encode())))
    assert [line for line, _piece in pieces] == [2, 3, 4, 5]


def test_items_of_an_array_have_line_numbers():
    assert [line for line, _piece in split_stream(io.BytesIO(b'\n[\n {"a":\n 1},\n\n {"b": 2}]'))] == [3, 6]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"0123456789:-+./,TZ e", "2026-07-27", "18:02", "Jul", "UTC", "٣", "9" * 30]))
)
def test_no_time_raises_anything_but_a_refusal(pieces):
    assert isinstance(decode(post(ts="".join(pieces))), Post | BadEvent)
