"""Whether a sentence asserts what it says, or quotes it, doubts it, denies it or looks back on it."""

import functools
import re
from collections.abc import Sequence

from spiralwatch.suspects.passages import Sentence

WITHDRAWS = re.compile(
    r"\b(?:retract|recant|withdr[ae]w|wrong|incorrect|mistak|misread|disregard|refut|disprov|debunk|falsif|supersed"
    r"|erroneous|false|untrue|bogus|obsolete|outdated|correction"
    r"|(?:scratch|strike|ignore|forget) (?:that|this|my|what|the)"
    r"|never ?mind|t(?:ake|aking|ook) (?:\w+ )?back|no longer|not (?:true|the case|hold|stand)|ruled? (?:it |that )?out"
    r"|void\b|invalid)|~~",
    re.IGNORECASE,
)
_DISTANCES = re.compile(
    r"\b(?:sa(?:id|ys?)|wrote|claim\w*|thought|believ\w+|assum\w+|suspect\w*|alleg\w+|suppos\w+|reported|concluded"
    r"|hypothes\w+|theory|rumou?r|myth|earlier|previous(?:ly)?|originally|initially|at first|used to|recap"
    r"|turn(?:s|ed) out"
    r"|contrary|if|whether|unless|maybe|perhaps|might|could|would|doubt\w*|unverified|unconfirmed|verify|re-?check"
    r"|check that|make sure|ensure|todo|fixed|resolved|until)\b|\?",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\W*(?:but |however,? |actually,? |update: )?(?:that|this|it|which|no\b|nope)", re.IGNORECASE
)
_BARE_DENIAL = re.compile(r"(?:\bnot|n['’]t|^\W*no|^\W*nope)\W*$", re.IGNORECASE)
_SHORT_WORDS = 4
_HEADING_REACH = 30  # sentences


@functools.lru_cache(4096)
def cues(text: str) -> frozenset[str]:
    """The words by which a sentence keeps its distance."""
    return frozenset(cue.lower() for pattern in (WITHDRAWS, _DISTANCES) for cue in pattern.findall(text))


def is_disowned(sentences: Sequence[Sentence], place: int) -> bool:
    """By its heading, by a verdict just before it, or by what follows it."""
    for following in sentences[place + 1 : place + 3]:
        is_verdict = len(following.words) <= _SHORT_WORDS or _POINTS_BACK.match(following.text)
        if is_verdict and not _is_heading(following) and _denies(following):
            return True
    for distance, earlier in enumerate(reversed(sentences[max(0, place - _HEADING_REACH) : place])):
        if _is_heading(earlier) or (not distance and len(earlier.words) <= _SHORT_WORDS):
            if WITHDRAWS.search(earlier.text):
                return True
            if _is_heading(earlier):
                return bool(_DISTANCES.search(earlier.text))
    return False


def _denies(sentence: Sentence) -> bool:
    return bool(WITHDRAWS.search(sentence.text) or _BARE_DENIAL.search(sentence.text))


def _is_heading(sentence: Sentence) -> bool:
    return sentence.text.startswith("#") or sentence.text.rstrip("*").endswith(":")
