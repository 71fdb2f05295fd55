import importlib
import pkgutil
import re

import pytest

from spiralwatch.api import routes
from spiralwatch.api.access import SESSION_COOKIE, session_for
from tests.support import Harness, cli, event, post

TOKENS = {"token": "op-secret", "agent_token": "agent-secret", "reader_token": "reader-secret"}
# Written out, so that a route cannot open itself up.
OPEN = {"/healthz", "/readyz", "/login", "/logout", "/v1/hooks/slack", "/v1/hooks/github"}
FOR_AGENTS = re.compile(r"POST /v1/(events|hooks/claude-code|guard/(proposals|additions|writes))")


def every_route():
    for module in pkgutil.iter_modules(routes.__path__):
        for router in importlib.import_module(f"{routes.__name__}.{module.name}").routers:
            for route in router.routes:
                yield from ((method, re.sub(r"\{.*?\}", "1", route.path)) for method in sorted(route.methods))


@pytest.fixture
def guarded():
    with Harness(**TOKENS) as harness:
        harness.send(post(mission="1", id="p"))
        yield harness


def is_refused(answer):
    return answer.status_code in (401, 403) or answer.headers.get("location", "").startswith("/login?")


@pytest.mark.parametrize("credential", [None, "wrong", *TOKENS])
def test_every_route_with_each_credential_and_with_none(guarded, credential):
    headers = {"Authorization": f"Bearer {TOKENS.get(credential, credential)}"} if credential else {}
    walked = [route for route in every_route() if route[1] not in OPEN]
    assert len(walked) > 20
    for method, path in walked:
        allowed = {
            "token": True,
            "reader_token": method in ("GET", "HEAD"),
            "agent_token": bool(FOR_AGENTS.fullmatch(f"{method} {path}")),
        }.get(credential, False)
        answer = guarded.http.request(method, path, headers=headers, content="{", follow_redirects=False)
        assert (method, path, not is_refused(answer)) == (method, path, allowed)


def test_the_probes_need_no_token_and_nothing_else_is_served(guarded):
    statuses = [guarded.http.get(path).status_code for path in ("/healthz", "/readyz", "/docs", "/redoc")]
    assert statuses == [200, 200, 404, 404]


def test_the_agents_cannot_relabel_or_decide_on_a_slot(guarded):
    headers = {"Authorization": "Bearer agent-secret"}
    verdicts = [
        event("Label", post="p", revision="none", by="judge"),
        event("slot", slot="s", state="unlocked"),
    ]
    assert guarded.http.post("/v1/events", json=verdicts, headers=headers).status_code == 403
    receipt = guarded.http.post("/v1/events", json=[*verdicts, post()], headers=headers).json()
    assert (receipt["accepted"], len(receipt["rejected"])) == (1, 2)


def test_a_session_cannot_be_forged_outlived_or_used_by_another_site(guarded):
    def silence(cookie, **headers):
        return guarded.http.post(
            "/v1/missions/1/silence?minutes=1", headers={"Cookie": f"{SESSION_COOKIE}={cookie}", **headers}
        )

    operator, reader = (session_for(guarded.settings, role) for role in ("operator", "reader"))
    assert silence(operator, Origin="http://127.0.0.1").status_code == 204
    assert silence(operator, Origin="http://127.0.0.1:3000").status_code == 403
    assert silence(reader).status_code == 403
    assert silence(reader.replace("reader", "operator")).status_code == 401
    assert silence(session_for(guarded.settings, "operator", expires=1)).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Host": "site.example"},
        {"Host": "127.0.0.1.site.example", "Origin": "http://127.0.0.1.site.example"},
    ],
)
def test_with_no_token_a_web_page_can_neither_write_nor_read(harness, headers):
    for method, path in every_route():
        if not path.startswith(("/v1/hooks/slack", "/v1/hooks/github")):
            assert (path, harness.http.request(method, path, headers=headers).status_code) == (path, 403)


@pytest.mark.parametrize("host", ["localhost:8471", "LOCALHOST", "127.0.0.1:8471", "[::1]:8471"])
def test_with_no_token_plain_curl_works(harness, host):
    assert harness.http.post("/v1/events", json=post(), headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"host": "0.0.0.0"}, "without a token"),
        ({"host": "::", "agent_token": "hunter2"}, "without a token"),
        ({"reader_token": "hunter2"}, "protect nothing"),
        ({"token": "hunter2", "agent_token": "hunter2"}, "must all differ"),
        ({"model_dir": "."}, "cannot load the classifier"),
        ({"webhook_url": "hunter2"}, "`webhook_url`"),
        ({"database": "mysql://me:hunter2@localhost/x"}, "must look like"),
        ({"database": "postgresql://me:hunter2@127.0.0.1:1/x"}, "database is unavailable"),
    ],
)
def test_unsafe_or_bad_settings_are_refused_with_a_cause_and_no_secret(settings, cause):
    result = cli("serve", "--port", 0, **{"database": "sqlite://"} | settings)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
