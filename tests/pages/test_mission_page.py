import pytest

from spiralwatch.alerts.catalog import RULES
from spiralwatch.alerts.notification import mission_path
from spiralwatch.pages.standalone import standalone_page
from spiralwatch.store.database import Unavailable
from tests.pages.scenes import MARKUP, Parsed, everything, one_of_each_page, read
from tests.support import HOUR, event, post, posts, write


def test_a_troubled_mission_leads_with_its_diagnosis_and_shows_each_section(harness):
    everything(harness)
    page = read(harness, "/missions/m")
    leading = harness.health()["diagnosis"][0]
    assert page.text.index(leading["text"]) < page.text.index(leading["remedy"]) < page.text.index("Alerts")
    for words in (
        "Waits for a person",
        "Reviews",
        '{"unit":"1 "}',
        "Correction notice to @bo",
        "Memory may repeat 1 retracted claim",
        "A retracted claim came back",
        "agree, and all go back to finding",
        "What was proposed Friday",
        "cy: cy saw Friday Evidence: ticket-3",
        "1 of 177 posts could not be read",
        "bo to ana ×3",
        "1 ruling in 177 posts: ana ×1",
        "the share rose beyond chance",
        "I yield 2 May have given up bo post 173 my claim 2 Prompted by ana post 174 my objection 2",
    ):
        assert words in page.text


def test_every_link_within_a_page_has_its_one_target(harness):
    everything(harness)
    everything(harness, "other")
    saved = Parsed(standalone_page(harness.reader, ["m", "other"]))
    for page in (saved, *one_of_each_page(harness).values()):
        ids = page.values("id")
        assert len(ids) == len(set(ids))
        assert {href[1:] for href in page.values("href") if href[0] == "#"} <= set(ids)


def test_whoever_comes_after_the_alert_resolved_learns_what_paged(harness):
    harness.send(posts(150, 0.5))
    harness.wait(7 * HOUR)
    for path in ("/", "/missions/m", "/compare?a=m&b=m"):
        assert (
            "last critical alert, CorrectionSpiral, resolved 25 Jul 2026, 23:20 UTC"
            in read(harness, path).text
        )


def test_a_healthy_mission_has_no_empty_sections(harness):
    harness.send(posts(200, 0.1))
    page = read(harness, "/missions/m")
    assert page.values("id", "section") == ["share", "posts", "agents", "figures"]
    assert "No alert is firing. The share of revisions is within its threshold." in page.text
    assert "Acknowledge" not in page.text


@pytest.mark.parametrize(
    "only",
    [event("marker", name="x"), event("slot", slot="s", state="locked"), write("ana", None), post(text="")],
)
def test_a_mission_of_one_event_has_its_pages(harness, only):
    harness.send(only)
    assert "/missions/m" in one_of_each_page(harness)


@pytest.mark.parametrize("name", ["a/b/", "/v1/x/health", "50% off?#1", 'it\'s "so"', "..", "a\nb", "日本"])
def test_any_name_has_a_page_and_buttons_that_work(harness, name):
    harness.send(post(mission=name, id="a\r\nb&c", text="the only post"))
    assert mission_path(name) in read(harness, "/").values("href")
    page = read(harness, mission_path(name))
    back = harness.http.post(page.action("label"), data={"revision": "retraction"})
    assert "the only post" in Parsed(back.text).text
    assert harness.health(name)["corrections"]["retractions"] == 1


def test_markup_in_any_field_makes_no_element_on_any_page(harness):
    everything(harness, f"m{MARKUP}", MARKUP)
    harness.send(post())
    pages = one_of_each_page(harness)
    paths = {link.partition("?")[0] for link in pages}
    assert paths >= {"/posts", "/post", "/alert", "/slot", "/compare"}
    more = [read(harness, path, params={"mission": f"m{MARKUP}"}) for path in ("/memory", "/concessions")]
    for page in (*pages.values(), *more, read(harness, mission_path(MARKUP), 404)):
        assert (page.count("script"), page.count("img"), page.values("onerror")) == (1, 0, [])
    assert f"late {MARKUP}" in pages[mission_path(f"m{MARKUP}")].text


def test_direction_marks_and_control_characters_do_not_reach_the_page(harness):
    harness.send(post(text="pay\u202e001\0 now\x1b[2J\nthen"))
    assert "pay 001  now [2J\nthen" in harness.http.get("/missions/m").text


@pytest.mark.parametrize("words_before", [0, 500, 200_000])
def test_the_revising_sentence_is_marked_wherever_it_lies(harness, words_before):
    harness.send(post(None, text="word " * words_before + "correction" + " more" * 50_000))
    for path in ("/missions/m", "/posts?mission=m&only=revisions", "/post?mission=m&seq=1"):
        html = harness.http.get(path).text
        assert "<mark>correction</mark>" in html
        assert len(html) < 80_000


def test_paging_through_a_filter_shows_each_of_its_posts_once(harness):
    harness.send(posts(120, 0.5))
    link, seen = "/posts?mission=m&only=revisions", []
    while link:
        page = read(harness, link)
        seen += page.values("id", "li")
        link = next((attrs["href"] for _, attrs in page.tags if attrs.get("rel") == "next"), None)
    assert seen == [f"post-{seq}" for seq in range(120, 0, -2)]


def test_the_saved_page_has_the_evidence_and_needs_no_service(harness):
    everything(harness, tail=MARKUP)
    page = Parsed(standalone_page(harness.reader, ["m"]))
    assert f"late {MARKUP}" in page.text
    assert "Correction notice" in page.text
    assert [page.count(tag) for tag in ("script", "form", "button", "img")] == [0, 0, 0, 0]
    assert all(href.startswith(("#", "data:")) for href in page.values("href"))


def test_what_is_missing_or_malformed_gets_a_page_that_says_so(harness):
    harness.send(post())
    assert "There is no mission named 'gone'" in read(harness, "/missions/gone", 404).text
    assert "no such post" in read(harness, "/post?mission=m&seq=2", 404).text
    assert "gone" in read(harness, "/compare?a=m&b=gone", 404).text
    assert "“before”" in read(harness, "/posts?mission=m&before=soon", 422).text
    assert "cursor" in read(harness, "/?cursor=x", 422).text


def test_with_the_database_down_a_page_says_so_and_the_runbook_still_answers(harness, monkeypatch):
    def fail():
        raise Unavailable("connection refused")

    monkeypatch.setattr(harness.database, "read", fail)
    assert "The database is unavailable: connection refused" in read(harness, "/missions/m", 503).text
    assert "spiralwatchdatabasedown" in read(harness, "/runbook").values("id")


def test_the_runbook_has_each_alert_under_both_spellings(harness):
    assert {*RULES, *map(str.lower, RULES)} <= set(read(harness, "/runbook").values("id"))


def test_a_page_may_not_be_framed_or_cached(harness):
    headers = harness.http.get("/").headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"
