"""A Slack export, zipped or not: `users.json`, `channels.json` and `<channel>/<day>.json`."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import msgspec

from spiralwatch import limits
from spiralwatch.events import BadEvent
from spiralwatch.ingest import slack
from spiralwatch.ingest.records import Fields, Record, checked, dig, json_values, text_at

DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
USER_FILES = ("users.json", "org_users.json")
CHANNEL_FILES = ("channels.json", "groups.json", "mpims.json")

ZIP_FILES = 500_000
ZIP_BYTES = 4 * 2**30
ZIP_FILE_BYTES = 256 * 2**20
ZIP_RATIO = 100  # exports shrink to about a tenth

Read = Callable[[PurePath], bytes]


def read_zip(name: str, stream: BinaryIO, mission: str | None) -> Iterator[Record]:
    try:
        with zipfile.ZipFile(stream) as archive:
            members = {
                PurePath(name, member.filename.replace("\\", "/").lstrip("/")): member
                for member in archive.infolist()
                if member.filename.endswith(".json")
            }
            _check_sizes(list(members.values()), stream.seek(0, 2))

            def read(path: PurePath) -> bytes:
                if path not in members:
                    raise FileNotFoundError(path)
                try:
                    with archive.open(members[path]) as member:
                        return member.read(members[path].file_size + 1)  # whatever it really holds
                except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
                    raise OSError(0, "damaged, or locked with a password") from None

            days = sorted(path for path in members if DAY_FILE.fullmatch(path.name))
            if not days:
                raise BadEvent("expected a Slack export, with CHANNEL/YYYY-MM-DD.json; unzip anything else")
            yield from _read_days(days, read, mission)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        yield Record(name, BadEvent("the zip file is damaged or incomplete"))
    except BadEvent as problem:
        yield Record(name, problem)


def read_folder(days: Iterable[Path], mission: str | None) -> Iterator[Record]:
    return _read_days([day.absolute() for day in days], lambda path: Path(path).read_bytes(), mission)


def _check_sizes(members: list[zipfile.ZipInfo], packed_bytes: int) -> None:
    sizes = [member.file_size for member in members]
    if len(sizes) > ZIP_FILES:
        problem = f"holds more than the limit of {ZIP_FILES:,} files"
    elif max(sizes, default=0) > ZIP_FILE_BYTES or sum(sizes) > ZIP_BYTES:
        problem = (
            f"unpacks to more than the limit of {ZIP_FILE_BYTES >> 20} MiB a file, or {ZIP_BYTES >> 30} GiB"
        )
    elif sum(sizes) > max(limits.REQUEST_BYTES, ZIP_RATIO * packed_bytes):
        problem = f"unpacks to more than the limit of {ZIP_RATIO} times its size"
    elif any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        problem = "is not packed as Slack packs it"  # other methods cannot be unpacked a bit at a time
    else:
        return
    raise BadEvent(f"the zip file {problem}; if you trust it, unzip it and name the folder")


def _read_days(days: Iterable[PurePath], read: Read, mission: str | None) -> Iterator[Record]:
    def opened(path: PurePath) -> BinaryIO:
        return io.BytesIO(read(path))

    root = None
    for day in days:
        if day.parent.parent != root:
            root = day.parent.parent
            users, channels = _listed(root, USER_FILES, read), _listed(root, CHANNEL_FILES, read)
            bots = {text_at(user, "id") for user in users if dig(user, "is_bot")}
            ids = {text_at(channel, "name"): text_at(channel, "id") for channel in channels}
            # A named mission may hold the same messages from the Events API, which knows only ids.
            names = {} if mission else {text_at(user, "id"): text_at(user, "name") for user in users}
        channel = day.parent.name
        channel_id = ids.get(channel) or channel
        posts: dict[str, Record] = {}
        for where, message in json_values(day, opened):
            if isinstance(message, BadEvent):
                yield Record(where, message)
                continue
            is_edit = dig(message, "subtype") == "message_changed"
            message = dig(message, "message") if is_edit else message
            if not text_at(message, "ts"):
                if not is_edit:
                    yield Record(where, BadEvent("expected a Slack message, with `ts`"))
            elif post := slack.to_post(message, mission or channel, channel_id, names):
                post |= {"ts": message["ts"], "channel": channel_id if mission else channel}
                if text_at(message, "user") in bots:
                    post["role"] = "agent"
                posts[post["id"]] = checked(where, post)
        yield from posts.values()


def _listed(root: PurePath, files: Iterable[str], read: Read) -> list[Fields]:
    """These files only supply names, so messages can be read without them."""
    found: list[Any] = []
    for name in files:
        try:
            found += msgspec.json.decode(read(root / name), type=list)
        except (OSError, ValueError, RecursionError):
            continue
    return found
