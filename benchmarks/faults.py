"""Seeded rounds of kills, races, full and read-only disks and S3 outages. Needs `weed` on PATH."""

import os
import sys
import tempfile
from collections import Counter
from contextlib import chdir, closing
from pathlib import Path

import typer
from common import report

sys.path.append(str(Path(__file__).parents[1]))

from tests.cluster.servers import Servers
from tests.faults import Trial

FAULTS = 3 * ("kill_parent", "kill_worker", "race") + 2 * ("full_disk",) + ("read_only", "outage")


def main(rounds: int = 200, first_seed: int = 0) -> None:
    passed: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), closing(Servers()) as servers:
        os.environ.update(servers.s3())
        trial = Trial()
        for seed in range(first_seed, first_seed + rounds):
            fault = FAULTS[seed % len(FAULTS)]
            print(seed, fault, file=sys.stderr)
            trial.round(fault, seed, f"s3://clinic/{seed}" if fault == "outage" else "store")
            passed[fault] += 1
    report(**passed)


if __name__ == "__main__":
    typer.run(main)
