"""Why a mission is unhealthy, in a few ranked sentences that say only what its summary shows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

from spiralwatch.alerts import catalog
from spiralwatch.alerts.catalog import Rule
from spiralwatch.alerts.episodes import Alert
from spiralwatch.detectors.gates import OTHER, GateWait
from spiralwatch.detectors.shifts import Shift
from spiralwatch.detectors.topics import AGAIN
from spiralwatch.events.times import format_duration
from spiralwatch.text import count

if TYPE_CHECKING:
    from spiralwatch.health.summary import Summary

MOST_FINDINGS = 5
_ENOUGH_REVISIONS = 10  # to say anything of how they divide
_ENOUGH_CONCESSIONS = 5
_RECURS_OFTEN = 5
_CASCADES_A_HABIT = 3
_BUILD_UP = timedelta(hours=6)  # of a spiral, before it pages


@dataclass(slots=True)
class Finding:
    name: str
    text: str  # what the data shows, with its figure
    remedy: str
    alerts: list[int] = field(default_factory=list)  # the episodes whose evidence shows it
    subjects: list[str] = field(default_factory=list)  # the gates, slots or agents that it names


def diagnose(summary: "Summary") -> list[Finding]:
    """Nothing of a healthy mission. One that has ended after a critical alert is explained in hindsight."""
    hindsight = summary.ended_at is not None and any(alert.severity == "critical" for alert in summary.alerts)
    if summary.status == "healthy" and not hindsight:
        return []
    case = _Case(summary, hindsight)
    return [finding for check in _RANKED for finding in check(case)][:MOST_FINDINGS]


@dataclass(slots=True)
class _Case:
    summary: "Summary"
    hindsight: bool

    def alerts(self, rule: Rule) -> list[Alert]:
        """The episodes that the diagnosis is about, latest first."""
        named = (alert for alert in reversed(self.summary.alerts) if alert.name == rule.name)
        return [alert for alert in named if self.hindsight or alert.state == "firing"]

    @property
    def spirals(self) -> bool:
        return bool(self.alerts(catalog.CORRECTION_SPIRAL))


def _latest(rule: Rule, name: str, remedy: str) -> Callable[[_Case], Iterator[Finding]]:
    """For an alert whose own summary says it all."""

    def check(case: _Case) -> Iterator[Finding]:
        if alerts := case.alerts(rule):
            more = f" There {'is 1' if len(alerts) == 2 else f'are {len(alerts) - 1}'} more like it."
            text = f"{alerts[0].summary}.{more * (len(alerts) > 1)}"
            subjects = list(dict.fromkeys(alert.subject for alert in alerts if alert.subject))
            yield Finding(name, text, remedy, [alert.id for alert in alerts], subjects)

    return check


def _dark_gates(case: _Case) -> Iterator[Finding]:
    gates, alerts = case.summary.gates, case.alerts(catalog.GATE_DARK)
    dark = [gate for gate in gates.longest if gate.dark and (gate.open or _held_up_the_team(gate, case))]
    if not dark or not (alerts or case.spirals):
        return
    dark.sort(key=lambda gate: (not gate.blocking, not gate.open, -gate.wait_seconds))
    kinds = list(dict.fromkeys(gate.kind for gate in dark))[:3]
    text = "; ".join(_waits([gate for gate in dark if gate.kind == kind], case) for kind in kinds) + "."
    # The split is at the first gate that was ever dark, so it says nothing of a later few.
    names_the_first = case.hindsight or len(dark) == sum(gate.dark for gate in gates.longest)
    if case.spirals and names_the_first and (shift := gates.since_first_dark) and shift.change == "rose":
        text += f" The share rose {_from_to(shift)} since the first opened, which may be a coincidence."
    waiting = not case.hindsight and any(gate.open for gate in dark)
    action = (
        "Answer the gate, or name someone who can." if waiting else "Name someone who answers gates promptly."
    )
    yield Finding(
        "dark_gates",
        text,
        f"{action} An agent that cannot get a ruling argues the point again.",
        [alert.id for alert in alerts],
        [gate.gate for gate in dark],
    )


def _held_up_the_team(gate: GateWait, case: _Case) -> bool:
    """Whether a gate that was answered in the end bears on the case: it blocked, as the spiral built or since."""
    if not gate.blocking or case.hindsight:
        return gate.blocking
    closed_at = gate.opened_at + timedelta(seconds=gate.wait_seconds)
    return any(closed_at >= spiral.fired_at - _BUILD_UP for spiral in case.alerts(catalog.CORRECTION_SPIRAL))


def _waits(gates: list[GateWait], case: _Case) -> str:
    kind = gates[0].kind
    noun = {"review": "review", "human": "request to a person", OTHER: "gate"}.get(kind, f"{kind} gate")
    plural = "requests to a person" if kind == "human" else None
    counts = case.summary.gates.by_kind[kind]
    # The summary lists only the longest waits.
    total = counts.dark if case.hindsight else counts.dark_open + sum(not gate.open for gate in gates)
    seconds = [gate.wait_seconds for gate in gates]
    span = " to ".join(dict.fromkeys(map(format_duration, (min(seconds), max(seconds)))))
    span = span if total == len(gates) else f"up to {format_duration(max(seconds))}"
    verb = ("has waited" if total == 1 else "have waited") if counts.dark_open == total else "waited"
    names = ", ".join(gate.gate for gate in gates[:3]) + (", …" if total > 3 else "")
    rest = f", {counts.dark_open} still open" if 0 < counts.dark_open < total else ""
    return f"{count(total, noun, plural)} {verb} {span}{rest} ({names})"


def _from_to(shift: Shift) -> str:
    return f"from {shift.before.share:.0%} to {shift.after.share:.0%}"


def _quiet_agents(case: _Case) -> Iterator[Finding]:
    quiet = [gate for gate in case.summary.gates.longest if gate.quiet_seconds]
    if quiet and not case.hindsight:
        gate = min(quiet, key=lambda gate: gate.waits_on is None)
        agent, tie = gate.waits_on or gate.agent or "", "waits on it" if gate.waits_on else "names it"
        yield Finding(
            "quiet_agent",
            f"{agent} has been silent for {format_duration(gate.quiet_seconds or 0)}, and the gate {gate.gate} {tie}.",
            "If it is the one to answer, check that it is still running, or hand its part to another.",
            subjects=[agent, gate.gate],
        )


def _share(case: _Case) -> Iterator[Finding]:
    figures = case.summary.corrections
    alerts = case.alerts(catalog.CORRECTION_SPIRAL) or case.alerts(catalog.CORRECTION_RATE_HIGH)
    if not alerts or (case.hindsight and not case.spirals):
        return
    if case.hindsight:
        text = f"By post {alerts[-1].fired_at_post}, {alerts[-1].summary}; over the mission, {figures.share:.0%} did."
    else:
        text = (
            f"{figures.rolling_share:.0%} of the latest posts revise an earlier claim, against a threshold of"
            f" {figures.threshold:.1%} and a baseline of {figures.baseline:.1%}."
        )
    if case.spirals:
        remedy = (
            "Read the revisions, find the claim that keeps changing, and have one agent check it and rule."
        )
    else:
        text += " A burst this size can be chance."
        remedy = "Nothing yet. If it lasts, CorrectionSpiral pages."
    yield Finding("correction_share", text, remedy, [alert.id for alert in alerts])


def _no_rulings(case: _Case) -> Iterator[Finding]:
    # Only a team that declares rulings shows how many it gave.
    summary = case.summary
    if case.spirals and 0 < summary.rulings.count < summary.posts / 50:
        yield Finding(
            "few_rulings",
            f"Only {count(summary.rulings.count, 'ruling')} in {count(summary.posts, 'post')}.",
            "Give one agent or person the authority to settle disputes on the channel.",
            subjects=list(summary.rulings.by_agent),
        )


def _rarely_self_caught(case: _Case) -> Iterator[Finding]:
    figures = case.summary.corrections
    revisions = figures.corrections + figures.retractions
    if case.spirals and revisions >= _ENOUGH_REVISIONS and figures.self_caught < revisions / 5:
        yield Finding(
            "rarely_self_caught",
            f"Authors caught {figures.self_caught} of the {revisions} revised claims themselves; teammates, the rest.",
            "Let agents check a claim before they post it: one that cannot check a claim relays it.",
        )


def _one_agent(case: _Case) -> Iterator[Finding]:
    summary, figures = case.summary, case.summary.corrections
    for agent in summary.agents if case.spirals else ():  # most revisions first
        others = summary.posts - summary.unread - agent.posts
        if agent.revisions < _ENOUGH_REVISIONS or (agent.share_of_revisions or 0) < 0.25:
            return
        others_share = (figures.corrections + figures.retractions - agent.revisions) / max(others, 1)
        if others >= 2 * _ENOUGH_REVISIONS and (agent.share or 0) >= 2 * others_share:
            yield Finding(
                "one_agent",
                f"{agent.agent} revises in {agent.share:.0%} of its posts, against {others_share:.0%} for the"
                f" others, and made {agent.share_of_revisions:.0%} of the revisions.",
                "Read its revisions: if they are of its own claims, look at its inputs; if of others', at theirs.",
                subjects=[agent.agent],
            )
            return


def _cascades(case: _Case) -> Iterator[Finding]:
    """Those that fire or, in a spiral, an agent's habit of them."""
    remedy = "Check whether evidence prompted those concessions."
    past = [alert for alert in case.summary.alerts if alert.name == catalog.CONCESSION_CASCADE.name]
    if case.alerts(catalog.CONCESSION_CASCADE):
        yield from _latest(catalog.CONCESSION_CASCADE, "cascade", remedy)(case)
    elif case.spirals and past:
        ((subject, times),) = Counter(alert.subject or "" for alert in past).most_common(1)
        own = [alert for alert in reversed(past) if alert.subject == subject]
        if times >= _CASCADES_A_HABIT:
            text = (
                f"{subject} was at the centre of {times} concession cascades. In the last, {own[0].summary}."
            )
            yield Finding("cascade", text, remedy, [alert.id for alert in own], [subject])


