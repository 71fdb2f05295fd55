"""Delivering events, in order and never twice: what HTTP and Kafka have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

import tenacity

from spiralwatch import limits
from spiralwatch.errors import SpiralwatchError
from spiralwatch.events import Event, Post, encode_event
from spiralwatch.text import count

if TYPE_CHECKING:
    from spiralwatch.settings import Settings

# Far below the service's limits, so that an answer comes soon and other senders get their turn.
BATCH_EVENTS = 5_000
BATCH_BYTES = 4 * 2**20


class Rejection(NamedTuple):
    position: int  # in the events that were given to `send`
    error: str


@dataclass
class Receipt:
    """Kafka only knows that it has stored an event, so there every stored one counts as accepted."""

    accepted: int = 0
    duplicates: int = 0
    rejected: list[Rejection] = field(default_factory=list)

    @property
    def settled(self) -> int:
        """How many events, from the first on, need not be sent again."""
        return self.accepted + self.duplicates + len(self.rejected)

    def extend(self, following: "Receipt") -> None:
        before = self.settled
        self.accepted += following.accepted
        self.duplicates += following.duplicates
        self.rejected += [Rejection(before + at, error) for at, error in following.rejected]


class DeliveryError(SpiralwatchError):
    """Events could not be delivered.

    `retryable`: sending the unsettled events again is safe, and may work with nothing changed.
    `uncertain`: some of them may have arrived.
    `receipt`: what was settled before the failure.
    """

    def __init__(self, message: str, *, retryable: bool = False, uncertain: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.uncertain = uncertain
        self.receipt = Receipt()


class Parcel(NamedTuple):
    event: Event
    data: bytes


class Transport(ABC):
    """One thread at a time may use it. It connects when it is first needed, and again after a failure."""

    name: str  # where it delivers to, fit to be shown
    knows_duplicates: bool
    _batch_readings = BATCH_EVENTS  # posts that the receiver classifies before it answers

    def send(self, events: Sequence[Event], *, patience_s: float = 10) -> Receipt:
        """Returns once every event is durable or rejected. Raises `DeliveryError`.

        A batch that fails is tried again for `patience_s`, where that is safe and may help.
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda e: isinstance(e, DeliveryError) and e.retryable),
            wait=tenacity.wait_exponential(0.25, max=4),
            stop=tenacity.stop_before_delay(patience_s),
            reraise=True,
        )
        receipt = Receipt()
        while receipt.settled < len(events):
            batch = self._next_batch(events, receipt.settled)
            if len(batch[0].data) > limits.EVENT_BYTES:
                cause = f"the event is larger than the limit of {limits.EVENT_BYTES:,} bytes"
                receipt.extend(Receipt(rejected=[Rejection(0, cause)]))
                continue
            try:
                receipt.extend(retrying(self._attempt, batch))
            except DeliveryError as error:
                error.receipt = receipt
                raise
        return receipt

    def _next_batch(self, events: Sequence[Event], start: int) -> list[Parcel]:
        batch: list[Parcel] = []
        size_bytes = readings = 0
        for event in events[start : start + BATCH_EVENTS]:
            data = encode_event(event)
            size_bytes += len(data)
            readings += type(event) is Post and event.kind is None
            if batch and (size_bytes > BATCH_BYTES or readings > self._batch_readings):
                break
            batch.append(Parcel(event, data))
        return batch

    def _attempt(self, batch: list[Parcel]) -> Receipt:
        try:
            return self._deliver(batch)
        except DeliveryError as error:
            if error.uncertain and any(parcel.event.id is None for parcel in batch):
                raise DeliveryError(
                    f"{error}. The last {count(len(batch), 'event')} may have arrived. They were not sent"
                    " again, because one without an `id` would then count twice",
                    uncertain=True,
                ) from None
            raise

    @abstractmethod
    def _deliver(self, batch: list[Parcel]) -> Receipt:
        """One attempt. It may settle only the first events of the batch."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_transport(
    url: str | None = None, settings: "Settings | None" = None, *, token: str | None = None
) -> Transport:
    """For `http(s)://HOST:PORT` or `kafka://BOOTSTRAP/TOPIC`. Raises `DeliveryError`.

    What is not given comes from the settings, and those from the environment.
    """
    from spiralwatch.settings import BadSettings, load_settings

    try:
        settings = settings or load_settings()
        url = (url or settings.url).strip()
        scheme, _, rest = url.partition("://")
        if scheme.lower() == "kafka":
            from spiralwatch.client.over_kafka import KafkaTransport

            return KafkaTransport(rest, settings)
    except BadSettings as problem:
        raise DeliveryError(str(problem)) from None
    if scheme.lower() in ("http", "https"):
        from spiralwatch.client.over_http import HttpTransport

        return HttpTransport(url, settings, token)
    raise DeliveryError("the address must start with http://, https:// or kafka://")
