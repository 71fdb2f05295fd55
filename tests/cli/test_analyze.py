import json

import pytest

from tests.missions import flagged, ordinary
from tests.support import T0, alerts, cli, gate, post, posts


def recorded(path, events):
    path.write_text("".join(json.dumps(e) + "\n" for e in events))
    return path


def summaries(*args, **settings):
    result = cli("analyze", *args, "--json", **settings)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["missions"]


def test_the_clock_is_each_missions_latest_time_and_a_missing_one_is_the_one_before(tmp_path, receiver):
    events = [
        post(),
        gate("opened", ts=T0),
        post(mission="later", ts=T0 + 10**6),
        post(ts=T0 + 3000),
        post(ts="2099-01-01"),
        gate("opened", "second"),
    ]
    first, later = summaries(recorded(tmp_path / "e.jsonl", events), webhook_url=receiver.url)
    assert (first["gates"]["oldest_open_seconds"], later["status"]) == (3000, "healthy")
    assert [alert["fired_at_post"] for alert in alerts(first, "GateDark", "firing")] == [1]
    assert receiver.requests == []


def test_a_bad_line_is_reported_with_its_place_and_the_rest_is_used(tmp_path):
    path = recorded(tmp_path / "e.jsonl", [post(id=1), post("rant"), post(id=1, text="another"), post()])
    result = cli("analyze", path, "--json")
    assert (result.returncode, json.loads(result.stdout)["missions"][0]["posts"]) == (1, 2)
    assert [line.split(": ")[0] for line in result.stderr.splitlines()] == [f"{path}:2", f"{path}:3"]


def test_the_report_draws_the_share_and_quotes_the_posts_as_text(tmp_path):
    text = "[bold]\x1b[2Jwrong :smile:"
    result = cli(
        "analyze", recorded(tmp_path / "e.jsonl", posts(120, 0.4, text=text, agent="[red]a", mission="[/x]"))
    )
    for shown in (
        "CRITICAL  [/x]",
        "█",
        "threshold",
        "CorrectionSpiral",
        "post 50 [red]a: [bold] [2Jwrong :smile:",
    ):
        assert shown in result.stdout
    assert "\x1b" not in result.stdout


def test_compare_works_on_recorded_files(tmp_path):
    a, b = recorded(tmp_path / "a.jsonl", ordinary()), recorded(tmp_path / "b.jsonl", flagged())
    lines = [line.split() for line in cli("compare", a, b).stdout.splitlines()]
    assert ["correction", "share", "12.8%", "32.7%", "2.5×"] in lines
    named = cli("compare", "ordinary", "flagged", "--in", a, "--in", b, "--json")
    assert json.loads(named.stdout)["b"]["diagnosis"][0]["name"] == "dark_gates"
    both = cli("compare", recorded(tmp_path / "both.jsonl", ordinary() + flagged()), b)
    assert (both.returncode, "holds 2 missions" in both.stderr) == (1, True)


def test_settings_come_from_a_file_and_the_environment_outranks_it(tmp_path):
    events, config = recorded(tmp_path / "e.jsonl", [post()]), tmp_path / "config.toml"
    config.write_text("baseline = 0.2\r\nbaseline_sigma = 0.1\r\n", encoding="utf-8-sig")
    assert summaries(events, "--config", config, baseline=0.1)[0]["corrections"][
        "threshold"
    ] == pytest.approx(0.3)
    config.write_text("basline = 0.2")
    assert "`basline`: no such setting" in cli("analyze", events, "--config", config).stderr
