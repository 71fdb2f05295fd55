"""Our hooks in a Claude Code settings file, beside whatever else it holds."""

import json
from typing import Any
from urllib.parse import urlencode, urlsplit

from spiralwatch.ingest.claude_code.hooks import MATCHERS, PATH
from spiralwatch.ingest.claude_code.json_edit import rewritten
from spiralwatch.ingest.records import dig, text_at

TOKEN_VARIABLE = "SPIRALWATCH_AGENT_TOKEN"
_TIMEOUT_SECONDS = 2  # Claude Code would wait ten minutes for a service that hangs


class BadSettingsFile(ValueError):
    pass


def hook_url(service_url: str, mission: str | None) -> str:
    return service_url.rstrip("/") + PATH + (f"?{urlencode({'mission': mission})}" if mission else "")


def with_hooks(text: str, url: str | None) -> str:
    """The settings with our hooks pointing at `url`, or with None taken out. Nothing else changes."""
    before, after = _parse(text), _parse(text)
    hooks = after.setdefault("hooks", {})
    for name in {*hooks, *MATCHERS}:
        if not isinstance(hooks.get(name, []), list):
            raise BadSettingsFile(f"`hooks.{name}` must be a list")
    if url is None or [_ours(hooks.get(name, [])) for name in MATCHERS] != [[_handler(url)]] * len(MATCHERS):
        _take_out(hooks)
        for name, matcher in MATCHERS.items() if url else []:
            group = {"matcher": matcher} if matcher else {}
            hooks.setdefault(name, []).append(group | {"hooks": [_handler(str(url))]})
    if not hooks and before.get("hooks") != {}:
        del after["hooks"]
    return text if after == before else rewritten(text, after)


def _handler(url: str) -> dict[str, Any]:
    # Claude Code fills in the variable, so the token is never in the file.
    return {
        "type": "http",
        "url": url,
        "timeout": _TIMEOUT_SECONDS,
        "headers": {"Authorization": f"Bearer ${TOKEN_VARIABLE}"},
        "allowedEnvVars": [TOKEN_VARIABLE],
    }


def _ours(groups: list[Any]) -> list[Any]:
    return [
        handler
        for group in groups
        if isinstance(dig(group, "hooks"), list)
        for handler in group["hooks"]
        if urlsplit(text_at(handler, "url")).path.endswith(PATH)
        and dig(handler, "allowedEnvVars") == [TOKEN_VARIABLE]
    ]


def _take_out(hooks: dict[str, list[Any]]) -> None:
    for name, groups in list(hooks.items()):
        for group in list(groups):
            for handler in _ours([group]):
                group["hooks"].remove(handler)
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    del hooks[name]


def _parse(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.removeprefix("\ufeff").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise BadSettingsFile(f"not valid JSON: {error}") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise BadSettingsFile("expected a JSON object, in which `hooks` is an object too")
    return settings
