"""Slack's Events API: a message is a post, and an edit changes how that post is counted."""

from typing import Any

from spiralwatch.classify.reading import Reading
from spiralwatch.detectors.posts import PostRecord, needs_reading
from spiralwatch.events import BadEvent, Label, Post
from spiralwatch.events.clean import to_event
from spiralwatch.ingest import slack
from spiralwatch.ingest.records import dig, digest, text_at
from spiralwatch.pipeline.pipeline import Pipeline


def store(pipeline: Pipeline, event: Any, mission: str | None) -> None:
    """Raises `BadEvent` or `Unavailable`. An event that Slack sends again changes nothing."""
    is_edit = dig(event, "subtype") == "message_changed"
    message, channel = dig(event, "message") if is_edit else event, text_at(event, "channel")
    if dig(event, "type") != "message" or slack.authors(message) & set(pipeline.settings.slack_ignore_bots):
        return
    # Slack also calls it a change when it unfurls a link, or a thread gets a reply.
    before = slack.to_post(dig(event, "previous_message"), channel, channel, {})
    fields = slack.to_post(message, mission or channel, channel, {})
    if fields is None or (is_edit and before and before["text"] == fields["text"]):
        return
    if not channel or not text_at(message, "ts"):
        raise BadEvent("expected a Slack message, with `channel` and `ts`")
    post = to_event(fields)
    assert isinstance(post, Post) and post.id
    reading = pipeline.classifier.read([post.text])[0] if needs_reading(post) else None
    with pipeline.work("slack") as work:
        work.lock([post.mission], create=True)
        # Whichever comes first, the message or an edit of it, becomes the post.
        stored = work.held[post.mission].archive.entry(post.id)
        if stored is None:
            work.append(post, reading=reading)
        elif is_edit and reading and stored.record and _differs(reading, stored.record):
            # Bots post a placeholder and fill it in. Like a judge, an edit yields to a person's label.
            verdict = Label(
                mission=post.mission,
                id=f"{post.id}:edit:{digest(event)}",
                post=post.id,
                revision=reading.revision,
                target=reading.target,
                concession=reading.concession,
                by="judge",
            )
            work.append(verdict)


def _differs(reading: Reading, record: PostRecord) -> bool:
    return not reading.unread and (reading.revision, reading.concession) != (
        record.revision,
        record.concession,
    )
