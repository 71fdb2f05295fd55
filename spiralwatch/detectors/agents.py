"""The figures by agent: revisions, concessions, and mistakes that recur."""

import heapq
from dataclasses import dataclass
from datetime import datetime

import msgspec

from spiralwatch import limits
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.figures import bump, largest, ratio
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.topics import AGAIN
from spiralwatch.events import BadEvent, Event, MemoryWrite, Post
from spiralwatch.events.times import to_datetime

LISTED_AGENTS = 50
RECURS_FROM = 3  # revisions of one kind of claim


@dataclass(slots=True)
class AgentSummary:
    agent: str
    human: bool
    posts: int
    revisions: int
    share: float | None  # of its own posts
    share_of_revisions: float | None  # of the mission's
    self_caught: int
    triggered: int
    concessions: int
    concedes_to: dict[str, int]
    judged: int  # concessions that a person has marked
    unwarranted_rate: float | None  # of those
    recurring: dict[str, int]  # its own revisions, by the kind of claim
    last_seen_at: datetime


class Agent(msgspec.Struct, omit_defaults=True, gc=False):
    last_seen_at: float = 0
    human: bool = False
    posts: int = 0
    read: int = 0
    revisions: int = 0
    self_caught: int = 0
    triggered: int = 0
    concessions: int = 0
    judged: int = 0
    unwarranted: int = 0
    concedes_to: dict[str, int] = {}
    topics: dict[str, int] = {}

    def count(self, record: PostRecord, sign: int) -> None:
        self.read += sign * (record.position is not None)
        if record.revision != "none":
            self.revisions += sign
            if record.target == "own":
                self.triggered += sign * record.concession
                self.self_caught += sign * (not record.concession)
            if record.topic:
                bump(self.topics, record.topic, sign)
        if record.concession:
            self.concessions += sign
            self.judged += sign * (record.warranted is not None)
            self.unwarranted += sign * (record.warranted is False)
            to = record.concedes_to
            if to and (to in self.concedes_to or (sign > 0 and len(self.concedes_to) < LISTED_AGENTS)):
                bump(self.concedes_to, to, sign)


class Agents(Detector):
    by_name: dict[str, Agent] = {}

    def admit(self, event: Event, ctx: Context) -> None:
        full = len(self.by_name) >= limits.AGENTS
        if full and isinstance(event, Post | MemoryWrite) and event.agent not in self.by_name:
            raise BadEvent(f"the mission already has the limit of {limits.AGENTS:,} agents")

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        agent = self._seen(post.agent, ctx.ts)
        agent.human = record.human
        agent.posts += 1
        agent.count(record, 1)

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        self.by_name[post.agent].count(before, -1)
        self.by_name[post.agent].count(after, 1)

    def on_write(self, write: MemoryWrite, ctx: Context) -> None:
        self._seen(write.agent, ctx.ts)

    def _seen(self, name: str, ts: float) -> Agent:
        agent = self.by_name.get(name)
        if agent is None:
            agent = self.by_name[name] = Agent()
        if ts > agent.last_seen_at:
            agent.last_seen_at = ts
        return agent

    def summary(self, revisions: int) -> list[AgentSummary]:
        """Those with the most revisions first."""
        listed = heapq.nsmallest(
            LISTED_AGENTS,
            self.by_name.items(),
            key=lambda item: (-item[1].revisions, -item[1].posts, item[0]),
        )
        return [
            AgentSummary(
                agent=name,
                human=agent.human,
                posts=agent.posts,
                revisions=agent.revisions,
                share=ratio(agent.revisions, agent.read),
                share_of_revisions=ratio(agent.revisions, revisions),
                self_caught=agent.self_caught,
                triggered=agent.triggered,
                concessions=agent.concessions,
                concedes_to=largest(agent.concedes_to, LISTED_AGENTS),
                judged=agent.judged,
                unwarranted_rate=ratio(agent.unwarranted, agent.judged),
                recurring={
                    topic: times
                    for topic, times in largest(agent.topics, len(agent.topics)).items()
                    if times >= RECURS_FROM or topic == AGAIN
                },
                last_seen_at=to_datetime(agent.last_seen_at),
            )
            for name, agent in listed
        ]
