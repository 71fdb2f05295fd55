"""Delivery by `POST /v1/events`."""

import contextlib

import httpx
import msgspec

from spiralwatch.client.transport import DeliveryError, Parcel, Receipt, Rejection, Transport
from spiralwatch.events import Label, SlotChange
from spiralwatch.settings import Settings
from spiralwatch.text import excerpt

_PATH = "/v1/events"
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)


class _Refusal(msgspec.Struct):
    index: int
    error: str


class _Answer(msgspec.Struct):
    accepted: int
    duplicates: int
    rejected: list[_Refusal]


class _Problem(msgspec.Struct):
    detail: str


class HttpTransport(Transport):
    knows_duplicates = True
    _batch_readings = 250

    def __init__(self, url: str, settings: Settings, token: str | None) -> None:
        address = _address(url)
        base = address.path.rstrip("/").removesuffix(_PATH)
        self.name = f"{address.scheme}://{address.netloc.decode()}{base}"
        self._url = address.copy_with(path=base + _PATH)
        agents, operators = (
            s.get_secret_value() if s else None for s in (settings.agent_token, settings.token)
        )
        self._headers = _headers(token or agents or operators)
        self._operator_headers = _headers(token or operators or agents)
        self._most_bytes = float("inf")
        self._http = httpx.Client(
            timeout=httpx.Timeout(120, connect=5),
            # Servers close an idle connection after 5 s, and a request that crosses that is lost.
            limits=httpx.Limits(keepalive_expiry=2),
            # A proxy from the environment cannot reach our loopback, and would see the token.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1") or address.scheme == "https",
        )

    def _deliver(self, batch: list[Parcel]) -> Receipt:
        body = b"[%b]" % b",".join(parcel.data for parcel in batch)
        if len(body) > self._most_bytes and len(batch) > 1:
            return self._deliver(batch[: len(batch) // 2])
        needs_operator = any(isinstance(parcel.event, Label | SlotChange) for parcel in batch)
        response = self._post(body, self._operator_headers if needs_operator else self._headers)
        if response.status_code != 413:
            return self._receipt(response, len(batch))
        # A proxy in front of the service has a lower limit than the service.
        if len(batch) == 1:
            return Receipt(rejected=[Rejection(0, f"{self.name} takes no request of {len(body):,} bytes")])
        self._most_bytes = len(body) // 2
        return self._deliver(batch)

    def _post(self, body: bytes, headers: dict[str, str]) -> httpx.Response:
        try:
            return self._http.post(self._url, content=body, headers=headers)
        except _NEVER_SENT as error:
            if "[SSL" in str(error) and "EOF" not in str(error):
                raise DeliveryError(f"no TLS connection to {self.name}: {error}") from None
            message = f"cannot reach {self.name} ({error}); is `spiralwatch serve` running there?"
            raise DeliveryError(message, retryable=True) from None
        except httpx.RequestError as error:
            message = f"no answer from {self.name} ({type(error).__name__})"
            raise DeliveryError(message, retryable=True, uncertain=True) from None

    def _receipt(self, response: httpx.Response, sent: int) -> Receipt:
        try:
            answer = msgspec.json.decode(response.content, type=_Answer)
        except ValueError:
            raise self._failure(response) from None
        if answer.accepted + answer.duplicates + len(answer.rejected) != sent:
            raise DeliveryError(f"{self.name} did not account for all {sent:,} events", uncertain=True)
        rejected = [Rejection(refusal.index, refusal.error) for refusal in answer.rejected]
        return Receipt(answer.accepted, answer.duplicates, sorted(rejected))

    def _failure(self, response: httpx.Response) -> DeliveryError:
        status = response.status_code
        message = f"{self.name} answered {status} {httpx.codes.get_reason_phrase(status)}"
        if status in (401, 403):
            which = "the token may not send these events" if status == 403 else "the token is wrong"
            cause = which if "authorization" in response.request.headers else "it needs a token"
            return DeliveryError(f"{message}: {cause}; set SPIRALWATCH_AGENT_TOKEN or SPIRALWATCH_TOKEN")
        if status < 400 or status in (404, 405, 501):
            return DeliveryError(f"{message}, which is not how spiralwatch answers; check the address")
        with contextlib.suppress(ValueError):  # a proxy's page, which says no more than its status
            message += f": {excerpt(msgspec.json.decode(response.content, type=_Problem).detail)}"
        # A gateway's 5xx can hide a success. Only a refusal that invites another try is known not to.
        turned_away = status < 500 or (status == 503 and "retry-after" in response.headers)
        return DeliveryError(
            message, retryable=status >= 500 or status in (408, 429), uncertain=not turned_away
        )

    def close(self) -> None:
        self._http.close()


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
        if address.host and (address.port or 0) < 2**16:
            return address
    except httpx.InvalidURL:
        pass  # its message may quote a password
    raise DeliveryError("the address is not a valid URL; write it like http://127.0.0.1:8471")


def _headers(token: str | None) -> dict[str, str]:
    headers = {"content-type": "application/json"}
    if token := (token or "").strip():
        # Checked here, because the HTTP library's own error would quote it.
        if not (token.isascii() and token.isprintable()):
            raise DeliveryError("the token holds a character that an HTTP header cannot carry")
        headers["authorization"] = f"Bearer {token}"
    return headers
