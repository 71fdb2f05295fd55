"""What an operator can do to a stored mission."""

from collections.abc import Iterator

import msgspec
from sqlalchemy import select

from spiralwatch.alerts.episodes import Episodes
from spiralwatch.classify.reading import Reading
from spiralwatch.detectors.posts import needs_reading
from spiralwatch.events import Post, encode_event
from spiralwatch.health.reader import NotFound, Reader, no_such_mission
from spiralwatch.pipeline.paging import HOLD_SECONDS
from spiralwatch.pipeline.pipeline import Pipeline
from spiralwatch.pipeline.reading import read_all
from spiralwatch.pipeline.work import Held, Work
from spiralwatch.store import missions as stored
from spiralwatch.store import reads, tables
from spiralwatch.store.archive import SqlArchive, save_changes

LONGEST_SILENCE_MINUTES = 30 * 24 * 60


def _held(work: Work, name: str) -> Held:
    if (held := work.find(name)) is None:
        raise no_such_mission(name)
    return held


def acknowledge(pipeline: Pipeline, name: str, alert_id: int) -> None:
    """Somebody is on it. The alert goes on firing, and pagers that escalate are told to stop."""
    with pipeline.work() as work:
        mission = _held(work, name).mission
        episode = next((e for e in mission.episodes.open.values() if e.id == alert_id), None)
        if episode is None or not episode.is_firing(max(work.now, mission.clock), mission.ends_at):
            raise NotFound(f"alert {alert_id} of the mission is not firing")
        if episode.acknowledged_at is None:
            episode.acknowledged_at = work.now
            if episode.announced:
                alert = episode.as_alert(work.now, mission.ends_at, mission.tally.posts)
                work.notify(mission, episode, alert, acknowledgement=True)


def silence(pipeline: Pipeline, name: str, minutes: float) -> None:
    """Page for nothing new in this time; what still fires after it pages then. 0 ends a silence."""
    with pipeline.work() as work:
        _held(work, name).paging.silenced_until = work.now + 60 * minutes


def export(reader: Reader, name: str) -> Iterator[bytes]:
    """The mission's log as JSON Lines, a page at a time, with the times that the events counted at."""
    with reader.open(name) as (connection, mission):
        for page in reads.entry_pages(connection, mission.id):
            yield b"".join(encode_event(msgspec.structs.replace(e.event, ts=e.ts)) + b"\n" for e in page)


def delete(pipeline: Pipeline, name: str) -> None:
    """Everything of the mission. Whoever was paged for it is told that the alert is over."""
    with pipeline.work() as work:
        _delete(work, _held(work, name))


def _delete(work: Work, held: Held) -> None:
    for episode in held.mission.episodes.open.values():
        if episode.announced:
            episode.end = max(work.now, episode.start)
            work.notify(held.mission, episode, episode.as_finished())
    stored.delete_mission(work.connection, work.held.pop(held.name).id)


def expire(pipeline: Pipeline, days: float) -> bool:
    """Delete one mission that retention is over for, and old dead letters. True if there may be more."""
    now, columns = pipeline.clock(), tables.missions.c
    cutoff = now - days * 86400
    over = select(columns.name).where(columns.arrived_at < cutoff, columns.ends_at <= now).limit(1)
    with pipeline.work() as work:
        work.connection.execute(tables.dead_letters.delete().where(tables.dead_letters.c.at < cutoff))
        name = work.connection.scalar(over)
        if name is not None and (held := work.find(name)) and held.paging.arrived_at < cutoff:
            _delete(work, held)
    return name is not None


def recompute(pipeline: Pipeline, name: str) -> None:
    """Rebuild the mission from its log, with today's settings and classifier, and page for none of it."""
    readings: dict[int, Reading] = {}
    with Reader(pipeline.database, pipeline.settings, pipeline.clock).open(name) as (connection, mission):
        for page in reads.entry_pages(connection, mission.id):  # the slow part, so before the lock
            texts = {e.seq: e.event.text for e in page if type(e.event) is Post and needs_reading(e.event)}
            readings.update(zip(texts, read_all(pipeline.classifier, list(texts.values())), strict=True))
    with pipeline.work() as work:
        held = _held(work, name)
        before = held.mission
        stored.delete_findings(work.connection, held.id)
        runner = work.start(held, before.started_at or work.now)
        for page in reads.entry_pages(work.connection, held.id):
            archive = held.archive = runner.ctx.archive = SqlArchive(work.connection, held.id, page[0].seq)
            for seq, ts, event, _record in page:
                if type(event) is Post and needs_reading(event) and seq not in readings:
                    (readings[seq],) = pipeline.classifier.read([event.text])
                if record := runner.apply(event, ts, readings.pop(seq, None)).record:
                    archive.relabelled[seq] = record
            save_changes(work.connection, [archive])
        held.archive = SqlArchive(work.connection, held.id)
        runner.ctx.gate_waits.clear()
        _carry_over(before.episodes, held.mission.episodes, held.mission.ends_at, work.now)
        held.paging.held_until = work.now + HOLD_SECONDS  # the service, which knows the receivers, tells them


def _carry_over(old: Episodes, new: Episodes, mission_end: float, now: float) -> None:
    """An alert that people know of keeps its key, or is resolved. One that only now shows stays quiet."""
    for key, episode in new.open.items():
        if not episode.is_firing(now, mission_end):
            continue
        if key in old.open and old.open[key].is_firing(now, mission_end):
            known = old.open.pop(key)
            episode.dedup_key, episode.announced = known.dedup_key, known.announced
            episode.acknowledged_at, episode.muted = known.acknowledged_at, known.muted
        else:
            episode.muted = True
    for key, episode in old.open.items():
        if episode.announced:
            new.last_id += 1
            episode.id, episode.end = new.last_id, min(episode.end, now)
            new.open[f"{key} before recomputing {episode.id}"] = episode
            new.next_change = min(new.next_change, episode.end)
