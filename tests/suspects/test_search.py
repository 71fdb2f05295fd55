import json
import random
import re

from spiralwatch.pipeline import actions
from spiralwatch.suspects import search
from tests.support import Harness, cli, post, posts, write
from tests.suspects.story import CLAIM, FINDING, RETRACTION, slots, suspects

STORY = [FINDING, write("bo", CLAIM, "db"), RETRACTION]


def test_residue_outlasts_the_posts_that_are_searched(database_url, monkeypatch):
    monkeypatch.setattr(search, "POSTS", (50, 400_000))
    with Harness(database=database_url) as harness:
        assert suspects(harness, STORY).from_event == 1
        assert harness.health()["memory"]["suspected"] == ["db"]
        assert slots(harness, posts(200, 0.1)) == ["db"]
        assert suspects(harness).from_event == 154


def test_health_of_a_long_mission_and_the_fleet_leave_the_search_out(harness):
    harness.send(STORY, post(mission="no writes"))
    fleet = harness.http.get("/v1/missions").json()["missions"]
    assert {one["mission"]: one["memory"]["suspected"] for one in fleet} == {"m": None, "no writes": []}
    harness.send(posts(search.SMALL_EVENTS, 0))
    assert harness.health()["memory"]["suspected"] is None


def test_a_value_too_large_to_read_is_not_taken_for_the_one_before(harness):
    assert slots(harness, STORY, write("cy", "x " * 100_000, "db")) == []


def test_the_answer_is_kept_until_the_mission_changes_or_is_replaced(harness):
    assert suspects(harness, STORY) is suspects(harness)
    actions.delete(harness.pipeline, "m")
    harness.now += 1
    assert slots(harness, FINDING, write("bo", CLAIM, "other"), RETRACTION) == ["other"]


def test_api_answers_for_any_name_and_404_for_none(harness):
    harness.send([one | {"mission": "a/b"} for one in STORY])
    assert harness.http.get("/v1/missions/a/b/suspects").json()["residue"][0]["writes"][0]["slot"] == "db"
    assert harness.http.get("/v1/missions/m/suspects").status_code == 404


def test_analyze_and_status_report_all_three_kinds_as_plain_text(serve, tmp_path):
    agree = [post(agent=agent, text=CLAIM, derived_from="f") for agent in ("cy", "di")]
    events = [FINDING, *agree, write("bo", CLAIM, "[red]db\x1b[2J"), RETRACTION, post(agent="ed", text=CLAIM)]
    (path := tmp_path / "events.json").write_text(json.dumps(events))
    server = serve()
    server.send(events)
    for report in (cli("analyze", path).stdout, cli("status", "m", "--url", server.url).stdout):
        for shown in (
            "Suspected residue (in [red]db",
            "notice to @bo",
            "claim is back",
            "f, which is retracted",
        ):
            assert shown in report
        assert "\x1b" not in report
    assert (
        json.loads(cli("analyze", path, "--json").stdout)["suspects"]["m"]["resurfaced"][0]["again"]["agent"]
        == "ed"
    )


def test_jumbled_text_never_breaks_the_search_and_only_standing_slots_are_suspected(harness):
    rng = random.Random(5)
    odd = re.split(" ", 'not because than wrong 12 " “ : ; ? # > - ( ~~ İ 数据 \n \x00')
    pieces = [*CLAIM.split(), CLAIM, CLAIM, "a" * 600, *odd]

    def text():
        return " ".join(rng.choices(pieces, k=rng.randrange(9)))

    def ref():
        return f"e{rng.randrange(40)}"

    flagged = 0
    for mission in map(str, range(20)):
        events, values = [], {}
        for number in range(40):
            common = {"mission": mission, "id": f"e{number}", "derived_from": [ref()] * rng.randrange(2)}
            if rng.random() < 0.4:
                slot = rng.choice("abcd")
                values[slot] = rng.choice([text(), None, [text()], {text(): text()}])
                events.append(write(rng.choice("xyz"), values[slot], slot, justification=text(), **common))
            else:
                kind, link = (
                    rng.choice(["finding", "retraction"]),
                    rng.choice(["supersedes", "reply_to", "thread"]),
                )
                events.append(post(kind, rng.choice("xyz"), text(), **{link: ref()}, **common))
        harness.send(events)
        found = {write.slot for one in harness.reader.suspects(mission).residue for write in one.writes}
        assert all(values[slot] for slot in found)
        assert found.isdisjoint(harness.health(mission)["memory"]["residue"])
        flagged += len(found)
    assert flagged
