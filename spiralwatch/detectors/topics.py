"""What kind of claim a revision revises, from its words. It is a rough guide, and raises no alert."""

import re

AGAIN = "a mistake that it says it has made before"

_TOPICS = {
    AGAIN: r"\bi(?:'ve| have)? (?:did|done|made) (?:it|that|this)(?: \w+)? again|\bsame (?:mistake|error) (?:again|as)"
    r"|\b(?:second|third|fourth|fifth) time (?:that )?i\b|\bi keep (?:mis|making|getting|forgetting)",
    "a cause": r"\b(?:root cause|caused by|diagnos\w+|culprit|explanation)\b",
    "who did or said something": r"\b(?:(?:mis)?attribut\w+|credited|blamed?)\b",
    "that work was done or passing": r"\b(?:green|pass(?:es|ed|ing)|merged|deployed|shipped|verified|landed)\b",
    "a name, path or link": r"\bwrong (?:file|path|link|url|pr|branch|commit|hash|name|id|ticket|version)\b",
    "a figure": r"\bnot [~$]?\d|\d\S* (?:\w+ )?(?:instead of|rather than) [~$]?\d"
    r"|\b(?:miscount\w*|miscalculat\w+|arithmetic|figures?|counts?|numbers?|totals?)\b",
}
_PATTERNS = [(topic, re.compile(pattern)) for topic, pattern in _TOPICS.items()]


def topic_of(sentence: str) -> str | None:
    words = sentence[:240].lower().replace("’", "'")
    return next((topic for topic, pattern in _PATTERNS if pattern.search(words)), None)
