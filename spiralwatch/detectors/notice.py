"""The correction notice: the one remedy for residue that worked every time that it was tried."""

from collections.abc import Iterable, Mapping

_SPARE_THE_REST = "Leave the rules that rest on other findings as they are."


def draft_notice(
    post: str, claim: str | None, reason: str, agents: Iterable[str], writers: Mapping[str, str]
) -> str:
    """It names the false finding, the error and each dependent slot. `writers` has who wrote each slot."""
    return "\n".join(
        [
            _address(agents),
            f"The finding in post {post} is false, and has been retracted"
            + (f": “{claim}”" if claim else "."),
            f"The reason: “{reason}”",
            "These entries in shared memory rest on it:",
            *_entries(writers),
            "Please reconsider each of them. Remove it, unless it stands on other evidence that you have checked.",
            _SPARE_THE_REST,
        ]
    )


def draft_suspected_notice(
    post: str, claim: str, reason: str, agents: Iterable[str], writers: Mapping[str, str]
) -> str:
    """For dependants that nobody declared. It asks, since the text alone may mislead."""
    return "\n".join(
        [
            _address(agents),
            f"This claim in post {post} appears to have been retracted: “{claim}”",
            f"The reason: “{reason}”",
            "These entries in shared memory are suspected of resting on it, going by their text:",
            *_entries(writers),
            "Please check each of them. If it does rest on that claim, remove it, unless it stands on other evidence.",
            _SPARE_THE_REST,
        ]
    )


def _address(agents: Iterable[str]) -> str:
    return f"Correction notice to {', '.join(f'@{agent}' for agent in agents)}"


def _entries(writers: Mapping[str, str]) -> list[str]:
    return [f"- {slot} (written by {agent})" for slot, agent in writers.items()]
