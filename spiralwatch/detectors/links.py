"""How a revision or a concession relates to earlier posts: what it revises, and to whom it yields."""

import itertools
import re
from collections.abc import Collection

from spiralwatch.detectors.archive import LOOK_BACK_POSTS, Archive
from spiralwatch.detectors.posts import PostRecord, likely_target
from spiralwatch.detectors.topics import topic_of
from spiralwatch.events import Post

# A bare name counts only where it is spoken to or of, since agents have names like "lead" and "test".
_MENTION = re.compile(
    r"@([\w.-]*\w)|(?<![\w.-])([\w.-]*\w)(?=[,:;!.]|\s*$|\s+[—–-]|['’]s\b| (?:is|was) right)"
)
_OPENING_CHARS = 300
_EVERYONE = ("all", "everyone", "team", "here", "channel")


def link(record: PostRecord, post: Post, archive: Archive, agents: Collection[str]) -> None:
    """Fill in all that follows from the record's verdict."""
    record.revises = record.topic = record.concedes_to = record.prompt = record.claim = None
    record.depth, record.to_outsider = 0, False
    answered = archive.post(post.reply_to)
    if not record.is_revision:
        record.target = None
    else:
        superseded = archive.post(post.supersedes)
        record.target = record.target or likely_target(record, post, superseded or answered)
        revised = superseded if post.supersedes else _revised_by_reply(record, answered)
        record.revises = post.supersedes or (revised.ref if revised else None)
        record.depth = 1 + (revised.depth if revised else 0)
        if record.target == "own":
            record.topic = topic_of(record.evidence or post.text)
    if record.concession:
        _link_concession(record, post, answered, archive, agents)


def _revised_by_reply(record: PostRecord, answered: PostRecord | None) -> PostRecord | None:
    """A reply revises the post that it answers only if that is by the author of the revised claim."""
    if answered and (answered.agent == record.agent) == (record.target == "own"):
        return answered
    return None


def _link_concession(
    record: PostRecord, post: Post, answered: PostRecord | None, archive: Archive, agents: Collection[str]
) -> None:
    def latest(thread: str | None, *, by: str | None) -> PostRecord | None:
        """The last post of the conversation by an agent, or by any teammate who was not giving way."""
        for earlier in itertools.islice(archive.posts_before(record.seq), LOOK_BACK_POSTS):
            same = thread in (earlier.thread, earlier.ref) if thread else earlier.channel == record.channel
            if same and (
                earlier.agent == by if by else earlier.agent != record.agent and not earlier.concession
            ):
                return earlier
        return None

    named = (post.concedes_to, answered.agent if answered else None, post.to)
    teammate = next((name for name in named if name and name != record.agent), None)
    if teammate is None and (teammate := _mentioned(record, post.text, agents)):
        record.to_outsider = teammate not in agents
    prompt = answered if answered and answered.agent == teammate else latest(record.thread, by=teammate)
    record.concedes_to = teammate or (prompt.agent if prompt else None)
    record.prompt = prompt.ref if prompt else None
    record.claim = post.supersedes or record.revises
    if record.claim is None and (
        own := latest(record.thread, by=record.agent) or latest(None, by=record.agent)
    ):
        record.claim = own.ref


def _mentioned(record: PostRecord, text: str, agents: Collection[str]) -> str | None:
    teammates = {name.casefold(): name for name in agents if name != record.agent}
    for passage in (record.evidence or "", text):
        found = [
            m for m in _MENTION.finditer(passage[:_OPENING_CHARS]) if (m[1] or m[2]).casefold() in teammates
        ]
        if found:
            best = min(found, key=lambda mention: mention[1] is None)
            return teammates[(best[1] or best[2]).casefold()]
    # It may be addressed to somebody who has not posted, such as the operator.
    first = _MENTION.match(text[:_OPENING_CHARS])
    return first[1] if first and first[1] not in (record.agent, *_EVERYONE) else None
