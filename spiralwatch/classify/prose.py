"""Finds the sentences that a post's author asserts, leaving out quotations, code and logs.

Whatever is left out is overwritten with as many filler characters, so offsets still fit the original text.
Every pattern takes time linear in the text: its repeats are bounded, or cannot be entered twice.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

# Of a longer post, this much is read at each end.
END_CHARS = 40_000
MAX_WORDS = 48
_MAX_WORD_CHARS = 40

_CODE, _QUOTE = "\x01", "\x02"

_PLAIN = str.maketrans(
    {chr(code): " " for code in (*range(32), 127, 0xA0) if chr(code) not in "\n\t"}
    | dict.fromkeys("\r\u2028\u2029\x85", "\n")
    | dict.fromkeys("‘’ʼ", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("–―", "—")
)
_FENCE = re.compile(r"^[ \t]{0,12}(?:[-*] )?(```|~~~)[^`\n]*$.*?(?:\1[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
_LIST_ITEM = r"(?:[-*+•]|\d{1,2}[.)])\s"
# Markdown's indented code, where a colon announces it. Under a list's item, it is more of that item.
_INDENTED = re.compile(
    rf"""^(?P<announcement>(?!{_LIST_ITEM})\S.*:[*\ ]*+)\n(?:[\ \t]*+\n)++
    (?![\ \t]*+{_LIST_ITEM})(?:(?:\t|\ {{4}}).*+\n?|[\ \t]*+\n)++""",
    re.MULTILINE | re.VERBOSE,
)
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL)"
_NOT_PROSE_LINE = re.compile(
    rf"""^\ {{0,12}}(?:
        >(?![=\d])                                              # a quoted line
      | \$\ | //\ | \#include\b | @@\ | \+\+\+\ | diff\ --git   # a shell, a comment or a patch
      | Traceback\ \( | File\ " | at\ [\w.$<>]{{1,200}}\ ?\(     # a stack trace
      | [\w.]{{1,80}}(?:Error|Exception):[ ]
      | [\[\d][\d\-/:.,TZ+\ \]]{{7,40}}\[?{_LEVEL}\b | \[{_LEVEL}\] | {_LEVEL}(?:\ +[\[\d]|:\w)
      | (?:FAILED|PASSED|ERROR)\ [\w/.]{{1,200}}::              # a test run
      | (?<=\n)(?:                                              # at a post's start, these head the post itself
            (?:ERROR|FATAL|DEBUG):\ | (?:\[|\[?[\d\-/]{{8,10}}[T\ ])\d\d:\d\d:\d\d
        )
      | [A-Z][a-z]{{2}}\ [\ \d]\d\ \d\d:\d\d:\d\d\ | (?:time|ts|level)=
      | \[?\{{\ ?" | "[\w\-]{{1,60}}":\ ?["\d\[{{tfn]            # JSON
    ).*""",
    re.MULTILINE | re.VERBOSE,
)
_WITHIN_PARAGRAPH = r"(?:[^{0}\n]|\n(?!\ *\n))"
_INLINE = re.compile(
    rf"""(?P<code>```[^`\n]{{1,600}}``` | `{_WITHIN_PARAGRAPH.format("`")}{{1,300}}`
        | <(?P<tag>pre|code|blockquote)\b[^<>]{{0,200}}>(?:[^<]|<(?!/?(?P=tag)))*+</(?P=tag)>)
    | (?<![\w"])"(?=\S){_WITHIN_PARAGRAPH.format('"')}{{1,600}}"(?!\w)
    | (?<![\w'])'(?=\w)(?:[^'\n]|(?<=\w)'(?=\w)){{2,200}}'(?!\w)""",
    re.VERBOSE,
)
_ITEM = re.compile(r" *(?:[-*+•|#]|\(?\w{1,2}[.)] |\*\*|[\w-]{1,20}: )")
_SENTENCE_END = re.compile(r"[.!?。](?<!\be\.g.)(?<!\bi\.e.)(?<!\bvs.)(?<!\bcf.)[*_)\]]{0,3} (?= *\S)")
_MARKER = re.compile(r"(?:[\s\-+•|#]|\* |\(?\d{1,2}[.)](?: |$))*")
_WORD = re.compile(
    r"""\ ?(?P<plain>[A-Za-z][a-z]{0,30})(?=\ )  # most words, and so a quicker way to what "word" finds
    |(?P<code>\x01+|(?<!\S)--[a-z][\w-]*)|(?P<quote>\x02+)|(?P<link>https?://\S+)|(?P<mention>@[\w.-]*\w)
    |(?P<word>[^\W_]+(?:(?:[/.\\'-]|(?<=\d)[,:](?=\d)|_+)[^\W_]+)*)|(?P<arrow>->|=>|→)|(?P<dash>—|--+|(?<=\s)-(?=\s))
    |(?P<struck>~~)|(?P<mark>[.,:;!?()%=])(?P=mark)*""",
    re.VERBOSE,
)
_PLACEHOLDERS = {
    "code": "`",
    "quote": '"',
    "link": "`",
    "mention": "@",
    "arrow": ">",
    "dash": "—",
    "struck": "~",
}
_NUMBER = re.compile(r"\d[\d.,:/-]*(?:e-?\d+)?[^\W\d]{0,3}")
_IDENTIFIER = re.compile(r"[_\\]|\w\w\.\w|\.\w\w|/.*/|[a-z]{2}[A-Z][a-z]")
_OTHER_SCRIPT = re.compile("[^\\x00-\u024f]{2}")
_DIGIT = re.compile(r"\d")
# "It DOES exist" contradicts somebody, which "it does exist" need not.
_STRESSED = frozenset(
    {"DO", "DOES", "DID", "IS", "ARE", "WAS", "WERE", "HAS", "CAN", "NOT", "NEVER", "ALREADY"}
)
_CLAUSE_MARKS = frozenset(";—:,")


class Sentence(NamedTuple):
    start: int
    end: int
    # Lower-case words and punctuation. Names and figures differ from team to team, so a placeholder stands
    # for each: ` for code, " for a quotation, @ for a mention, # for an id and 0 for a number. * marks stress.
    words: tuple[str, ...]


def sentences(text: str) -> list[Sentence]:
    if len(text) <= 2 * END_CHARS:
        return list(_sentences(_without_blocks(text), 0))
    prose = _without_blocks(text)
    tail = len(prose) - END_CHARS
    return [*_sentences(prose[:END_CHARS], 0), *_sentences(prose[tail:], tail)]


def _without_blocks(text: str) -> str:
    prose = text.replace("\r\n", " \n").translate(_PLAIN)
    prose = _FENCE.sub(_blank, prose)
    prose = _INDENTED.sub(lambda match: match["announcement"].ljust(len(match[0]), "\n"), prose)
    return _NOT_PROSE_LINE.sub(_blank, prose.replace("\t", " "))


def _blank(match: re.Match[str]) -> str:
    return "\n" * len(match[0])


def _sentences(prose: str, offset: int) -> Iterator[Sentence]:
    masked = _INLINE.sub(lambda match: (_CODE if match["code"] else _QUOTE) * len(match[0]), prose)
    for start, end in _paragraphs(prose, masked):
        paragraph = masked[start:end].replace("\n", " ")
        begin = 0
        for stop in (*(match.end() for match in _SENTENCE_END.finditer(paragraph)), len(paragraph)):
            yield from _pieces(paragraph[begin:stop].rstrip(), offset + start + begin)
            begin = stop


def _paragraphs(prose: str, masked: str) -> Iterator[tuple[int, int]]:
    """Runs of lines, where a line break that only wraps a sentence does not end the run."""
    start = position = 0
    for line in masked.split("\n"):
        end = position + len(line)
        width = end - prose.rfind("\n", 0, end) - 1
        follows = masked[end + 1 : end + 30].partition("\n")[0]
        wrapped = 45 <= width <= 125 and line[:1] != "#" and follows.strip() and not _ITEM.match(follows)
        if not wrapped:
            if end > start:
                yield start, end
            start = end + 1
        position = end + 1


def _pieces(sentence: str, offset: int) -> Iterator[Sentence]:
    """The sentence, cut between clauses where it is too long to be read in one."""
    marker = _MARKER.match(sentence)
    start = marker.end() if marker else 0
    words: list[str] = []
    ends: list[int] = []
    for match in _WORD.finditer(sentence, start):
        word = plain.lower() if (plain := match["plain"]) else _normal(match)
        if words and word == words[-1] and not word.isalpha():
            ends[-1] = match.end()
            continue
        words.append(word)
        ends.append(match.end())
        if len(words) > MAX_WORDS:
            cuts = range(MAX_WORDS - 4, MAX_WORDS // 3, -1)
            cut = next((at for at in cuts if words[at - 1] in _CLAUSE_MARKS), MAX_WORDS - 8)
            yield Sentence(offset + start, offset + ends[cut - 1], tuple(words[:cut]))
            start = ends[cut - 1] + (sentence[ends[cut - 1]] == " ")
            del words[:cut], ends[:cut]
    if any(word[0].isalpha() for word in words) or "0" in words:
        yield Sentence(offset + start, offset + len(sentence), tuple(words))


def _normal(match: re.Match[str]) -> str:
    kind, word = match.lastgroup, match[0]
    if kind != "word":
        return _PLACEHOLDERS.get(kind or "", word[0])
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word)
        if _OTHER_SCRIPT.search(word):  # Chinese has no spaces, so a figure does not make its run an id
            return word[:_MAX_WORD_CHARS].lower()
    if _NUMBER.fullmatch(word):
        return "0"
    if _IDENTIFIER.search(word) or len(word) > _MAX_WORD_CHARS:
        return "`"
    if word in _STRESSED:
        return "*" + word.lower()
    return "#" if _DIGIT.search(word) else word.lower()
