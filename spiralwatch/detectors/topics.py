"""What kind of claim a revision revises, from its words. It is a rough guide, and raises no alert."""

import re

AGAIN = "a mistake that it says it has made before"

_TOPICS = {
    AGAIN: r"i(?:'ve| have)? (?:did|done|made) (?:it|that|this)(?: \w+)? again|same (?:mistake|error) (?:again|as)"
    r"|(?:second|third|fourth|fifth) time (?:that )?i|i keep (?:mis\w+|making|getting|forgetting)",
    "a cause": r"root cause|caused by|diagnos\w+|culprit|explanation",
    "who did or said something": r"(?:mis)?attribut\w+|credited|blamed?",
    "that work was done or passing": r"green|pass(?:es|ed|ing)|merged|deployed|shipped|verified|landed",
    "a name, path or link": r"wrong (?:file|path|link|url|pr|branch|commit|hash|name|id|ticket|version)",
    "a figure": r"(?:not|instead of|rather than) [~$]?\d\w*|miscount\w*|miscalculat\w+|arithmetic"
    r"|figures?|counts?|numbers?|totals?",
}
# Starting at a space, a search skips from word to word, which is several times as fast as `\b`.
_PATTERNS = [(topic, re.compile(rf" (?:{pattern})\b")) for topic, pattern in _TOPICS.items()]
_OPENERS = str.maketrans(dict.fromkeys('\n\t*_`("“—', " ") | {"’": "'"})


def topic_of(sentence: str) -> str | None:
    words = f" {sentence[:240].lower()}".translate(_OPENERS)
    return next((topic for topic, pattern in _PATTERNS if pattern.search(words)), None)
