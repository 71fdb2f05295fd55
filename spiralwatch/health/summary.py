"""A mission's health at a given time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from spiralwatch.alerts.catalog import STATUSES, Status
from spiralwatch.alerts.episodes import Alert, Episode
from spiralwatch.detectors.activity import ActivitySummary
from spiralwatch.detectors.agents import AgentSummary
from spiralwatch.detectors.concessions import ConcessionSummary
from spiralwatch.detectors.corrections import CorrectionSummary
from spiralwatch.detectors.gates import GateSummary
from spiralwatch.detectors.markers import MarkerSummary
from spiralwatch.detectors.mission import Mission
from spiralwatch.detectors.residue_list import RetractedPost
from spiralwatch.detectors.reversals import FlippingSlot
from spiralwatch.detectors.rulings import RulingSummary
from spiralwatch.events.times import to_datetime
from spiralwatch.health.diagnosis import Finding, diagnose
from spiralwatch.settings import Settings

LISTED_EPISODES = 100  # of the finished ones, the latest


@dataclass(slots=True)
class MemorySummary:
    writes: int
    reversals: int
    spirals: int
    residue: list[str]
    slots: int
    contested: int
    flipping: list[FlippingSlot]
    residue_count: int  # `residue` lists the first 1,000
    retracted: list[RetractedPost]  # those that left it
    suspected: list[str] | None  # slots, by text alone; None where the search would make this answer slow


@dataclass(slots=True)
class Summary:
    mission: str
    status: Status
    diagnosis: list[Finding]
    posts: int
    unread: int  # posts that the classifier could not read, which no share counts
    corrections: CorrectionSummary
    concessions: ConcessionSummary
    gates: GateSummary
    memory: MemorySummary
    rulings: RulingSummary
    activity: ActivitySummary
    markers: list[MarkerSummary]
    agent_count: int
    agents: list[AgentSummary]
    alerts: list[Alert]
    labels: dict[str, str]
    events: int
    started_at: datetime | None
    last_active_at: datetime | None
    ended_at: datetime | None
    silenced_until: datetime | None


@dataclass(slots=True)
class FleetPage:
    missions: list[Summary]  # worst first
    next: str | None


def firing(mission: Mission, now: float) -> list[Episode]:
    return [episode for episode in mission.episodes.open.values() if episode.is_firing(now, mission.ends_at)]


def severity_level(mission: Mission, now: float) -> int:
    """An index into `STATUSES`."""
    return max((STATUSES.index(episode.severity) for episode in firing(mission, now)), default=0)


def waiting_clock(mission: Mission, now: float) -> float:
    """Nothing waits on a mission that is declared complete."""
    return now if mission.completed_at is None else mission.completed_at


def summarise(
    mission: Mission, finished: Sequence[Episode], now: float, settings: Settings, silenced_until: float = 0
) -> Summary:
    now = max(now, mission.clock)  # another worker's clock may run ahead
    found, tally, clock = mission.detectors, mission.tally, waiting_clock(mission, now)
    is_active = mission.started_at is not None
    summary = Summary(
        mission=mission.name,
        status=STATUSES[severity_level(mission, now)],
        diagnosis=[],
        posts=tally.posts,
        unread=tally.unread,
        corrections=found.corrections.summary(tally, mission.baseline),
        concessions=found.concessions.summary(),
        gates=found.gates.summary(clock, tally, found.agents.by_name, 60 * settings.stall_minutes),
        memory=MemorySummary(
            writes=found.reversals.writes,
            reversals=found.reversals.reversals,
            spirals=found.reversals.spirals,
            residue=found.residue.slots(),
            slots=found.reversals.slots,
            contested=found.reversals.contested,
            flipping=found.reversals.flipping_slots(),
            residue_count=found.residue.count,
            retracted=found.residue.retracted_posts(),
            suspected=None if found.reversals.writes else [],
        ),
        rulings=found.rulings.summary(),
        activity=found.activity.summary(tally.posts),
        markers=found.markers.summary(tally),
        agent_count=len(found.agents.by_name),
        agents=found.agents.summary(tally.revisions),
        alerts=_alerts(mission, finished, now),
        labels=mission.labels,
        events=mission.events,
        started_at=None if mission.started_at is None else to_datetime(mission.started_at),
        last_active_at=to_datetime(mission.clock) if is_active else None,
        ended_at=to_datetime(mission.ends_at) if is_active and mission.ends_at <= now else None,
        silenced_until=to_datetime(silenced_until) if silenced_until > now else None,
    )
    summary.diagnosis = diagnose(summary)
    return summary


def _alerts(mission: Mission, finished: Sequence[Episode], now: float) -> list[Alert]:
    alerts = {episode.id: episode.as_finished() for episode in finished}
    for episode in mission.episodes.open.values():
        if episode.dedup_key or (episode.start <= now and episode.start < episode.end_given(mission.ends_at)):
            alerts[episode.id] = episode.as_alert(now, mission.ends_at, mission.tally.posts)
    return sorted(alerts.values(), key=lambda alert: (alert.fired_at, alert.id))
