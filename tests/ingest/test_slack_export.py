import json
import zipfile

import pytest

from tests.ingest.reading import events_of, read, said, write


def message(second, text="", **fields):
    return {"type": "message", "ts": f"{1772359200 + second}.000100", "text": text} | fields


SECTION = {"type": "section", "text": {"type": "mrkdwn", "text": "Retracting my finding about the cache."}}
EXPORT = {
    "users.json": [{"id": "U1", "name": "maria"}, {"id": "U2", "name": "scout", "is_bot": True}],
    "channels.json": [{"id": "C1", "name": "ops"}],
    "ops/2026-03-01.json": [
        message(0, "joined", user="U1", subtype="channel_join"),
        message(1, "<@U2> is a &lt; b? See <https://example.com|this>", user="U1"),
        message(2, "Yes", user="U2", thread_ts="1772359201.000100"),
        message(3, "Update", bot_id="B1", bot_profile={"name": "critic"}, blocks=[SECTION]),
        message(4, subtype="bot_message", bot_id="B2", attachments=[{"pretext": "Build", "text": "failed"}]),
        message(
            5, subtype="message_changed", message=message(2, "No", user="U2", thread_ts="1772359201.000100")
        ),
        message(6, "CorrectionSpiral", bot_id="B3", username="spiralwatch"),
    ],
    "unlisted/2026-03-02.json": [message(9, user="U1", subtype="file_share", files=[{"name": "a.txt"}])],
}


def zipped(path, files, prefix=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.fixture
def folder(tmp_path):
    for name, content in (EXPORT | {"integration_logs.json": [{"user_id": "U1"}]}).items():
        write(tmp_path / "export" / name, content)
    return tmp_path / "export"


def test_each_channel_is_a_mission_whose_agents_are_its_bots(folder):
    events = events_of(folder)
    assert [(e.mission, e.agent, e.role, e.text) for e in events] == [
        ("ops", "maria", "human", "@scout is a < b? See this"),
        ("ops", "scout", "agent", "No"),
        ("ops", "critic", "agent", "Retracting my finding about the cache."),
        ("ops", "B2", "agent", "Build\nfailed"),
        ("unlisted", "maria", "human", "a.txt"),
    ]
    assert events[1].thread == events[0].id == "C1:1772359201.000100"


@pytest.mark.parametrize("prefix", ["", "My Slack export/"])
def test_a_zip_reads_as_its_folder(tmp_path, folder, prefix):
    assert events_of(zipped(tmp_path / "e.zip", EXPORT, prefix)) == events_of(folder)


def test_one_channel_can_be_read_alone(folder):
    assert events_of(folder / "ops") == events_of(folder)[:4]


def test_a_damaged_day_costs_only_itself(folder):
    write(folder / "ops/2026-03-05.json", "<html>")
    events, (problem,) = read(folder)
    assert len(events) == 5 and "2026-03-05.json:1: not valid JSON" in problem


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.json": "{}"}, "expected a Slack export"),
        ({"ops/2026-03-01.json": "[]"}, "holds no messages"),
        ({"ops/2026-03-01.json": " " * 40_000_000}, "100 times its size"),
    ],
)
def test_a_zip_that_is_no_export_is_refused(tmp_path, files, cause):
    events, (problem,) = read(zipped(tmp_path / "e.zip", files))
    assert said(events) == [] and cause in problem


def test_half_a_download_is_refused(tmp_path):
    path = zipped(tmp_path / "e.zip", EXPORT)
    assert "damaged or incomplete" in read(write(path, path.read_bytes()[:300]))[1][0]
