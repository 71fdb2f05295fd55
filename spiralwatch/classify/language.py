"""Tells prose that is not English, which the classifier cannot read, from English with foreign words in it."""

import re
from collections.abc import Container, Iterable


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Only words that are not also common in another language written in Latin letters.
_ENGLISH = _word_set(
    """the and that this with for not you your it its it's are were have has had from but which what
    when will would should could they there we our my of to is be been does don't i'm if into than"""
)
# Common words of other languages. The encoder's vocabulary holds many of them, so it would call them English.
_FOREIGN = _word_set(
    """el la los las del de que en una un es por para con pero como lo le se su mi al ya hay fue muy sin
    gracias hola les des du une est et je ne pas il nous vous dans sur avec ce cette qui au aux sont mais ai
    tu ma mon merci oui der das und ist nicht ich ein eine zu mit den dem auf sich auch von wir sie im aber
    oder wie sind noch nur kein keine mein meine habe danke ja nein di che non della sono ho gli nel da ha
    grazie em um uma os na ao foi eu meu obrigado het een van niet ik dat op zijn voor te geen och att det
    som inte jag og ikke jeg er av nie jest jak ze od po za bir ve bu ile yang dan tidak ini itu saya ada
    ei ole oli az egy nem nu este si pe cu sa ng ang"""
)
_LATIN_END = "\u024f"
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_WORDS_PER_UNSPACED_CHAR = 0.7
_MIN_UNKNOWN_WORDS = 5


def is_foreign(words: Iterable[str], vocabulary: Container[str]) -> bool:
    """`words` are normalised, so code, links, figures and quotations count for neither side."""
    grammar = known = unknown = 0
    foreign = script = 0.0
    for word in words:
        if word in _ENGLISH:
            grammar += 1
        elif word in _FOREIGN:
            foreign += 1
        elif word.isascii():
            if len(word) > 1 and word.isalpha():
                known += word in vocabulary
                unknown += word not in vocabulary
        elif unspaced := len(_UNSPACED.findall(word)):
            script += unspaced * _WORDS_PER_UNSPACED_CHAR
        elif len(word) > 1:  # a lone Greek letter is mathematics
            script += max(word) > _LATIN_END
            foreign += max(word) <= _LATIN_END
    english, marked = grammar + known, foreign + script
    if marked > grammar and (script or marked > 1 or unknown > known or not english):
        return marked + unknown >= 0.75 * english and (marked > 1 or marked + unknown > english)
    return unknown >= _MIN_UNKNOWN_WORDS and unknown > 2 * english and not grammar
