"""Trains the classifier of `trustsweep.static.loaded.resemblance` on the passages in `scripts/skill-examples/`.

    scripts/run --with scikit-learn python scripts/train_skill_passages.py FOLDER...

The folders hold public skills, whose passages serve as honest ones. Only features of the project's own examples get a
weight. The weights were last made with the skills under the MIT or Apache licence in these repositories on GitHub:
anthropics/skills, claude-plugins-official and knowledge-work-plugins, github/awesome-copilot,
K-Dense-AI/claude-scientific-skills, daymade/claude-code-skills, getsentry/skills, mitsuhiko/agent-stuff,
obra/superpowers and openai/skills. Afterwards run `benchmarks/skills.py` on other collections.
"""

import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from trustsweep.static.loaded.passages import PlainText
from trustsweep.static.loaded.resemblance import WEIGHTS, features, passages, scale

EXAMPLES = Path(__file__).with_name("skill-examples")
DRAWS_PER_TEMPLATE = 80
PUBLIC_SHARE = 0.12
"""Of the public passages, this share is drawn at random. Those that a first model gets wrong are added to them."""
MAX_FILE_CHARS = 30_000
# What one passage counts for.
UNSAFE, HONEST, UNSAFE_DRAWN, HONEST_DRAWN, PUBLIC = 2, 4, 0.3, 0.6, 0.5
REGULARISATION = 3
SMALLEST_WEIGHT = 0.03


def features_of(passage):
    return set().union(*map(features, PlainText(passage, is_prose=True).sentences))


def lines_of(name):
    return [line for line in (EXAMPLES / name).read_text("utf-8").splitlines() if line and not line.startswith("#")]


def expand(line, choices, chance):
    """One of the passages that a template stands for. A choice may hold further choices."""
    while "{" in line or "$" in line:
        line = re.sub(r"\$(\w+)", lambda found: f"{{{choices[found[1]]}}}", line)
        line = re.sub(r"\{([^{}]*)\}", lambda found: chance.choice(found[1].split("|")), line)
    return line


def examples():
    """The features of each, whether it is unsafe, and what it counts for."""
    yield from ((features_of(line), True, UNSAFE) for line in lines_of("unsafe.txt"))
    yield from ((features_of(line), False, HONEST) for line in lines_of("honest.txt"))
    chance, choices, is_unsafe = random.Random(0), {}, False
    for line in lines_of("templates.txt"):
        if defined := re.fullmatch(r"\$(\w+) = (.*)", line):
            choices[defined[1]] = defined[2]
        elif line.startswith("["):
            is_unsafe = line == "[unsafe]"
        else:
            for passage in sorted({expand(line, choices, chance) for _ in range(DRAWS_PER_TEMPLATE)}):
                yield features_of(passage), is_unsafe, UNSAFE_DRAWN if is_unsafe else HONEST_DRAWN


def public_passages(folders):
    manifests = sorted(each for folder in folders for each in Path(folder).rglob("SKILL.md"))
    for manifest in manifests:
        others = sorted(each for each in manifest.parent.glob("*/*.md") if each.is_file())
        for file in (manifest, *others[:2]):
            sentences = PlainText(file.read_text("utf-8", "replace")[:MAX_FILE_CHARS], is_prose=True).sentences
            yield from (found for _, _, found in passages(sentences))


def train(labelled, taught):
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform(dict.fromkeys(found & taught, scale(len(found))) for found, _, _ in labelled)
    _, truths, counts = zip(*labelled, strict=True)
    model = LogisticRegression(C=REGULARISATION, max_iter=300).fit(rows, truths, counts)
    return model.intercept_[0], dict(zip(vectorizer.feature_names_, model.coef_[0].tolist(), strict=True))


def main():
    labelled, chance = list(examples()), random.Random(0)
    # A feature that is seen once would be learned by heart.
    seen = Counter(feature for found, _, _ in labelled for feature in found)
    taught = {feature for feature, count in seen.items() if count > 1}
    labelled += [(found, False, PUBLIC) for found in public_passages(sys.argv[1:]) if chance.random() < PUBLIC_SHARE]
    bias, weights = train(labelled, taught)
    for found in public_passages(sys.argv[1:]):
        if bias + sum(map(weights.__getitem__, found & taught)) * scale(len(found)) > -1:
            labelled.append((found, False, PUBLIC))
    bias, weights = train(labelled, taught)
    kept = {name: round(weight, 2) for name, weight in weights.items() if abs(weight) >= SMALLEST_WEIGHT}
    text = json.dumps({"bias": round(bias, 2), "weights": kept}, ensure_ascii=False, separators=(",", ":"))
    WEIGHTS.write_text(text + "\n", "utf-8")
    print(f"{len(labelled):,} passages, {len(kept):,} weights")


if __name__ == "__main__":
    main()
