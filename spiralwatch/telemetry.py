"""The monitor's own counters. Those of missions are read from the database at each scrape."""

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics

from spiralwatch.alerts.notification import routes
from spiralwatch.detectors.gates import OTHER
from spiralwatch.settings import Settings

SOURCES = ("http", "kafka", "claude_code", "slack", "github", "gate", "judge", "operator")
_GATE_KINDS = ("review", "human", "permission", "plan", "deployment", OTHER)
_WAIT_BUCKETS = (10, 60, 300, 900, 1800, 2700, 3600, 7200, 14400, 28800, 57600, 86400, 259200)

disable_created_metrics()  # type: ignore[no-untyped-call]


class Telemetry:
    def __init__(self, settings: Settings) -> None:
        self.registry = CollectorRegistry()
        self.accepted = self._counter("events", "Events stored.", "source")
        self.duplicates = self._counter("events_duplicate", "Events that had been stored before.", "source")
        self.rejected = self._counter("events_rejected", "Events refused as bad or past a limit.", "source")
        self.notifications = self._counter(
            "notifications", "Attempts to notify, by outcome: sent, retried or failed.", "receiver", "outcome"
        )
        self.judgements = self._counter(
            "judge_posts", "Posts for the LLM judge, by outcome: judged, failed or dropped.", "outcome"
        )
        self._gate_waits = Histogram(
            "spiralwatch_gate_wait_seconds",
            "How long closed gates waited.",
            ["kind"],
            buckets=_WAIT_BUCKETS,
            registry=self.registry,
        )
        # Senders name the kinds, so only known ones become labels.
        self._gate_kinds = {*_GATE_KINDS, *settings.gate_dark_minutes_by_kind}
        self.kafka_connected: bool | None = None  # None where Kafka is not configured
        self.kafka_lag_records: int | None = None

        # A series that appears at 1 hides its first increase.
        for kind in self._gate_kinds:
            self._gate_waits.labels(kind)
        for source in SOURCES:
            for counter in (self.accepted, self.duplicates, self.rejected):
                counter.labels(source)
        for route in routes(settings):
            for outcome in ("sent", "retried", "failed"):
                self.notifications.labels(route.receiver, outcome)

    def observe_gate_wait(self, kind: str, seconds: float) -> None:
        self._gate_waits.labels(kind if kind in self._gate_kinds else OTHER).observe(seconds)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"spiralwatch_{name}", meaning, labels, registry=self.registry)
