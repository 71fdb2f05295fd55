"""What a worker has fetched and not yet stored, how far behind that leaves it, and when pages wait for it."""

import heapq
import itertools
import math
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence

from spiralwatch.ingest.kafka_records import BATCH_RECORDS, Record

# More than a second's work: the broker may sit that long on a fetch for the idle partitions, once we stop taking.
_FULL_BYTES = 48 * 2**20
_RECORD_OVERHEAD_BYTES = 400
_FEW_RECORDS = 8
BURST_SECONDS = 5  # records that wait longer than this are a backlog
LONGEST_HOLD_SECONDS = 120
_REST_SECONDS = 30


class Backlog:
    """Of one assignment of partitions. A rebalance drops it, and the records are fetched again."""

    def __init__(self, partitions: Iterable[int]) -> None:
        self._queues: dict[int, deque[Record]] = {partition: deque() for partition in partitions}
        self.partitions = list(self._queues)
        self.fetched_to: dict[int, int] = {}  # past markers and gaps too
        self.ends: Mapping[int, int] | None = None
        self._goals: deque[tuple[float, Mapping[int, int]]] = deque()
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return self._bytes >= _FULL_BYTES

    def add(self, partition: int, records: Sequence[Record]) -> None:
        self._queues[partition].extend(records)
        self.fetched_to[partition] = records[-1].offset + 1
        self._bytes += _weight(records)

    def next_records(self) -> list[Record]:
        """They stay here until `remove`. Partitions take turns, and a quiet one does not wait for a busy one."""
        queues = sorted(filter(None, self._queues.values()), key=lambda queue: len(queue) > _FEW_RECORDS)
        in_order: Iterable[Record] = itertools.chain(*queues)
        if len(queues) > 1 and any(queue[0].key is None for queue in queues):
            # Without a key a mission is spread over the partitions, and only time tells its order.
            in_order = heapq.merge(*queues, key=lambda record: record.timestamp or 0)
        return list(itertools.islice(in_order, BATCH_RECORDS))

    def remove(self, stored: Sequence[Record]) -> None:
        for partition, count in Counter([record.partition for record in stored]).items():
            queue = self._queues[partition] = self._queues.pop(partition)  # to the back of the line
            for _ in range(count):
                queue.popleft()
        self._bytes -= _weight(stored)

    def stored_to(self) -> dict[int, int]:
        """For each partition, the offset before which everything is in the database."""
        return {p: self._queues[p][0].offset if self._queues[p] else to for p, to in self.fetched_to.items()}

    def note_ends(self, ends: Mapping[int, int], now: float) -> None:
        """What the partitions held at the start is a backlog at once; what comes later, only if it has to wait."""
        if self.ends and any(end < self.ends[p] for p, end in ends.items()):
            self._goals.clear()  # the topic was made again, and they would never be reached
        if not self._goals or now - self._goals[-1][0] >= 1:
            self._goals.append((-math.inf if self.ends is None else now, ends))
        self.ends = ends

    def note_outage(self) -> None:
        """However short it was, what piled up meanwhile is a backlog and no burst."""
        if self.ends is not None:
            ends = {p: max(end, self.fetched_to.get(p, 0)) for p, end in self.ends.items()}
            self._goals = deque([(-math.inf, ends)])

    def lag_records(self) -> int | None:
        stored = self.stored_to()
        if self.ends is None or len(stored) < len(self.partitions):
            return None
        return sum(max(self.ends[p], self.fetched_to[p]) - stored[p] for p in self.partitions)

    def is_behind(self, now: float) -> bool:
        stored = self.stored_to()
        while self._goals and all(stored.get(p, 0) >= end for p, end in self._goals[0][1].items()):
            self._goals.popleft()
        return self.ends is None or (bool(self._goals) and now - self._goals[0][0] > BURST_SECONDS)


def _weight(records: Sequence[Record]) -> int:
    return sum([len(record.value or b"") for record in records]) + _RECORD_OVERHEAD_BYTES * len(records)


class Stretch:
    """Bounds the time for which pages are held, so that a dead broker or a lasting lag cannot silence them."""

    def __init__(self) -> None:
        self._began: float | None = None

    def holds(self, is_behind: bool, now: float) -> bool:
        if not is_behind:
            self._began = None
            return False
        if self._began is None:
            self._began = now
        return now - self._began < LONGEST_HOLD_SECONDS

    def renew(self, now: float) -> None:
        """An outage has ended, and its backlog starts to move. One that keeps ending leaves room for pages."""
        if self._began is not None and now - self._began > LONGEST_HOLD_SECONDS + _REST_SECONDS:
            self._began = None

    def forget(self) -> None:
        """Nothing is paged while the database is away, so that time is not counted."""
        self._began = None
