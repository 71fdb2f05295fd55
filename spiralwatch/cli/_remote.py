"""Asking a running service. Import it inside a command."""

from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from spiralwatch.detectors.timeline import Point
from spiralwatch.errors import SpiralwatchError
from spiralwatch.health.comparison import Distribution, Grouping
from spiralwatch.health.evidence import Evidence
from spiralwatch.health.summary import FleetPage, Summary
from spiralwatch.settings import Settings
from spiralwatch.suspects.results import Suspects

T = TypeVar("T")


def mission_api(mission: str) -> str:
    return f"/v1/missions/{quote(mission, safe='')}"


class Remote:
    """Has those of `Reader`'s methods that commands need. Raises `SpiralwatchError`."""

    def __init__(self, settings: Settings) -> None:
        token = settings.token or settings.reader_token
        headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
        try:
            url = settings.url if "://" in settings.url else f"http://{settings.url}"
            self._http = httpx.Client(base_url=url, headers=headers, timeout=httpx.Timeout(60, connect=5))
        except (httpx.InvalidURL, UnicodeError):
            raise SpiralwatchError(
                "the service's URL or the token has a character that HTTP cannot carry"
            ) from None
        self.name = str(self._http.base_url.copy_with(userinfo=b""))

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            answer = self._http.request(method, path, **options)
        except httpx.LocalProtocolError:  # its message would quote the token
            raise SpiralwatchError("the token has a character that HTTP cannot carry") from None
        except httpx.HTTPError as error:
            hint = "start it with `spiralwatch serve`, or name another with --url"
            raise SpiralwatchError(f"no answer from the service at {self.name} ({error}): {hint}") from None
        if answer.status_code == 401:
            raise SpiralwatchError(f"the service at {self.name} needs a valid token: set SPIRALWATCH_TOKEN")
        if not answer.is_success:
            raise SpiralwatchError(self._decode(answer, _Problem).detail)
        return answer

    def get(self, answer_type: type[T], path: str, **parameters: Any) -> T:
        return self._decode(self.request("GET", path, params=parameters), answer_type)

    def summary(self, name: str) -> Summary:
        return self.get(Summary, f"{mission_api(name)}/health")

    def timeline(self, name: str) -> list[Point]:
        return self.get(dict[str, list[Point]], f"{mission_api(name)}/timeline")["points"]

    def evidence(self, name: str, alert_id: int) -> Evidence:
        return self.get(Evidence, f"{mission_api(name)}/alerts/{alert_id}/evidence")

    def suspects(self, name: str) -> Suspects:
        return self.get(Suspects, f"{mission_api(name)}/suspects")

    def fleet(self, limit: int) -> FleetPage:
        return self.get(FleetPage, "/v1/missions", limit=limit)

    def distribution(self) -> Distribution:
        return self.get(Distribution, "/v1/distribution")

    def groups(self, label: str) -> Grouping:
        return self.get(Grouping, "/v1/groups", label=label)

    def _decode(self, answer: httpx.Response, answer_type: type[T]) -> T:
        try:
            return msgspec.json.decode(answer.content, type=answer_type)
        except msgspec.DecodeError:
            raise SpiralwatchError(
                f"{self.name} answered {answer.status_code}, and not as spiralwatch does"
            ) from None


class _Problem(msgspec.Struct):
    detail: str
