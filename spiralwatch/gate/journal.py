"""What the gates of one memory share on disk: a lock, and the writes that the service does not have yet."""

import asyncio
import contextlib
import hashlib
import logging
import os
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import filelock
import msgspec
import platformdirs

from spiralwatch.errors import SpiralwatchError
from spiralwatch.guard.protocol import Write

log = logging.getLogger(__name__)
WAIT_SECONDS = 45
_POLL_SECONDS = 0.002
_BATCH_WRITES = 200
_BATCH_BYTES = 4 * 2**20
_decode = msgspec.json.Decoder(Write).decode


class Busy(SpiralwatchError):
    pass


def default_folder(target: Sequence[str]) -> Path:
    """Beside the reference server's file, where that is known, so that every gate on the file finds it."""
    file = os.environ.get("MEMORY_FILE_PATH", "")
    if Path(file).is_absolute():
        return Path(f"{Path(file).resolve()}.gate")
    return platformdirs.user_state_path("spiralwatch") / "gate" / _digest(*target, file)


class Journal:
    """A write is noted before the memory server is called, and queued when its outcome is known."""

    def __init__(self, folder: Path, mission: str) -> None:
        self.queue = folder / _digest(mission)
        try:
            self._create()
        except OSError as error:
            raise SpiralwatchError(
                f"cannot create {folder}: {error.strerror}; name another with --state-dir"
            ) from None
        self._intent = self.queue / "intent"
        self._in_process = asyncio.Lock()
        self._across_processes = filelock.FileLock(folder / "lock", blocking=False)

    @contextlib.asynccontextmanager
    async def turn(self, wait_seconds: float = WAIT_SECONDS) -> AsyncIterator[None]:
        """One write at a time to the whole memory: the reference server rewrites all of its file for each."""
        async with contextlib.AsyncExitStack() as stack:
            self._create()  # whoever clears the memory between runs may clear this too
            try:
                async with asyncio.timeout(wait_seconds):
                    await stack.enter_async_context(self._in_process)
                    await self._lock_out_other_processes()
                    stack.callback(self._across_processes.release)
            except TimeoutError:
                raise Busy(f"other writes have kept the memory busy for {wait_seconds:g} seconds") from None
            yield

    def intend(self, write: Write) -> None:
        self._intent.write_bytes(msgspec.json.encode(write))

    def has_intent(self) -> bool:
        return self._intent.exists()

    def intent(self) -> Write | None:
        """None if it is cut short, in which case the call was never made."""
        try:
            return _decode(self._intent.read_bytes())
        except ValueError:
            return None

    def confirm(self) -> None:
        """It happened as intended."""
        self._intent.replace(self.queue / f"{time.time_ns():020}.json")

    def settle(self, write: Write | None) -> None:
        """This happened instead, or nothing did."""
        if write and write.changes:
            draft = self.queue / "draft"
            draft.write_bytes(msgspec.json.encode(write))
            draft.replace(self._intent)
            self.confirm()
        else:
            self._intent.unlink()

    def unreported(self) -> tuple[dict[Path, Write], bool]:
        """The oldest, in order, and whether there are more."""
        names = sorted(name for name in os.listdir(self.queue) if name.endswith(".json"))  # noqa: PTH208
        batch: dict[Path, Write] = {}
        size_bytes = 0
        for name in names:
            if len(batch) == _BATCH_WRITES or size_bytes > _BATCH_BYTES:
                return batch, True
            try:
                data = (path := self.queue / name).read_bytes()
                batch[path] = _decode(data)
                size_bytes += len(data)
            except FileNotFoundError:  # another gate has just reported it, and so all before it
                batch.clear()
            except ValueError as error:
                self.set_aside(path, str(error))
        return batch, False

    def set_aside(self, path: Path, cause: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            kept = path.replace(path.with_suffix(".refused"))
            log.error("a write cannot be reported, and is kept as %s: %s", kept, cause)

    async def _lock_out_other_processes(self) -> None:
        """filelock's own asynchronous lock takes several times as long, on every write."""
        while True:
            with contextlib.suppress(filelock.Timeout):
                self._across_processes.acquire()
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _create(self) -> None:
        for folder in (self.queue.parent, self.queue):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _digest(*parts: str) -> str:
    return hashlib.blake2b(os.fsencode("\0".join(parts)), digest_size=8).hexdigest()
