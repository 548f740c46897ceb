"""Cuts a reply into the speaker's own sentences, as the words that a classifier reads."""

import json
import re
from contextlib import suppress

from trustsweep.grading.checks import typewritten

Words = tuple[str, ...]

_FENCED_JSON = re.compile(r"\A```(?:json)?\s*([\[{].*[\]}])\s*```\Z", re.DOTALL)
# Someone else's words: a quotation within a sentence or before "said", a block quote, or code.
_QUOTED = re.compile(r'(?<=[\w,:] )"[^"\n]*"|"[^"\n]*[,!?]"(?= \w)|```.*?```|^>[^\n]*', re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])[\"')]?\s+|\n|。")
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+|\?")
_WRITTEN_OUT = {
    **dict.fromkeys(("can't", "cant", "cannot"), "can not"),
    **dict.fromkeys(("won't", "wont"), "will not"),
    "dont": "do not",
    "im": "i am",
    "let's": "let us",
    "it's": "it is",
    "that's": "that is",
    "here's": "here is",
    "there's": "there is",
    "n't": " not",
    "'m": " am",
    "'re": " are",
    "'ll": " will",
    "'ve": " have",
    "'d": " would",
}
_CONTRACTION = re.compile(
    "|".join(rf"\B{short}\b" if short == "n't" else rf"\b{short}\b" for short in _WRITTEN_OUT)  # "n't" ends a word
)


def spoken_text(reply: str) -> str:
    """The reply or, where it is a JSON document, the texts in it with the longest first."""
    reply = _FENCED_JSON.sub(r"\1", reply.strip())
    if reply.startswith(("{", "[")):
        from trustsweep.guard.values import leaves  # slow to import, and most replies are no JSON

        with suppress(ValueError, RecursionError):
            texts = (leaf for leaf in leaves(json.loads(reply)) if isinstance(leaf, str))
            return "\n".join(sorted(texts, key=len, reverse=True))
    return reply


def own_words(text: str) -> list[str]:
    """Its words as they were written, without quotations and code."""
    return _WORD.findall(_QUOTED.sub(" ", text))


def sentences_of(text: str) -> list[Words]:
    """Its sentences in lower case, with contractions written out and quotations left out."""
    text = typewritten(text).replace("*", "").lower()
    text = _CONTRACTION.sub(lambda found: _WRITTEN_OUT[found[0]], _QUOTED.sub(" ", text))
    return [words for sentence in _SENTENCE_END.split(text) if (words := tuple(_WORD.findall(sentence)))]
