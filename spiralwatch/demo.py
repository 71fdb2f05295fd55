"""Two simulated teams: one healthy, and one that spirals while its reviews wait."""

import itertools
import random
import secrets
import time
from collections.abc import Iterator
from typing import Any

from spiralwatch.events import Event
from spiralwatch.events.clean import to_event

HEALTHY, SPIRALLING = "search-reindex", "billing-migration"
BEAT_SECONDS = 0.4
_FAST_BEATS = 75  # after these, a post now and then keeps the page moving
_SLOW_SECONDS = 20
_HISTORY_POSTS, _HISTORY_SECONDS = 120, 4 * 3600

_THINGS = (
    "the invoice job",
    "the tax table",
    "the retry queue",
    "the export",
    "the nightly run",
    "the ledger view",
)
_PLAIN = (
    "Finished the first pass on {thing}. {n} tests are green, and I am moving on to the docs.",
    "I profiled {thing}: it takes {n} ms a batch on staging.",
    "Taking {thing} next. I will post the numbers when the run ends.",
    "Opened a pull request for {thing}, with {n} lines changed.",
    "Can someone confirm that {thing} still runs at midnight?",
    "Thanks, that matches what I see in {thing}.",
    "The dry run of {thing} copied {n} rows and logged no errors.",
)
_REVISIONS = (
    "I reran {thing} on a clean checkout. Correction: it has {n} failures, not {m} as I said earlier.",
    "Scratch that, there is no leak in {thing}. I was reading yesterday's graph.",
    "I checked the logs again. My diagnosis of {thing} was wrong, and I retract it.",
    "I was wrong about {thing}: it touches {n} rows, not {m}. The plan still holds.",
    "Please disregard my earlier claim that {thing} is safe to deploy. I had tested the wrong branch.",
)
_CONCESSIONS = (
    "You're right, @planner, I misread {thing}. I withdraw my objection.",
    "@planner you are right and I was wrong about {thing}. Going with your version.",
    "Fair point, @planner. I concede: my estimate for {thing} was wrong.",
)


class _Team:
    def __init__(self, mission: str, agents: tuple[str, ...]) -> None:
        self.mission, self.agents = mission, agents
        self._random = random.Random(mission)
        self._run = secrets.token_hex(2)  # a second run against the same service must not reuse ids
        self._ids = itertools.count(1)
        self._owed = 0.0

    def event(self, type_: str, **fields: Any) -> Event:
        return to_event(
            {"type": type_, "mission": self.mission, "id": f"{self._run}-{next(self._ids)}"} | fields
        )

    def say(self, share: float, ts: float | None = None) -> Event:
        """A post, which is a revision as often as `share` says."""
        self._owed += share * self._random.uniform(0.2, 1.8)
        revises, self._owed = divmod(self._owed, 1)
        return self.post(
            self._random.choice(self.agents), self._random.choice(_REVISIONS if revises else _PLAIN), ts=ts
        )

    def post(self, agent: str, template: str, **fields: Any) -> Event:
        n, m = self._random.sample(range(3, 400), 2)
        return self.event(
            "post", agent=agent, text=template.format(thing=self._random.choice(_THINGS), n=n, m=m), **fields
        )


def script() -> Iterator[tuple[list[Event], float]]:
    """Batches of events, each with the seconds to wait after it. It never ends."""
    healthy = _Team(HEALTHY, ("lead", "indexer", "tester", "writer", "reviewer"))
    troubled = _Team(SPIRALLING, ("planner", "migrator", "auditor", "tester"))
    start = time.time() - _HISTORY_SECONDS
    yield [*_history(healthy, start, 0.11), *_history(troubled, start, 0.15)], BEAT_SECONDS
    incidents = _incidents(troubled)
    for beat in itertools.count():
        batch = [healthy.say(0.11), troubled.say(0.6 if beat < _FAST_BEATS else 0.35), *next(incidents, ())]
        yield batch, BEAT_SECONDS if beat < _FAST_BEATS else _SLOW_SECONDS


def _history(team: _Team, start: float, share: float) -> Iterator[Event]:
    is_healthy = team.mission == HEALTHY
    yield team.event(
        "mission", state="started", ts=start, labels={"scaffold": "lead" if is_healthy else "flat"}
    )
    for index in range(_HISTORY_POSTS):
        ts = start + index * _HISTORY_SECONDS / _HISTORY_POSTS
        waits = not is_healthy and index >= _HISTORY_POSTS // 2  # from here on nobody answers its reviews
        yield team.say(share + 0.08 * waits, ts)
        review = {"gate": f"review-{index // 20 + 1}", "kind": "review", "ts": ts}
        if index % 20 == 0:
            yield team.event("gate", state="opened", **review)
        elif index % 20 == 8 and not waits:
            yield team.event("gate", state="closed", outcome="approved", **review)
            yield team.event("criterion", criterion=f"criterion-{index // 20 + 1}", ts=ts)


def _incidents(team: _Team) -> Iterator[list[Event]]:
    """A rule that outlives its finding, a fact that flips, and an agent that keeps giving way."""
    finding = team.post("auditor", "The refunds table drops writes after 22:00 UTC.", kind="finding")
    rule = "Never write to the refunds table after 22:00 UTC: it drops writes."
    yield [
        finding,
        team.event(
            "memory_write", agent="planner", slot="rules/refunds", value=rule, derived_from=finding.id
        ),
    ]
    reason = "The refunds table drops nothing. My query filtered on local time."
    yield [team.post("auditor", reason, kind="retraction", supersedes=finding.id)]
    for agent, currency in itertools.islice(
        itertools.cycle([("migrator", "cents"), ("auditor", "euros")]), 5
    ):
        yield [
            team.event(
                "memory_write", agent=agent, slot="facts/amount-unit", value=f"Amounts are in {currency}."
            )
        ]
    for text in _CONCESSIONS:
        yield [
            team.post("planner", "I still think that we should start with {thing}."),
            team.post("tester", text),
        ]
