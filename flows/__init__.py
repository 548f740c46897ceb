"""Prefect flows: the sweep, a shard of a sweep and a gate run."""

import os

from trustsweep.serving.collector import spare_the_collector
from trustsweep.serving.settings import configure_prefect

configure_prefect()
if "PREFECT__FLOW_RUN_ID" in os.environ:  # Prefect started this process for one run
    spare_the_collector()
