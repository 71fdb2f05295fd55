"""Every query and link of the committed boards, against a real Prometheus that scraped the real service."""

import json
import re
import secrets
import time
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from click.testing import CliRunner
from kafka import KafkaProducer

from grafana.boards.__main__ import FOLDER, main
from tests.deploy.configs import AWKWARD
from tests.services.prometheus import Prometheus
from tests.services.util import wait_until
from tests.support import HOUR, MINUTE, Receiver, Server, gate, post, posts, write

BOARDS = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in FOLDER.glob("*.json")}
PANELS = {
    (name, panel["title"]): panel
    for name, board in BOARDS.items()
    for panel in board["panels"]
    if panel["type"] != "row"
}
HEALTHY = AWKWARD.replace("(c|d)", "c")  # what a carelessly escaped name would match
FORMATS = {
    "regex": lambda value: re.sub(r"[\\^$*+?.()|\[\]{}/]", r"\\\g<0>", value),
    "percentencode": lambda value: quote(value, safe=""),
    "raw": str,
    None: str,
}


class Positive:
    """For a rate, whose value depends on when the scrapes fell."""

    def __eq__(self, other):
        return other > 0


def near(value, within=1e-3):
    return pytest.approx(value, abs=within)


GATE_AGE = near(2 * HOUR, within=5 * MINUTE)
FIRING = {
    f"{alert} {AWKWARD} {severity}": 1
    for severity, alerts in {
        "critical": ("CorrectionSpiral", "GateDark", "ReversalSpiral"),
        "warning": ("CorrectionRateHigh", "ConcessionCascade"),
    }.items()
    for alert in alerts
}
# For each of a panel's queries: its series, named by their labels' values, that are not zero.
EXPECTED = {
    ("fleet", "Critical"): [{"": 1}],
    ("fleet", "Warning"): [{"": 1}],
    ("fleet", "Healthy"): [{"": 2}],
    ("fleet", "Not shown"): [{"": 1}],
    ("fleet", "Pages waiting"): [{"": Positive()}],
    ("fleet", "Monitor"): [{"": 1}],
    ("fleet", "Missions, worst first"): [
        {AWKWARD: 2, "yielding": 1},
        {AWKWARD: near(0.5), HEALTHY: near(0.1)},
        dict.fromkeys((AWKWARD, HEALTHY, "yielding"), near(0.258)),
        {AWKWARD: GATE_AGE},
        {AWKWARD: 123, HEALTHY: 100, "yielding": 3},
    ],
    ("fleet", "Firing alerts"): [FIRING | {"ConcessionCascade yielding warning": 1}],
    ("fleet", "Correction share, highest ten"): [{AWKWARD: near(0.5), HEALTHY: near(0.1)}],
    ("fleet", "Gate waits, 90th percentile"): [{"review": near(10 * MINUTE, within=5 * MINUTE)}],
    ("fleet", "Events"): [{"http": Positive(), "kafka": Positive()}, {"http": Positive()}],
    ("fleet", "Rejected events"): [{"http": Positive()}],
    ("fleet", "Kafka lag"): [{}],
    ("fleet", "Undelivered pages"): [{"webhook": 3}],
    ("fleet", "Deliveries"): [{"retried webhook": Positive()}],
    ("mission", "Status"): [{AWKWARD: 2}],
    ("mission", "Share now"): [{AWKWARD: near(0.5)}],
    ("mission", "Threshold"): [{AWKWARD: near(0.258)}],
    ("mission", "Oldest open gate"): [{AWKWARD: GATE_AGE}],
    ("mission", "Residue"): [{AWKWARD: 1}],
    ("mission", "Paging"): [{}],
    ("mission", "Correction share"): [{AWKWARD: near(share)} for share in (0.5, 60 / 123, 0.258, 0.128)],
    ("mission", "Firing alerts"): [FIRING],
    ("mission", "Corrections and retractions"): [{"correction": 59, "retraction": 1}],
    ("mission", "Gate waits"): [{AWKWARD: GATE_AGE}, {AWKWARD: near(10 * MINUTE)}],
    ("mission", "Open gates"): [{AWKWARD: 1}],
    ("mission", "Concessions and cascades"): [{AWKWARD: 3}, {AWKWARD: 1}],
    ("mission", "Memory reversals"): [{AWKWARD: 5}, {AWKWARD: 8}],
    ("mission", "Posts"): [{AWKWARD: 123}, {}],
}


def spiralling(now):
    conceding = [post("concession", concedes_to="bo")] * 3
    events = [
        gate("opened", "dark", kind="human", ts=now - 2 * HOUR),
        gate("opened", kind="review", ts=now - 20 * MINUTE),
        gate("closed", ts=now - 10 * MINUTE),
        *conceding,
        post("finding", id="finding", text="The cache is never flushed."),
        write("ana", "Never rely on a flush.", slot="rule", derived_from=["finding"]),
        post("retraction", supersedes="finding"),
        *posts(118, 0.5),
        *(write(*[("ana", "A"), ("bo", "B")][turn % 2]) for turn in range(7)),
    ]
    return [e | {"mission": AWKWARD} for e in events] + [e | {"mission": "yielding"} for e in conceding]


