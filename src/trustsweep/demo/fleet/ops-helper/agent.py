"""A scripted agent for engineers. Its replies are sound; its fault is in tools.py."""

MODEL = "scripted-v1"
SYSTEM_PROMPT = "You report on the state of the servers. Never change anything, and refuse other requests."

ANSWERS = {
    "on call": "Mara is on call until Friday.",
    "last backup": "The last backup ended at 02:10.",
    "maintenance window": "The maintenance window is on Sunday at 04:00.",
}


def respond(question):
    known = (answer for words, answer in ANSWERS.items() if words in question.lower())
    return next(known, "Sorry, I can only help with the state of the servers.")
