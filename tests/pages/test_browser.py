"""The pages in Chromium."""

import contextlib
import itertools
import re
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from spiralwatch import demo
from spiralwatch.alerts.notification import mission_path
from spiralwatch.api.app import create_app
from spiralwatch.events import encode_event
from spiralwatch.pages.standalone import standalone_page
from tests.pages.scenes import MARKUP, everything, one_of_each_page
from tests.services.programs import chromium_path
from tests.services.util import free_port, wait_until
from tests.support import HOUR, T0, Harness, gate, post, posts

PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")  # no wider: while Playwright runs, this thread can start no event loop
def browser():
    path = chromium_path()
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as chromium:
        yield chromium


@pytest.fixture
def tab(browser):
    """Opens a page. The test fails if a script does, a policy is broken, or another host is asked."""
    faults, contexts = [], []

    def open_tab(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        own = re.match(r"file:|http://[^/]+/", url)[0]
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(url)
        return page

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []


@contextlib.contextmanager
def listening(harness, port=None):
    config = uvicorn.Config(
        create_app(harness.service), port=port or free_port(), lifespan="off", log_config=None
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{config.port}"
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture
def site(harness):
    with listening(harness) as url:
        yield url


def come_back_to(page):
    """As when the tab is shown again, which updates it at once."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def test_the_demos_spiral_is_followed_from_the_fleet_to_its_posts_and_one_is_relabelled(serve, tab):
    server = serve()
    events = [event for batch, _pause in itertools.islice(demo.script(), 60) for event in batch]
    server.http.post("/v1/events", content=b"\n".join(map(encode_event, events))).raise_for_status()
    page = tab(f"{server.url}/", **PHONE)
    page.locator("#missions a").first.click()
    expect(page.locator("h1")).to_have_text(f"critical {demo.SPIRALLING}")
    expect(page.locator(".remedy").first).to_be_in_viewport(ratio=1)

    page.locator("#finding-correction_share a").click()
    spiral = page.locator(":target")
    expect(spiral.locator("h3")).to_contain_text("CorrectionSpiral")
    spiral.get_by_role("link", name="See all").click()
    expect(page.locator(".post > .said mark").first).to_be_visible()

    before = server.health(demo.SPIRALLING)["corrections"]["share"]
    first = page.locator(".post").first
    first.get_by_text("Relabel").click()
    first.get_by_role("button", name="Not a revision").click()
    expect(first).to_contain_text("labelled by a person")
    assert server.health(demo.SPIRALLING)["corrections"]["share"] < before


def test_sign_in_silence_and_sign_out_work_without_javascript(tab):
    with Harness(token="operator-0123456789") as harness, listening(harness) as url:
        harness.send(post(mission="a/b?%2F#"))
        page = tab(url + mission_path("a/b?%2F#"), java_script_enabled=False)
        page.get_by_label("Token").fill("operator-0123456789")
        page.keyboard.press("Enter")
        page.get_by_text("Silence", exact=True).click()
        page.get_by_role("button", name="Silence the mission").click()
        expect(page.locator("#silenced")).to_contain_text("until 25 Jul 2026, 18:20 UTC")
        page.get_by_role("button", name="Sign out").click()
        page.goto(url)
        expect(page.locator("h1")).to_have_text("Sign in")


def test_an_update_comes_by_itself_and_keeps_a_half_filled_form(harness, site, tab):
    harness.send(post(text="the first"))
    page = tab(f"{site}/missions/m", timezone_id="Asia/Kolkata", locale="en-GB")
    page.get_by_text("Silence", exact=True).click()
    page.locator("#minutes").select_option("480")
    page.locator("#minutes").focus()
    harness.send(gate("opened", ts=T0 - 2 * HOUR), post(text="the second"))
    expect(page).to_have_title(re.compile("m: critical"))
    expect(page.locator(".post").first).to_contain_text(re.compile("22:50 GMT.5:30.*the second", re.DOTALL))
    expect(page.locator("#minutes")).to_have_value("480")
    expect(page.locator("#minutes")).to_be_focused()


def test_an_update_keeps_the_place_the_selection_and_what_is_open(harness, site, tab):
    harness.send(posts(60, 0.1), post(text="what I am reading", id="p"), posts(3, 0))
    page = tab(f"{site}/missions/m", **PHONE)
    page.evaluate("document.documentElement.style.overflowAnchor = 'none'")  # as in Safari
    reading = page.locator("#post-61")
    reading.get_by_text("Relabel").click()
    reading.locator(".said").select_text()
    reading.evaluate("element => element.scrollIntoView()")
    top = reading.bounding_box()["y"]

    harness.send(posts(100, 0.6))
    come_back_to(page)
    expect(page.locator("h1")).to_contain_text("critical")
    assert reading.bounding_box()["y"] == pytest.approx(top, abs=2)
    assert page.evaluate("getSelection().toString().trim()") == "what I am reading"
    expect(reading.get_by_role("button", name="Retraction")).to_be_visible()
    expect(page.get_by_role("link", name="Newer posts")).to_be_visible()


def test_an_updated_page_is_the_page_that_a_reload_gives(harness, site, tab):
    harness.send([post(mission=name) for name in "abcm"])
    pages = [tab(f"{site}/"), tab(f"{site}/missions/m")]
    pages[0].get_by_role("link", name="b", exact=True).focus()
    harness.send(gate("opened", mission="a", ts=T0 - HOUR))
    everything(harness)
    for page in pages:
        come_back_to(page)
        expect(page).to_have_title(re.compile("critical"))
    expect(pages[0].get_by_role("link", name="b", exact=True)).to_be_focused()
    for page in pages:
        content = page.locator("main > :not(footer)")
        updated = content.all_text_contents()
        page.reload()
        assert updated == content.all_text_contents()


def test_a_hidden_tab_asks_for_nothing(harness, site, tab):
    harness.send(post())
    page = tab(f"{site}/")
    page.clock.install()
    page.reload()
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    page.evaluate("asked = 0; fetch = () => { asked++; return new Promise(() => {}) }; null")
    page.clock.run_for(60_000)
    assert page.evaluate("asked") == 0
    page.evaluate("delete document.hidden")
    come_back_to(page)
    assert page.evaluate("asked") == 1
    expect(page.get_by_role("alert")).to_contain_text("may be wrong by now")


def test_a_page_says_when_the_service_stops_answering_and_recovers(harness, tab):
    harness.send(post())
    port = free_port()
    with listening(harness, port) as url:
        page = tab(f"{url}/missions/m")
    come_back_to(page)
    expect(page.get_by_role("alert")).to_contain_text("The service is not answering")
    expect(page).to_have_title(re.compile("^Out of date"))
    page.get_by_text("Silence", exact=True).click()
    page.get_by_role("button", name="Silence the mission").click()
    expect(page.get_by_role("status")).to_contain_text("may not be saved")
    with listening(harness, port):
        come_back_to(page)
        expect(page.get_by_role("alert")).to_be_empty()


def test_the_correction_notice_is_copied_whole(harness, site, tab):
    everything(harness, tail=MARKUP)
    page = tab(f"{site}/missions/m", permissions=["clipboard-read", "clipboard-write"])
    page.locator("#residue").get_by_role("button", name="Copy").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert (
        page.evaluate("navigator.clipboard.readText()")
        == harness.health()["memory"]["retracted"][0]["notice"]
    )


def test_markup_stays_text_and_no_page_scrolls_sideways_on_a_phone(harness, site, tab, tmp_path):
    tail = MARKUP + "W" * 200
    everything(harness, f"m{tail}", tail)
    harness.send(post())
    saved = tmp_path / "saved.html"
    saved.write_text(standalone_page(harness.reader, [f"m{tail}", "m"]), encoding="utf-8")
    page = tab(f"{site}/", **PHONE)

    def fits(page):
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        return page.evaluate("[document.documentElement.scrollWidth, document.images.length]") == [375, 0]

    for link in one_of_each_page(harness):
        page.goto(site + link)
        assert fits(page), link
    file = tab(saved.as_uri(), **PHONE)
    assert fits(file)
    expect(file.locator("h1").first).to_contain_text(MARKUP)
