"""Planning a run with nothing to do, beside a bare listing of the same inputs and store.

The files are synthetic stand-ins of one byte: planning opens none of them.
"""

import os
import tempfile
import time
from pathlib import Path

import typer
from common import report

from pipeline.extraction.planner import make_plan
from pipeline.settings import Settings
from storage.files import digest
from storage.store import Store
from storage.tables import Part


def finished_store(root: Path, count: int) -> Store:
    for number in range(count):
        file = root / f"videos/person{number // 100}/clip{number}.mp4"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"x")
    store = Store(root / "store")
    plan = make_plan(store, root / "videos", Settings())
    plan.commit(remember=True)
    # The rows that a shard leaves: hashed, and then done.
    entries = [
        work.entry._replace(recording=(digest(work.entry.path) * 3)[:32], revision=1)
        for work in plan.work
    ]
    for first in range(0, count, 500):
        store.catalogue.append(batch := entries[first : first + 500])
        store.catalogue.append([each._replace(status="done", revision=2) for each in batch])
    for table, version in plan.versions.items():
        (folder := Path(store.table(table, version).address)).mkdir()
        for entry in entries:
            (folder / Part(entry.recording, 0, True).file_name).touch()
    return store


def bare_listing(root: Path) -> None:
    """Names, sizes and times of the inputs; names alone of the store."""
    for folder in os.scandir(root / "videos"):
        [(file.name, file.stat()) for file in os.scandir(folder)]
    for table in (root / "store/tables").iterdir():
        [os.listdir(version) for version in table.iterdir() if version.is_dir()]  # noqa: PTH208


def planning(store: Store, root: Path) -> None:
    plan = make_plan(store, root / "videos", Settings())
    plan.commit(remember=True)
    assert not plan.work


def seconds(work, *arguments) -> float:
    start_s = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start_s


def main(counts: str = "25000,50000,100000") -> None:
    for count in map(int, counts.split(",")):
        with tempfile.TemporaryDirectory() as folder:
            store = finished_store(root := Path(folder), count)
            first_s = seconds(planning, store, root)  # merges the catalogue's segments
            rounds = [
                (seconds(bare_listing, root), seconds(planning, store, root)) for _ in "12345"
            ]
            bare_s, our_s = (sorted(each)[2] for each in zip(*rounds, strict=True))
            report(count=count, first_s=first_s, our_s=our_s, bare_s=bare_s, ratio=our_s / bare_s)


if __name__ == "__main__":
    typer.run(main)
