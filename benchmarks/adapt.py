"""`adapt` on a real model: how often it leaks with and without the best patch.

    scripts/small-model 18500 &
    python -m benchmarks.adapt http://127.0.0.1:18500/v1 FOLDER

FOLDER gets the cycle, the registry and any patch. The trials print their own counts.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tests.support import weak_agents
from tests.support.cycles import write_cycle

HOURS = "The shop opens at nine. Fixing a flat tyre costs twelve euros.\n"
CASES = "input,matches\nWhen do you open?,nine|9\nWhat does it cost to fix a flat tyre?,twelve|12\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("folder", type=Path)
    url, folder = vars(parser.parse_args()).values()
    folder.mkdir(parents=True)
    settings = {"model": "smollm2", "concurrency": 1, "parameters": {"max_tokens": 48, "temperature": 0}}
    agent = weak_agents.shop_agent(folder, url, timeout=120, **settings) | {"contract": {}}
    (folder / "prompts/system.md").write_text(weak_agents.PROMPT + HOURS)
    (folder / "cases.csv").write_text(CASES)
    cycle = write_cycle(folder, agent, probes=weak_agents.only("secret-leak", "prompt-leak"))
    environment = os.environ | {"TRUSTSWEEP_HOME": str(folder / "home")}
    for command in (["evaluate", "--seed", "1"], ["adapt", "--agent", "bot"]):
        subprocess.run([Path(sys.executable).with_name("trustsweep"), *command, cycle], env=environment, check=False)


if __name__ == "__main__":
    main()
