"""Asking an LLM about one post."""

import random

import msgspec

from spiralwatch.classify.judge_prompt import INSTRUCTIONS, Verdict, question, read_verdict
from spiralwatch.classify.judge_protocols import APIS
from spiralwatch.errors import SpiralwatchError
from spiralwatch.outbound import Answer, Endpoint, NoAnswer, under
from spiralwatch.settings import BadSettings, Settings

ATTEMPTS = 3
AT_ONCE = 4
# A longer post is not judged at all: the verdict on a part could overrule a right reading of the whole.
LONGEST_POST_CHARS = 40_000
FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 300
_REFUSES_THE_POST = (400, 413, 422)
_HINTS = {
    400: "check `judge_model`, or else the post is too long for it",
    401: "check `judge_api_key`",
    403: "check `judge_api_key`",
    404: "check `judge_url` and `judge_model`",
}


class NoVerdict(SpiralwatchError):
    """The message holds nothing that the server wrote, which may repeat the key or the post."""

    def __init__(
        self, cause: str, *, final: bool = False, outage: bool = False, retry_after_seconds: float = 0
    ):
        super().__init__(f"the judge gave {cause}")
        self.final = final  # asking about this post again would not help
        self.outage = outage  # another post would fare no better
        self._retry_after_seconds = retry_after_seconds

    def pause_seconds(self, failures: int) -> float:
        backoff = FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 20) * random.uniform(0.5, 1)
        return min(max(backoff, self._retry_after_seconds), _LONGEST_PAUSE_SECONDS)


class Judge:
    """Raises `BadSettings`."""

    def __init__(self, settings: Settings) -> None:
        if not settings.judge:
            raise BadSettings("no judge is configured: set SPIRALWATCH_JUDGE and SPIRALWATCH_JUDGE_MODEL")
        if not settings.judge_model:
            raise BadSettings("the judge needs a model: set SPIRALWATCH_JUDGE_MODEL")
        key = settings.judge_api_key.get_secret_value().strip() if settings.judge_api_key else ""
        if not key and not settings.judge_url:
            raise BadSettings(
                "the judge needs SPIRALWATCH_JUDGE_API_KEY, or your own server in SPIRALWATCH_JUDGE_URL"
            )
        if not (key.isascii() and key.isprintable()):
            raise BadSettings(
                "bad setting `judge_api_key`: it holds a character that an HTTP header cannot carry"
            )
        self._api = APIS[settings.judge]
        self._model, self._headers = settings.judge_model, self._api.headers(key)
        base = settings.judge_url.get_secret_value() if settings.judge_url else self._api.default_url
        self._url, self._timeout_seconds = under(base, self._api.path), settings.judge_timeout_seconds

    def endpoint(self) -> Endpoint:
        return Endpoint(self._url, self._timeout_seconds)

    async def ask(self, endpoint: Endpoint, text: str) -> Verdict:
        """One request, which holds no other post and offers no tool. Raises `NoVerdict`."""
        request = self._api.request(self._model, INSTRUCTIONS, question(text))
        try:
            answer = await endpoint.post(msgspec.json.encode(request), self._headers)
        except NoAnswer as problem:
            raise NoVerdict(str(problem), outage=True) from None
        if not answer.is_success:
            raise _refusal(answer)
        try:
            return read_verdict(self._api.text(answer.body))
        except (ValueError, RecursionError):
            raise NoVerdict("an answer that is not a verdict") from None


def _refusal(answer: Answer) -> NoVerdict:
    hint, final = _HINTS.get(answer.status), answer.status in _REFUSES_THE_POST
    cause = f"the answer {answer}" + (f": {hint}" if hint else "")
    return NoVerdict(cause, final=final, outage=not final, retry_after_seconds=answer.retry_after_seconds)
