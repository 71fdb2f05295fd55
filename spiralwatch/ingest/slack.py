"""A Slack message as a post. People are traffic, and bots are the agents."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any

from spiralwatch.ingest.records import Fields, dig, objects_at, text_at

_SPOKEN = {"", "bot_message", "thread_broadcast", "file_share", "me_message"}
_REFERENCE = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_ENTITY = re.compile(r"&(?:amp|lt|gt);")


def to_post(message: Any, mission: str, channel: str, names: Mapping[str, str]) -> Fields | None:
    """None for joins, topics and the like. The post has no time; `names` are users' names by id."""
    ts, user, subtype = text_at(message, "ts"), text_at(message, "user"), text_at(message, "subtype")
    bot_name = text_at(message, "username") or text_at(message, "bot_profile", "name")
    # Our own alerts quote the corrections that they are about.
    if subtype not in _SPOKEN or bot_name.lower() == "spiralwatch":
        return None
    is_bot = bool(dig(message, "bot_id")) or subtype == "bot_message"
    thread_ts = text_at(message, "thread_ts")
    return {
        "type": "post",
        "mission": mission,
        "id": f"{channel}:{ts}",
        "agent": (is_bot and bot_name) or names.get(user) or user or text_at(message, "bot_id"),
        "role": "agent" if is_bot else "human",
        "channel": channel,
        "thread": f"{channel}:{thread_ts}" if thread_ts and thread_ts != ts else None,
        "text": _readable(_content(message), names),
    }


def authors(message: Any) -> set[str]:
    """Every id under which the sender may be listed in `slack_ignore_bots`."""
    return {text_at(message, key) for key in ("bot_id", "app_id", "user")} | {
        text_at(message, "bot_profile", "app_id")
    }


def _content(message: Any) -> str:
    # Beside laid-out blocks, `text` is often just a line for notifications. Rich text only repeats it.
    blocks = objects_at(message, "blocks")
    laid_out = _joined([block for block in blocks if block.get("type") != "rich_text"])
    return (
        max(text_at(message, "text").strip(), laid_out, key=len)
        or _joined(blocks)
        or "\n".join(
            _joined(part) or text_at(part, "fallback") for part in objects_at(message, "attachments")
        )
        or ", ".join(text_at(file, "name") for file in objects_at(message, "files"))
    )


def _joined(parts: Any) -> str:
    return "\n".join(_texts(parts)).strip()


def _texts(part: Any) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, list):
        for item in part:
            yield from _texts(item)
    elif dig(part, "type") == "rich_text_section":
        yield "".join(_texts(part.get("elements")))
    elif isinstance(part, dict) and part.get("type") != "actions":
        for key in ("pretext", "title", "text", "value", "fields", "elements", "blocks"):
            yield from _texts(part.get(key))


def _readable(text: str, names: Mapping[str, str]) -> str:
    def spelled(reference: re.Match[str]) -> str:
        sign, target, label = reference.groups()
        return sign.replace("!", "@") + (label or names.get(target, target)).removeprefix("@")

    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _REFERENCE.sub(spelled, text))
