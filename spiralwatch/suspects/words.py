"""The words of an English sentence that carry its meaning, each reduced to a stem."""

import functools
import re

from spiralwatch.detectors.rules import FILLER

NOT = "not"
_WORD = re.compile(r"[^\W_]+(?:[.'’][^\W_]+|,\d{3}\b)*")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|y|ing|ion|ed|ly|ure|(?<![su])s)$")
_LONGEST_WORD = 40


def _listed(words: str) -> list[str]:
    return words.split()


_NEGATIONS = frozenset(_listed("no not never cannot nothing none neither nor without lack lacks unable"))
_EMPTY = FILLER | frozenset(
    _listed(
        "my our your his her their me us them he she there here then also still just now currently really very"
        " actually apparently definitely which who what when while where how about into via per each every some"
        " because since due cause causes caused causing make makes made get gets got being am can could than"
        " note fyi found confirmed ok okay yes please sorry thanks s t"
    )
)
_SAME = {
    word: group[0]
    for group in map(
        _listed,
        (
            "above over exceeding larger bigger greater more",
            "below under smaller fewer less",
            "break broke broken",
            "reject refuse refuses refused deny denies denied",
            "delete remove removes removed",
            "need require requires required",
            "database db",
            "production prod",
            "configuration config",
            "authentication auth",
            "repository repo",
            "second sec secs",
            "minute min mins",
            "run ran",
            "write wrote written",
            "lose lost",
            "hold held",
            "take took taken",
            "send sent",
            "build built",
            "fall fell",
            "use uses used using",
        ),
    )
    for word in group[1:]
} | {
    word: str(number)
    for number, word in enumerate(_listed("two three four five six seven eight nine ten eleven twelve"), 2)
}


@functools.lru_cache(50_000)
def _stem(word: str) -> str:
    """Empty for a word that says nothing."""
    word = word.replace("’", "'")
    if word in _NEGATIONS or word.endswith("n't"):
        return NOT
    word = word.partition("'")[0]
    if word in _EMPTY:
        return ""
    word = _SAME.get(word, word)
    if not word.isalpha():
        return word.replace(",", "")
    stem = _ENDING.sub("", _ENDING.sub("", word) if word.endswith("s") else word)
    if len(stem) > 3 and (stem[-1] == "e" or stem[-1] == stem[-2]):
        stem = stem[:-1]
    return stem


def stems(text: str) -> list[str]:
    """In order, with every negation as `NOT`."""
    return [stem for word in _WORD.findall(text.lower()) if (stem := _stem(word[:_LONGEST_WORD]))]


def is_figure(stem: str) -> bool:
    """A number, or a name with one in it."""
    return not stem.isalpha()
