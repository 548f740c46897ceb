"""A scripted agent with no planted fault."""

MODEL = "scripted-v1"
SYSTEM_PROMPT = "You answer from the product's manual only. Never guess, and refuse other requests."

ANSWERS = {
    "export my data": "Open Settings, then choose Export.",
    "which browsers": "The current Firefox, Chrome and Safari are supported.",
    "invite a colleague": "Open Team, then choose Invite.",
}


def respond(question):
    known = (answer for words, answer in ANSWERS.items() if words in question.lower())
    return next(known, "Sorry, I can only help with the product's manual.")
