"""What every receiver has to say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple

from spiralwatch.alerts.notification import Notification
from spiralwatch.outbound import Answer, Endpoint, NoAnswer
from spiralwatch.settings import Settings

TIMEOUT_SECONDS = 10


class Result(NamedTuple):
    outcome: Literal["sent", "retried", "failed"]
    said: str  # safe to log
    answer: Answer | None = None


class Receiver(ABC):
    name: ClassVar[str]
    final_statuses: ClassVar[tuple[int, ...]]  # any other failure may pass, or be put right
    requests_per_second: ClassVar[float] = 100
    burst: ClassVar[int] = 10
    # For one that forgets: a firing alert is repeated until it resolves, and the resolve for a while.
    repeat_seconds: ClassVar[float | None] = None
    repeat_resolve_for_seconds: ClassVar[float] = 0
    url: str

    @abstractmethod
    def __init__(self, settings: Settings) -> None: ...

    @abstractmethod
    def body(self, notification: Notification) -> bytes: ...

    def headers(self, message_id: str, body: bytes) -> dict[str, str]:
        return {}

    def reason(self, body: bytes) -> str | None:
        """The part of a refusal that is known to hold no secret."""
        return None

    def endpoint(self) -> Endpoint:
        return Endpoint(self.url, TIMEOUT_SECONDS)

    async def send(self, endpoint: Endpoint, notification: Notification, serial: int) -> Result:
        """`serial` tells apart the notifications of one episode."""
        body = self.body(notification)
        try:
            answer = await endpoint.post(body, self.headers(f"msg_{notification.dedup_key}_{serial}", body))
        except NoAnswer as problem:
            return Result("retried", str(problem))
        if answer.is_success:
            return Result("sent", str(answer), answer)
        reason = "redirects are not followed" if 300 <= answer.status < 400 else self.reason(answer.body)
        said = f"{answer} ({reason})" if reason else str(answer)
        return Result("failed" if answer.status in self.final_statuses else "retried", said, answer)


def fit(text: str, limit: int, size: Callable[[str], int] = lambda text: len(text.encode())) -> str:
    """The text, cut so that its size is within the limit. By default in bytes, the strictest way to count."""
    if size(text) <= limit:
        return text
    room = limit - size("…")
    for end, character in enumerate(text):
        if (room := room - size(character)) < 0:
            return text[:end] + "…"
    return text
