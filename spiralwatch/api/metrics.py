"""The series that are read from the database at each scrape."""

from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from typing import NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from spiralwatch.alerts.catalog import STATUSES
from spiralwatch.alerts.notification import routes
from spiralwatch.api.service import Service
from spiralwatch.detectors.mission import Mission
from spiralwatch.health.summary import firing, severity_level, waiting_clock
from spiralwatch.store import reads
from spiralwatch.store.database import Unavailable
from spiralwatch.store.tables import outbox


class _PerMission(NamedTuple):
    name: str
    meaning: str
    value: Callable[[Mission, float], float | None]  # of a mission, now; None leaves the series out


PER_MISSION = (
    _PerMission("mission_status", "0 healthy, 1 warning, 2 critical.", severity_level),
    _PerMission("posts_total", "Posts on the team's channel.", lambda m, _: m.tally.posts),
    _PerMission(
        "unread_posts_total",
        "Posts that the classifier could not read.",
        lambda m, _: m.detectors.unread.total,
    ),
    _PerMission(
        "correction_share_ratio", "Revisions among the last 100 posts.", lambda m, _: m.tally.rolling_share
    ),
    _PerMission(
        "correction_cumulative_share_ratio", "Revisions among all posts.", lambda m, _: m.tally.share
    ),
    _PerMission("correction_baseline_ratio", "The usual share.", lambda m, _: m.baseline.share),
    _PerMission(
        "correction_threshold_ratio", "Where the share is unusual.", lambda m, _: m.baseline.threshold
    ),
    _PerMission("concessions_total", "Concessions.", lambda m, _: m.detectors.concessions.most_count),
    _PerMission(
        "concession_cascades_total",
        "Runs of one-way concessions.",
        lambda m, _: m.detectors.concessions.most_cascades,
    ),
    _PerMission("gates_open", "Gates that are open.", lambda m, _: len(m.detectors.gates.open)),
    _PerMission(
        "gate_oldest_open_seconds",
        "The age of the oldest open gate.",
        lambda m, now: m.detectors.gates.oldest_open_seconds(waiting_clock(m, now)),
    ),
    _PerMission(
        "gate_median_wait_seconds",
        "The median wait of closed gates.",
        lambda m, _: m.detectors.gates.median_wait_seconds(),
    ),
    _PerMission("memory_writes_total", "Writes to shared memory.", lambda m, _: m.detectors.reversals.writes),
    _PerMission(
        "memory_reversals_total",
        "Writes that restored an earlier value.",
        lambda m, _: m.detectors.reversals.reversals,
    ),
    _PerMission(
        "memory_residue_slots", "Slots that rest on a retracted post.", lambda m, _: m.detectors.residue.count
    ),
)


def _family(name: str, meaning: str, *labels: str) -> CounterMetricFamily | GaugeMetricFamily:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    return kind(f"spiralwatch_{name}", meaning, labels=labels)


class _Scrape:
    """Every family is declared, whether or not it has samples."""

    def __init__(self) -> None:
        self.per_mission = [_family(metric.name, metric.meaning, "mission") for metric in PER_MISSION]
        self.revisions = _family("revisions_total", "Corrections and retractions.", "mission", "kind")
        self.firing = _family("alert_firing", "1 while the alert fires.", "mission", "alert", "severity")
        self.silenced = _family("alert_silenced", "1 while the mission is silenced.", "mission")
        self.missions = _family("missions", "Missions that are live or have something open.", "status")
        self.omitted = _family("missions_omitted", "Missions left out by `metrics_max_missions`.")
        self.pending = _family("notifications_pending", "Notifications not yet delivered.", "receiver")
        self.oldest = _family(
            "notifications_oldest_pending_seconds", "The age of the oldest of them.", "receiver"
        )

    def families(self) -> Iterable[Metric]:
        others = (family for family in vars(self).values() if isinstance(family, Metric))
        return [*self.per_mission, *others]

    def add_missions(self, connection: Connection, now: float, most: int) -> None:
        by_level = reads.count_by_level(connection, now)
        for level, status in enumerate(STATUSES):
            self.missions.add_metric([status], by_level.get(level, 0))
        self.omitted.add_metric([], max(0, sum(by_level.values()) - most))
        for _id, mission, silenced_until, _rank in reads.exported_missions(connection, now, most):
            at, name, counts = max(now, mission.clock), mission.name, mission.detectors.corrections
            for metric, family in zip(PER_MISSION, self.per_mission, strict=True):
                if (value := metric.value(mission, at)) is not None:
                    family.add_metric([name], value)
            self.revisions.add_metric([name, "correction"], counts.most_corrections)
            self.revisions.add_metric([name, "retraction"], counts.most_retractions)
            for alert, severity in sorted(
                {(episode.name, episode.severity) for episode in firing(mission, at)}
            ):
                self.firing.add_metric([name, alert, severity], 1)
            if silenced_until > now:
                self.silenced.add_metric([name], 1)

    def add_outbox(self, connection: Connection, now: float, receivers: list[str]) -> None:
        query = select(outbox.c.receiver, func.count(), func.min(outbox.c.created_at))
        rows = connection.execute(query.where(outbox.c.sent_at.is_(None)).group_by(outbox.c.receiver))
        waiting = {receiver: (total, now - oldest) for receiver, total, oldest in rows}
        for receiver in receivers:
            total, age = waiting.get(receiver, (0, 0))
            self.pending.add_metric([receiver], total)
            self.oldest.add_metric([receiver], max(age, 0))


class StoredMetrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        pipeline, settings = self._service.pipeline, self._service.settings
        scrape, now, is_up = _Scrape(), pipeline.clock(), pipeline.is_writable()
        try:
            with pipeline.database.read() as connection:
                scrape.add_outbox(connection, now, [route.receiver for route in routes(settings)])
                if self._service.exporter.hold():
                    scrape.add_missions(connection, now, settings.metrics_max_missions)
        except Unavailable:
            scrape, is_up = _Scrape(), False
        yield from scrape.families()

        info = _family(
            "info", "This worker's release, and the address that links point to.", "version", "url"
        )
        info.add_metric([_VERSION, settings.base_url], 1)
        yield info
        telemetry = pipeline.telemetry
        for name, meaning, value in (
            ("database_up", "0 while the database cannot be read or written.", is_up),
            ("kafka_connected", "1 while the worker is in its consumer group.", telemetry.kafka_connected),
            (
                "kafka_lag_records",
                "Records of this worker's partitions not yet stored.",
                telemetry.kafka_lag_records,
            ),
        ):
            family = _family(name, meaning)
            if value is not None:
                family.add_metric([], float(value))
            yield family


_VERSION = version("spiralwatch")
