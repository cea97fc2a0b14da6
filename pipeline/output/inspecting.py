"""What is worth knowing about a store's recordings and tables, beyond their counts."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from pipeline.learning.tracks import Source
from storage.tables import Part, Table

_FOOTERS_READ = 100
_SURE = 0.3
_SELDOM, _UNSURE, _SHORT = 0.5, 0.5, 0.25


class Quality(NamedTuple):
    length_s: float
    in_view: float  # the share of frames with somebody
    sure: float  # the share of their joints that the network is sure of


def qualities(pose: Source, recordings: Collection[str]) -> dict[str, Quality]:
    def of(parts: Sequence[Part]) -> Quality:
        frames = seen = sure = joints = 0
        for part in parts:
            rows = pose.table.read(part, ["time_s", "confidence"])
            times_s, confidence = rows["time_s"].to_numpy(), pc.list_flatten(rows["confidence"])
            frames += len(np.unique(times_s))
            seen += len(np.unique(times_s)) - rows["confidence"].null_count
            sure += int(np.count_nonzero(confidence.to_numpy() >= _SURE))
            joints += len(confidence)
        return Quality(float(times_s[-1]), seen / frames, sure / max(joints, 1))

    held = [each for each in recordings if each in pose.parts]
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(held, pool.map(of, map(pose.parts.__getitem__, held)), strict=True))


def suspects(found: Mapping[str, Quality], remarks: Mapping[str, str]) -> dict[str, list[str]]:
    """Why each doubtful recording is, the worst first."""
    usual_s = np.median([each.length_s for each in found.values()] or 0)
    doubts = []
    for recording, (length_s, in_view, sure) in found.items():
        checks = [
            (1, "nobody was found", not in_view),
            (1 - in_view, f"somebody in only {in_view:.0%} of frames", 0 < in_view < _SELDOM),
            (1 - sure, f"only {sure:.0%} of joints are sure", in_view and sure < _UNSURE),
            (
                0.6,
                f"{length_s:.1f} s long, where most are {usual_s:.1f} s",
                length_s < _SHORT * usual_s,
            ),
            (0.6, remarks.get(recording, ""), recording in remarks),
        ]
        if failed := [(weight, why) for weight, why, fails in checks if fails]:
            doubts.append((-sum(w for w, _ in failed), recording, [why for _, why in failed]))
    return {recording: reasons for _, recording, reasons in sorted(doubts)}


class Cost(NamedTuple):
    size_bytes: int
    time_share: float | None  # seconds of one worker, for each second of recording


def cost_of(table: Table) -> Cost:
    """The time is that of a spread of first parts."""
    size_bytes = sum(file.size_bytes for own in table.files().values() for file in own.values())
    firsts = [parts[0] for _, parts in sorted(table.complete().items())]
    footers = map(table.footer, firsts[:: len(firsts) // _FOOTERS_READ + 1])
    # The median, since a worker's first recording also pays for loading.
    shares = [
        each["took_s"] / each["end_s"] for each in footers if "took_s" in each and each["end_s"]
    ]
    return Cost(size_bytes, float(np.median(shares)) if shares else None)
