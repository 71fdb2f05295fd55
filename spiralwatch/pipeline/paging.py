"""Where the wall clock meets a mission's episodes: what people have to be told now, and when to look again."""

import dataclasses
import hashlib
import math
from collections.abc import Iterator

from spiralwatch.alerts import catalog
from spiralwatch.alerts.episodes import NEVER, Alert, Episode
from spiralwatch.alerts.notification import Notification, mission_path
from spiralwatch.detectors.mission import ENDS_AFTER_SECONDS, Mission
from spiralwatch.health.diagnosis import Finding
from spiralwatch.health.summary import firing, summarise
from spiralwatch.settings import Settings
from spiralwatch.store.missions import Paging
from spiralwatch.text import excerpt

# History arrives in batches. A gate that is dark after one may be closed by the next, so pages wait for a pause.
HOLD_SECONDS = 2
REPLAY_HOLD_SECONDS = 3600  # for one that says more follows, in case it is cut short
_HISTORY_FROM_SECONDS = 60


def note_arrival(
    mission: Mission, paging: Paging, clock_before: float, now: float, *, wait_seconds: float
) -> None:
    """Events have come. `wait_seconds` is how long more of the same backlog or replay is known to take."""
    # After an outage, any old event may be the first of many.
    elapsed = min(now - paging.arrived_at, HOLD_SECONDS)
    # Old events that come faster than they happened are history. A source whose clock is merely off is live.
    is_history = now - mission.clock > _HISTORY_FROM_SECONDS and mission.clock - clock_before > 2 * elapsed
    wait_seconds = max(wait_seconds, HOLD_SECONDS * is_history)
    paging.held_until = now + wait_seconds if wait_seconds else min(paging.held_until, now + HOLD_SECONDS)
    paging.arrived_at = now
    if mission.clock > clock_before:
        for episode in mission.episodes.open.values():
            episode.muted = False


def news(mission: Mission, paging: Paging, now: float, fleet_uid: str) -> Iterator[tuple[Episode, Alert]]:
    """The episodes whose state is not what people were last told. Marks them as told."""
    for episode in mission.episodes.finished:
        if episode.announced:
            episode.announced = False
            yield episode, episode.as_finished()
    if now < paging.held_until:
        return
    for episode in mission.episodes.open.values():
        is_firing = episode.is_firing(now, mission.ends_at)
        if is_firing and not episode.announced:
            # Residue and locks outlive their mission, so those of old history would fire for ever.
            is_history = (
                catalog.RULES[episode.name].outlives_mission and now - episode.start > ENDS_AFTER_SECONDS
            )
            if episode.muted or is_history or now < paging.silenced_until:
                continue
            identity = f"{fleet_uid} {mission.name} {episode.id} {episode.start}".encode()
            episode.dedup_key = episode.dedup_key or hashlib.blake2b(identity, digest_size=16).hexdigest()
        if is_firing != episode.announced:
            episode.announced = is_firing
            yield episode, episode.as_alert(now, mission.ends_at, mission.tally.posts)


def wake_at(mission: Mission, paging: Paging, now: float) -> float | None:
    later = (t for t in (paging.held_until, paging.silenced_until, mission.ends_at) if t > now)
    soonest = min(mission.episodes.next_change_after(now), min(later, default=math.inf))
    return soonest if soonest < NEVER else None


def rank(mission: Mission, level: int, now: float) -> float:
    """Worst first: by status, then live before ended, then by share."""
    share = mission.tally.rolling_share
    return 4 * level + 2 * (now < mission.ends_at) + (share or 0)


def exported_until(mission: Mission, now: float, settings: Settings) -> float:
    """A mission keeps its series while it is live, has a gate open or has an alert firing."""
    if any(episode.name != catalog.POSTS_UNREAD.name for episode in firing(mission, now)):
        return NEVER
    if mission.detectors.gates.open:
        return mission.ends_at
    return min(mission.ends_at, mission.clock + 3600 * settings.metrics_idle_hours)


def notification(
    mission: Mission, episode: Episode, alert: Alert, now: float, settings: Settings
) -> Notification:
    assert episode.dedup_key
    findings = summarise(mission, (), now, settings).diagnosis if alert.state == "firing" else []
    own = next((finding for finding in findings if episode.id in finding.alerts), None)
    cause = _likely_cause(alert, findings, own)
    line = f"{'Resolved: ' * (alert.state == 'resolved')}{alert.name} in {excerpt(mission.name, 120)}: {alert.summary}."
    advice = cause or own
    fields = {field.name: getattr(alert, field.name) for field in dataclasses.fields(alert)}
    fields["summary"] = excerpt(f"{line} {cause.text}" if cause else line, 900)
    return Notification(
        **fields,
        mission=mission.name,
        figure=alert.summary,
        cause=cause.text if cause else None,
        remedy=advice.remedy if advice else None,
        url=settings.base_url + mission_path(mission.name),
        runbook_url=f"{settings.base_url}/runbook#{alert.name.lower()}",
        dedup_key=episode.dedup_key,
    )


def _likely_cause(alert: Alert, findings: list[Finding], own: Finding | None) -> Finding | None:
    """The first finding that says more than the alert does."""
    if alert.name == catalog.GATE_DARK.name:
        return own
    if alert.name in (catalog.CORRECTION_SPIRAL.name, catalog.MISSION_STALLED.name):
        return next((finding for finding in findings if finding is not own), None)
    return None
