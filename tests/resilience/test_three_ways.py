import itertools
import json

from tests.resilience import load
from tests.resilience.drill import without_the_clock
from tests.resilience.rig import Topic
from tests.services.util import wait_until
from tests.support import cli, post

TEXTS = [
    "Correction: the retry budget is three, not five. I misread the config.",
    "The migration is merged, and the tests pass.",
    "You are right, I withdraw my claim about the cache.",
]


def test_kafka_http_and_analyze_give_the_same_summaries(kafka, serve, tmp_path):
    events = [e for e in itertools.islice(load.events(share_with_ids=0.5), 3000) if e["type"] != "poison"]
    events += [post(None, text=TEXTS[n % 3], ts=events[-1]["ts"]) for n in range(90)]
    path = tmp_path / "events.jsonl"
    path.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    analysed = {s["mission"]: s for s in json.loads(cli("analyze", "--json", path).stdout)["missions"]}
    assert analysed["m"]["corrections"]["corrections"]

    over_http = serve()
    assert cli("send", path, "--to", over_http.url).returncode == 0
    with Topic(kafka) as topic:
        over_kafka = serve(database=f"sqlite:///{tmp_path}/other.db", **topic.settings)
        assert cli("send", path, "--to", f"kafka://{kafka.bootstrap}/{topic.name}").returncode == 0
        wait_until(lambda: topic.committed() == len(events), 90)

    assert set(analysed) == {event["mission"] for event in events}
    for name, summary in analysed.items():
        assert without_the_clock(over_kafka.health(name)) == without_the_clock(summary)
        assert without_the_clock(over_http.health(name)) == without_the_clock(summary)
