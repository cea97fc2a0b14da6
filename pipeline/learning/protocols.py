"""The test parts that papers use."""

import re
from collections.abc import Sequence

from features.contract import Integers
from pipeline.errors import UsageError, some
from pipeline.learning.samples import Sample
from recognition.options import TrainOptions
from recognition.splits import deal


def under_protocol(
    samples: Sequence[Sample], groups: Integers, options: TrainOptions
) -> list[Sample]:
    """The samples with their sides. The store remembers none of them."""
    protocol = options.protocol
    if samples[0].split:
        raise UsageError(f"The labels have a split column, so they cannot follow {protocol}.")
    if protocol == "repeated":
        shares = 1 - options.test_share, options.test_share
        is_test = (deal([s.label for s in samples], groups, shares, options.seed) == 1).tolist()
    else:
        is_test = _named(samples, options)
    if all(is_test) or not any(is_test):
        raise UsageError(f"{protocol} leaves nothing to {'train' if any(is_test) else 'test'} on.")
    return [
        s._replace(split="test" if t else "train") for s, t in zip(samples, is_test, strict=True)
    ]


def _named(samples: Sequence[Sample], options: TrainOptions) -> list[bool]:
    is_by_subject = options.protocol == "cross-subject"
    column = "subject" if is_by_subject else "camera"
    names = [s.subject if is_by_subject else s.camera for s in samples]
    known = _naturally_sorted([name for name in set(names) if name])
    if None in names:
        raise UsageError(f"{options.protocol} needs a {column} column in the labels.")
    if unknown := [name for name in options.test if name not in known]:
        raise UsageError(f"There is no {column} {some(unknown)}. There are {some(known)}.")
    if not (options.test or is_by_subject):
        raise UsageError(f"Name the cameras to test on with --test. There are {some(known)}.")
    usual = [n for n in known if int(n) % 2 == 0] if all(map(str.isdecimal, known)) else known[1::2]
    tested = set(options.test or usual)
    return [name in tested for name in names]


def _naturally_sorted(names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
