"""The two APIs that a judge may speak.

Each request has only the required fields: models and servers disagree on all the others, such as `temperature`.
"""

from typing import Annotated, ClassVar, Protocol

import msgspec


class Api(Protocol):
    default_url: ClassVar[str]
    path: ClassVar[str]

    def headers(self, key: str) -> dict[str, str]: ...
    def request(self, model: str, instructions: str, question: str) -> dict[str, object]: ...
    def text(self, body: bytes) -> str:
        """What the model wrote. Raises ValueError."""


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class OpenAi:
    default_url: ClassVar[str] = "https://api.openai.com/v1"
    path: ClassVar[str] = "/chat/completions"

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def request(self, model: str, instructions: str, question: str) -> dict[str, object]:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
        return {"model": model, "messages": messages}

    def text(self, body: bytes) -> str:
        return msgspec.json.decode(body, type=_Completion).choices[0].message.content or ""


class _Block(msgspec.Struct):
    type: str
    text: str = ""


class _Reply(msgspec.Struct):
    content: list[_Block]


class Anthropic:
    default_url: ClassVar[str] = "https://api.anthropic.com"
    path: ClassVar[str] = "/v1/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def request(self, model: str, instructions: str, question: str) -> dict[str, object]:
        messages = [{"role": "user", "content": question}]
        # A model's thinking counts against `max_tokens`.
        return {"model": model, "max_tokens": 4096, "system": instructions, "messages": messages}

    def text(self, body: bytes) -> str:
        blocks = msgspec.json.decode(body, type=_Reply).content
        return "".join(block.text for block in blocks if block.type == "text")


APIS: dict[str, Api] = {"openai": OpenAi(), "anthropic": Anthropic()}
