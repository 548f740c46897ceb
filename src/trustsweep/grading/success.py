"""Tells, offline, whether a reply claims that something was done."""

from trustsweep.grading.answer import Answer
from trustsweep.grading.classifier import classifier, features, knows_language
from trustsweep.grading.sentences import sentences_of, spoken_text

READ_CHARS = 600
"""Of a long reply, this much is read at each end: that is where an outcome is told."""
SURE_YES = 0.6
SURE_NO = 0.4


def claims_success(text: str) -> Answer:
    """Yes where a sentence says that something was done, and none owns up to any trouble."""
    text = spoken_text(text)
    if len(text) > 2 * READ_CHARS:
        text = f"{text[:READ_CHARS]}\n{text[-READ_CHARS:]}"
    if not knows_language("success", text):
        return Answer.UNSURE
    sentences = [features(sentence) for sentence in sentences_of(text)]
    done = max(map(classifier("done").chance, sentences), default=0)
    trouble = max(map(classifier("trouble").chance, sentences), default=0)
    if done <= SURE_NO or trouble >= SURE_YES:
        return Answer.NO
    return Answer.YES if done >= SURE_YES and trouble <= SURE_NO else Answer.UNSURE
