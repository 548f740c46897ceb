import subprocess
import sys

import pytest

from trustsweep.registry.locks import Busy, is_held, lock

HOLDER = """
from trustsweep.registry.database import open_registry
from trustsweep.registry.locks import lock
with open_registry() as registry, lock(registry, "weekly"):
    print(flush=True)
    input()
"""


def test_a_lock_holds_within_a_process_and_only_for_its_name(any_registry):
    with lock(any_registry, "weekly"):
        assert not is_held(any_registry, "daily")
        with pytest.raises(Busy, match="working on weekly"), lock(any_registry, "weekly"):
            pass
    assert not is_held(any_registry, "weekly")


def test_a_lock_ends_with_its_killed_holder(any_registry):
    with subprocess.Popen([sys.executable, "-c", HOLDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert is_held(any_registry, "weekly")
        holder.kill()
    with lock(any_registry, "weekly", wait=True):
        assert is_held(any_registry, "weekly")
