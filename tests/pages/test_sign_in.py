import pytest

from tests.pages.scenes import everything, read
from tests.support import Harness

TOKENS = {
    "token": "operator-0123456789",
    "reader_token": "reader-0123456789",
    "agent_token": "agent-0123456789",
}


@pytest.fixture
def guarded():
    with Harness(**TOKENS) as harness:
        harness.http.follow_redirects = False
        yield harness


def sign_in(harness, token, **options):
    return harness.http.post("/login", data={"token": token}, **options)


def test_a_stranger_is_sent_to_the_sign_in_and_then_to_the_page_they_wanted(guarded):
    for wanted in ("/", "/runbook", "/compare?a=x&b=y", "/missions/a%2Fb%3F", "/posts?mission=a%26b"):
        form = read(guarded, guarded.http.get(wanted).headers["location"]).values("action")[0]
        assert guarded.http.post(form, data={"token": TOKENS["token"]}).headers["location"] == wanted
        guarded.http.post("/logout")


@pytest.mark.parametrize(
    "wanted", ["https://example.org", "//example.org", "/\\example.org", "/\t/example.org", ""]
)
def test_the_sign_in_never_leads_to_another_site(guarded, wanted):
    assert sign_in(guarded, TOKENS["token"], params={"next": wanted}).headers["location"] == "/"


@pytest.mark.parametrize("token", [TOKENS["agent_token"], "a-mistyped-token", "", "ü"])
def test_other_tokens_do_not_sign_in(guarded, token):
    answer = sign_in(guarded, token)
    assert answer.status_code == 403
    assert "set-cookie" not in answer.headers
    assert not token or token not in answer.text


def test_the_cookie_is_kept_from_scripts_and_from_plain_http_where_there_is_https(guarded):
    plain = sign_in(guarded, f" {TOKENS['token']}\n").headers["set-cookie"]
    assert "HttpOnly" in plain
    assert "SameSite=lax" in plain
    assert "Secure" not in plain
    assert TOKENS["token"] not in plain
    behind_proxy = sign_in(guarded, TOKENS["token"], headers={"Origin": "https://watch.example.org"})
    assert "Secure" in behind_proxy.headers["set-cookie"]


def test_the_reader_sees_no_buttons_and_can_press_none(guarded):
    everything(guarded)
    sign_in(guarded, TOKENS["token"])
    forms = [form for form in read(guarded, "/missions/m").values("action") if form != "/logout"]
    sign_in(guarded, TOKENS["reader_token"])
    assert read(guarded, "/missions/m").values("action") == ["/logout"]
    assert {guarded.http.post(form).status_code for form in forms} == {403}
    guarded.http.post("/logout")
    assert {guarded.http.post(form).status_code for form in forms} == {401}


def test_with_no_token_set_there_is_no_sign_in(harness):
    assert harness.http.get("/login", follow_redirects=False).headers["location"] == "/"
    assert "Sign out" not in read(harness, "/").text