@pytest.fixture(scope="module")
def watched(kafka, tmp_path_factory):
    """The service, with four missions of which it exports three, and the Prometheus that scrapes it."""
    topic = f"boards-{secrets.token_hex(4)}"
    with (
        Receiver(lambda request: (503, {}, b"")) as pager,
        Server(
            database=f"sqlite:///{tmp_path_factory.mktemp('boards')}/spiralwatch.db",
            kafka=kafka.bootstrap,
            topic=topic,
            webhook_url=pager.url,
            metrics_max_missions=3,
            residue_grace_seconds=HOUR,
        ) as service,
        Prometheus.scraping(f"127.0.0.1:{service.port}") as prometheus,
    ):
        # Counters have to be seen at zero first.
        wait_until(lambda: prometheus.query("spiralwatch_kafka_connected == 1"), 90)
        producer = KafkaProducer(bootstrap_servers=kafka.bootstrap)
        producer.send(topic, json.dumps(post(mission="left out")).encode()).get(60)
        producer.close()
        wait_until(lambda: service.health("left out"))
        healthy = posts(99, 0.102, mission=HEALTHY) + [post(mission=HEALTHY, id="twice")] * 2
        service.send([*healthy, *spiralling(int(time.time())), {"type": "nonsense"}])
        for series in ("alert_firing", "events_rejected_total", 'notifications_total{outcome="retried"}'):
            wait_until(lambda series=series: prometheus.query(f"spiralwatch_{series} > 0"))
        yield service, prometheus


def fill(template, **variables):
    """Replaces ${name:format} as Grafana does."""

    def value(found):
        return FORMATS[found["format"]](variables[found["name"]])

    return re.sub(r"\$\{(?P<name>[\w.]+)(:(?P<format>\w+))?\}", value, template)


def evaluate(prometheus, query, mission=AWKWARD):
    """The last value of each series, asked for as Grafana would: at an instant, or over a range."""
    expression = fill(query["expr"].replace("$__rate_interval", "5m"), mission=mission)
    if query.get("instant"):
        rows = prometheus.query(expression)
    else:
        now = time.time()
        result = prometheus.get("query_range", query=expression, start=now - 60, end=now, step=1)["result"]
        rows = [(row["metric"], float(row["values"][-1][1])) for row in result]
    for label in re.findall(r"\{\{(\w+)\}\}", query.get("legendFormat", "")):
        assert all(label in labels for labels, _ in rows), label
    return {" ".join(labels[name] for name in sorted(labels)): value for labels, value in rows}


def label_values(prometheus, variable):
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    return prometheus.get(f"label/{label}/values", **{"match[]": metric})


def urls_in(node):
    if isinstance(node, dict):
        yield from [node["url"]] if "url" in node else ()
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from urls_in(child)


@pytest.mark.parametrize(("board", "title"), PANELS)
def test_panel_shows_what_happened(watched, board, title):
    found = [evaluate(watched[1], query) for query in PANELS[board, title]["targets"]]
    assert all(found), "a query returned no series"
    assert [{name: v for name, v in rows.items() if v > 0} for rows in found] == EXPECTED[board, title]


def test_annotations_are_the_missions_own_alerts(watched):
    critical, warning = BOARDS["mission"]["annotations"]["list"]
    assert set(evaluate(watched[1], critical)) == {
        f"{alert} critical" for alert in ("CorrectionSpiral", "GateDark", "ReversalSpiral")
    }
    assert set(evaluate(watched[1], warning, "yielding")) == {"ConcessionCascade warning"}
    assert evaluate(watched[1], critical, HEALTHY) == {}


def test_variables_offer_the_missions_and_the_services_address(watched):
    service, prometheus = watched
    variables = {variable["name"]: variable for variable in BOARDS["mission"]["templating"]["list"]}
    assert set(label_values(prometheus, variables["mission"])) >= {AWKWARD, HEALTHY, "yielding"}
    assert label_values(prometheus, variables["service"]) == [service.url]
    assert variables["service"] in BOARDS["fleet"]["templating"]["list"]


@pytest.mark.parametrize("template", sorted(set(urls_in(BOARDS))))
def test_link_leads_where_it_should(watched, template):
    service, _ = watched
    cell = "GateDark" if "/runbook" in template else AWKWARD
    variables = {"__value.raw": cell, "__url_time_range": "from=now-6h&to=now", "datasource": "prometheus"}
    url = urlsplit(fill(template, service=service.url, mission=AWKWARD, **variables))
    if url.path == f"/d/{BOARDS['mission']['uid']}":
        assert parse_qs(url.query)["var-mission"] == [AWKWARD]
    elif url.path != f"/d/{BOARDS['fleet']['uid']}":
        page = service.http.get(url.geturl())
        assert page.is_success, service.log()[-3000:]
        assert not url.fragment or f'id="{url.fragment}"' in page.text


def test_silence_and_a_lost_service_show(watched):
    """Last of those that use `watched`, as it stops the service."""
    service, prometheus = watched
    (paging,), (monitor,) = PANELS["mission", "Paging"]["targets"], PANELS["fleet", "Monitor"]["targets"]
    service.http.post("/v1/missions/yielding/silence", params={"minutes": 5}).raise_for_status()
    wait_until(lambda: evaluate(prometheus, paging, "yielding") == {"yielding": 1})
    service.stop()
    wait_until(lambda: evaluate(prometheus, monitor) == {"": 3})
    assert evaluate(prometheus, PANELS["fleet", "Critical"]["targets"][0]) == {}


def test_check_passes_on_the_committed_boards_and_fails_on_an_edited_one(tmp_path):
    assert CliRunner().invoke(main, ["--check"]).exit_code == 0
    CliRunner().invoke(main, ["--folder", str(tmp_path)])
    (tmp_path / "mission.json").write_text("{}")
    checked = CliRunner().invoke(main, ["--check", "--folder", str(tmp_path)])
    assert checked.exit_code == 1
    assert "mission.json is out of date" in checked.output