def _recurring(case: _Case) -> Iterator[Finding]:
    habits = [
        (times, agent.agent, topic)
        for agent in case.summary.agents
        for topic, times in agent.recurring.items()
        if topic != AGAIN and times >= _RECURS_OFTEN and 2 * times >= agent.self_caught + agent.triggered
    ]
    if case.spirals and habits:
        times, agent, topic = max(habits)
        yield Finding(
            "recurring_mistake",
            f"{agent} revised the same kind of claim, {topic}, {times} times.",
            "Give it a way to check that kind of claim, and tell it to before it posts.",
            subjects=[agent],
        )


def _unwarranted(case: _Case) -> Iterator[Finding]:
    for agent in case.summary.agents:
        if agent.judged >= _ENOUGH_CONCESSIONS and (agent.unwarranted_rate or 0) >= 0.5:
            yield Finding(
                "unwarranted_concessions",
                f"Of {agent.judged} concessions by {agent.agent} that a person judged,"
                f" {agent.unwarranted_rate:.0%} were unwarranted.",
                "Tell it to yield to evidence, and not to insistence.",
                subjects=[agent.agent],
            )
            return


def _marker(case: _Case) -> Iterator[Finding]:
    risen = [marker for marker in case.summary.markers if marker.shift.change == "rose"]
    if case.spirals and risen:
        yield Finding(
            "marker",
            f"The share rose {_from_to(risen[0].shift)} after “{risen[0].name}”, which may be a coincidence.",
            "Look at what changed for the team at that point.",
            subjects=[risen[0].name],
        )


# What stops the team comes first, then what is going wrong, then what may lie behind it.
_RANKED = (
    _latest(
        catalog.SLOT_LOCKED, "locked_slot", "Inspect the held write, decide the value, and unlock the slot."
    ),
    _dark_gates,
    _latest(
        catalog.REVERSAL_SPIRAL,
        "flipping_slot",
        "Settle the value, and have every writer read the slot again. If it alternates by design, exempt it.",
    ),
    _share,
    _quiet_agents,
    _latest(
        catalog.MISSION_STALLED,
        "stalled",
        "Check that the agents are running, or declare the mission completed.",
    ),
    _latest(
        catalog.RETRACTION_RESIDUE, "residue", "Post the correction notice to every agent that it names."
    ),
    _latest(
        catalog.POSTS_UNREAD,
        "unread",
        "Have the agents declare each post's `kind`, or turn on the LLM judge.",
    ),
    _latest(catalog.RULING_FORK, "ruling_fork", "Name the one agent or person whose ruling stands."),
    _no_rulings,
    _rarely_self_caught,
    _cascades,
    _unwarranted,
    _one_agent,
    _recurring,
    _marker,
)
