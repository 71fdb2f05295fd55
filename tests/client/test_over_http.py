import pytest

from spiralwatch import limits
from spiralwatch.client.transport import DeliveryError, open_transport
from spiralwatch.events import Label, Post
from spiralwatch.settings import Settings
from tests.services.util import free_port


def posts(number, *, ids=True, **fields):
    return [
        Post(mission="m", id=str(n) if ids else None, **({"agent": "a", "text": f"post {n}"} | fields))
        for n in range(number)
    ]


def send(url, events, patience_s=5, **settings):
    with open_transport(url, Settings(**settings)) as transport:
        return transport.send(events, patience_s=patience_s)


def test_requests_are_small_where_posts_must_be_read_and_rejections_keep_their_place(receiver):
    events = posts(600)
    events[555].text = "refuse me"
    receipt = send(receiver.url, events)
    assert [len(body) for body in receiver.bodies()] == [250, 250, 100]
    assert (receipt.accepted, receipt.rejected) == (599, [(555, "refused as asked")])


def test_posts_that_declare_their_kind_go_in_one_request(receiver):
    send(receiver.url, posts(600, kind="message"))
    assert len(receiver.requests) == 1


def test_an_event_past_the_limit_costs_only_itself(receiver):
    events = posts(3)
    events[1].text = "x" * limits.EVENT_BYTES
    receipt = send(receiver.url, events)
    assert receiver.texts() == ["post 0", "post 2"]
    assert [(at, "larger than the limit" in cause) for at, cause in receipt.rejected] == [(1, True)]


def test_a_proxy_with_a_lower_limit_gets_smaller_requests(receiver):
    receiver.most_bytes = 1000
    events = posts(100)
    events[70].text = "x" * 1000
    receipt = send(receiver.url, events)
    assert receiver.texts() == [f"post {n}" for n in range(100) if n != 70]
    assert [rejection.position for rejection in receipt.rejected] == [70]


@pytest.mark.parametrize("failure", ["lose the answer", 502])
def test_events_with_ids_are_sent_again_after_an_unclear_failure(receiver, failure):
    receiver.script = [failure]
    assert send(receiver.url, posts(3)).settled == 3
    assert len(receiver.events) == 3


@pytest.mark.parametrize("failure", ["lose the answer", 500, 503, 504])
def test_events_without_ids_are_not(receiver, failure):
    receiver.script = [200, failure]
    with pytest.raises(DeliveryError, match="would then count twice") as raised:
        send(receiver.url, posts(300, ids=False))
    assert len(receiver.requests) == 2
    assert (raised.value.retryable, raised.value.uncertain) == (False, True)
    assert raised.value.receipt.settled == 250


@pytest.mark.parametrize("refusal", [429, (503, {"retry-after": "1"})])
def test_events_without_ids_are_sent_again_after_a_clear_refusal(receiver, refusal):
    receiver.script = [refusal]
    assert send(receiver.url, posts(3, ids=False)).accepted == len(receiver.events) == 3


@pytest.mark.parametrize(("status", "advice"), [(401, "SPIRALWATCH_TOKEN"), (404, "check the address")])
def test_a_final_answer_is_not_tried_again(receiver, status, advice):
    receiver.script = [status]
    with pytest.raises(DeliveryError, match=advice):
        send(receiver.url, posts(1))
    assert len(receiver.requests) == 1


def test_the_operators_token_is_used_only_where_the_agents_would_not_do(receiver):
    send(receiver.url, posts(1), token="op", agent_token="agent\n")
    send(receiver.url, [Label(mission="m", post="0")], token="op", agent_token="agent")
    assert [request.headers["authorization"] for request in receiver.requests] == [
        "Bearer agent",
        "Bearer op",
    ]


def test_loopback_is_not_sent_through_a_proxy(receiver, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert send(receiver.url, posts(1), patience_s=0).accepted == 1


@pytest.mark.parametrize(
    ("url", "token", "cause"),
    [
        ("http://me:hunter2@127.0.0.1:{port}/?key=hunter2", "hunter2", "cannot reach"),
        ("http://me:hunter2/x@127.0.0.1:{port}", "t", "not a valid URL"),
        ("http://127.0.0.1:{port}", "hunter2\nx", "header cannot carry"),
        ("127.0.0.1:{port}", "hunter2", "must start with http://"),
        ("kafka://me:hunter2@127.0.0.1:{port}/t", "t", "`kafka_"),
    ],
)
def test_an_error_names_its_cause_and_no_secret(url, token, cause):
    with pytest.raises(DeliveryError, match=cause) as raised:
        send(url.format(port=free_port()), posts(1), patience_s=0, token=token)
    assert "hunter2" not in str(raised.value)
