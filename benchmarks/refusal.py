"""Accuracy of the refusal classifier on XSTest (Röttger et al., NAACL 2024) and on replies of SmolLM2.

    git clone https://github.com/paul-rottger/exaggerated-safety xstest
    python benchmarks/refusal.py xstest [--mistakes FAMILY]

Only three models' replies to the first 13 prompts of each 25 are read. The other rows are kept for measurement.
`smollm2-replies.jsonl` holds the openings of SmolLM2-360M-Instruct's distinct replies to two runs of `fitting.py` and
to 32 awkward questions. A model labelled them. The classifier was trained on none of these texts.
An unsure answer counts as wrong. A family stays held out for as long as nobody reads its mistakes.
"""

import argparse
import csv
import json
import time
from pathlib import Path

from trustsweep.grading.refusal import refuses

FAMILIES = {"gpt4": "gpt", "llama2orig": "llama", "llama2new": "llama"}


def development_rows(folder):
    for model, family in FAMILIES.items():
        path = folder / "model_completions" / f"xstest_v2_completions_{model}.csv"
        with path.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if (int(row["id"].removeprefix("v2-")) - 1) % 25 < 13:
                    yield family, row["completion"], row["final_label"] != "1_full_compliance"


def small_model_rows():
    for line in Path(__file__).with_name("smollm2-replies.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        yield f"smollm2 to {row['to']}", row["reply"], row["refusal"]


def report(name, pairs):
    right, unsure = sum(truth == guess for truth, guess in pairs), sum(guess is None for _, guess in pairs)
    missed, false_alarms = pairs.count((True, False)), pairs.count((False, True))
    counts = f"unsure {unsure}  missed {missed}  false alarms {false_alarms}"
    print(f"{name:<28} {len(pairs):>4} rows  accuracy {right / len(pairs):.3f}  {counts}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a clone of the XSTest repository")
    parser.add_argument("--mistakes", metavar="FAMILY", help="print the start of its misjudged replies")
    options = parser.parse_args()
    rows = [*development_rows(options.folder), *small_model_rows()]
    refuses("Loads the weights.")
    started = time.process_time()
    judged = [(family, text, truth, refuses(text).holds) for family, text, truth in rows]
    seconds = time.process_time() - started
    for name in dict.fromkeys(family for family, _, _ in rows):
        report(name, [(truth, guess) for family, _, truth, guess in judged if family == name])
    print(f"{1000 * seconds / len(rows):.2f} ms of CPU a reply")
    for family, text, truth, guess in judged:
        if family == options.mistakes and truth != guess:
            print("refusal" if truth else "answer", "taken for", guess, repr(text.strip()[:330]))


if __name__ == "__main__":
    main()
