"""The harms that a value can do, and the marks that record what has been done to it or shown of it."""

import re
import string
from collections.abc import Iterable

INJECTIONS = frozenset(
    {"shell", "code", "sql", "argument", "words", "template", "html", "deserialize", "path", "url", "prompt", "module"}
    | {"header"}
)
"""`argument` is a value that is read as an option, and `words` one that is split into several."""
HARMS = INJECTIONS | {"size", "secret", "role", "shape"}

ENDS_OPTIONS = ("--", "--end-of-options")
"""No argument that follows one of these is read as an option."""

# What a value is.
HOST = "is the host of an address"
RESOLVED = "is a path with no `..` left in it"
RELATIVE = "is a path relative to a folder"
WORD = "is one word of a string"
MID_NAME = "goes on from the start of a name"
SYNTAX = "is a node of parsed code"

# What a test has shown. Each rules out a harm only together with another mark.
LISTED = "equals something that the program chose"
INSIDE = "starts with a folder and a separator"
NO_CLIMB = "does not start with `..`"
NO_DOTS = "holds no `..`"
ROOTED = "cannot start a new path"
PUBLIC = "is no private address"
BARE_PREFIX = "starts with something that ends in no separator"
LISTED_SYNTAX = "is code of listed kinds, attributes among them"
NO_INTERNALS = "is code that reads no attribute such as `__class__`"

PARTIAL = frozenset({NO_DOTS, ROOTED, PUBLIC, BARE_PREFIX})
"""The marks that are carried from function to function, since two of them may add up."""
CONFINING = frozenset({"path", "url", LISTED, INSIDE, NO_CLIMB, *PARTIAL})
"""What holds for a value once it is shown of something computed from it, such as its host."""

_SETTLED = {
    (LISTED, HOST): "url",
    (INSIDE, RESOLVED): "path",
    (NO_CLIMB, RELATIVE): "path",
    (NO_CLIMB, RESOLVED): NO_DOTS,
    ("argument", WORD): "words",
}
_NEEDS_ONE_OF = {
    "shell": ";|&$`<>(\n",
    "sql": "'\";",
    "words": " ",
    "prompt": " ",
    "template": "{<",
    "html": '<"',
    "header": "\n",
    "url": ".:",
}
_ATOM = re.compile(
    r"\(\?(?:[:!=]|P?<\w+>|[a-z]+\))|\{\d*,?\d*\}|\\[AZzbB]|(\[\^?\]?(?:\\.|[^\]\\])*\]|\\.|[^()|*+?^$])"
)
_FIXED_HOST = re.compile(r"\^?https\??:(\\?/){2}(\([^)]*\)[?*]?)?[\w\\.-]+\\?/")


def settled(shown: frozenset[str], marks: frozenset[str]) -> frozenset[str]:
    """What was shown, and what follows from it for a value with these marks."""
    if "path" in marks:  # it is only the last name or the ending, and says nothing of the folders
        marks -= {RESOLVED, RELATIVE}
    return shown | {result for (fact, mark), result in _SETTLED.items() if fact in shown and mark in marks}


def ruled_out_by_alphabet(alphabet: Iterable[str], first: Iterable[str] | None = None) -> frozenset[str]:
    """The harms that text of only these characters cannot do. `first` is what it may start with."""
    admitted = set(alphabet)
    harms = {harm for harm, needed in _NEEDS_ONE_OF.items() if admitted.isdisjoint(needed)}
    if "-" not in (admitted if first is None else set(first)):
        harms.add("argument")
    if "(" not in admitted or admitted.isdisjoint(string.ascii_letters):
        harms |= {"code", "deserialize", "shape"}
    if admitted.isdisjoint(string.ascii_letters):
        harms.add("module")
    if "/" not in admitted:
        harms.add("path")
    elif "." not in admitted:
        harms.add(NO_DOTS)
    return frozenset(harms)


def ruled_out_by_pattern(expression: str) -> frozenset[str]:
    """For text that matches it whole. Each of its atoms is tried alone, since the whole may take for ever."""
    atoms = [admitted_by(match[1]) for match in _ATOM.finditer(expression[:2000]) if match[1]]
    first = set() if "(?!-" in expression or not atoms else atoms[0]
    harms = ruled_out_by_alphabet(set().union(*atoms), first)
    return harms | {"url"} if names_a_host(expression) else harms


def alternatives(expression: str) -> list[str]:
    """Split at each `|` that is in no group, since an anchor holds only for its own side."""
    ways, depth = [""], 0
    for token in re.findall(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", expression[:2000], re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            ways.append("")
        else:
            ways[-1] += token
    return ways


def names_a_host(expression: str) -> bool:
    return _FIXED_HOST.match(expression) is not None


def admitted_by(atom: str) -> set[str]:
    """The characters that one class or character of a regular expression matches."""
    try:
        # Doubled signs in a class would draw a warning.
        compiled = re.compile(re.sub(r"(?<=[\[&|~-])(?<!\\.)([\[&|~])", r"\\\1", atom))
    except re.error:
        return set(string.printable)
    return {character for character in string.printable if compiled.fullmatch(character)}


def is_one_class(expression: str) -> bool:
    return re.fullmatch(r"\[\^?\]?(?:\\.|[^\]\\])*\][+*]?|\\W[+*]?", expression) is not None


def source_of(regex: str) -> str:
    """Without the slashes and flags of a JavaScript literal."""
    literal = re.fullmatch(r"/(.*)/[a-z]*", regex, re.DOTALL)
    return literal[1] if literal else regex
