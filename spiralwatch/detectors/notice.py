"""The correction notice: the one remedy for residue that worked every time that it was tried."""

from collections.abc import Iterable, Mapping


def draft_notice(
    post: str, claim: str | None, reason: str, agents: Iterable[str], writers: Mapping[str, str]
) -> str:
    """It names the false finding, the error and each dependent slot. `writers` has who wrote each slot."""
    return "\n".join(
        [
            f"Correction notice to {', '.join(f'@{agent}' for agent in agents)}",
            f"The finding in post {post} is false, and has been retracted"
            + (f": “{claim}”" if claim else "."),
            f"The reason: “{reason}”",
            "These entries in shared memory rest on it:",
            *(f"- {slot} (written by {agent})" for slot, agent in writers.items()),
            "Please reconsider each of them. Remove it, unless it stands on other evidence that you have checked.",
            "Leave the rules that rest on other findings as they are.",
        ]
    )
