"""Turns a sample's trajectories, or its appearance, into a vector for each stream."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, product
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from features.contract import Floats
from features.skeleton import at_times
from features.trajectories.layout import HISTOGRAM_BINS, TIME_CELLS
from recognition.bags import Piece, encode, fit_encoders, load_encoders, save_encoders
from recognition.encoding import BagEncoder, FisherVectors
from recognition.rows import Rows
from recognition.skeletons import Skeleton

Arrays = dict[str, NDArray[Any]]
_DESCRIPTORS = ("shape", *HISTOGRAM_BINS)
_COLUMNS = ("x_px", "y_px", *_DESCRIPTORS)
# Where each ends, in torso lengths below the shoulders.
_REGIONS = {"head_movement": 0.2, "torso_movement": 1, "leg_movement": np.inf}
_TORSO_LENGTH = {"shape": 30, **dict.fromkeys(HISTOGRAM_BINS, 150)}  # in each one's stored units


class Evidence(NamedTuple):
    """Samples' skeletons, and a way to read some columns of their rows in a table."""

    skeletons: Sequence[Skeleton]
    read: Callable[[str, Sequence[str]], Iterable[Rows]]


class Vectors(NamedTuple):
    samples: NDArray[np.intp]  # whose each is; a sample with too little to go by has none
    values: Floats


class Reader(ABC):
    """Reads one table, for several streams."""

    standardise: ClassVar[bool]

    @abstractmethod
    def fit(self, evidence: Evidence, seed: int) -> dict[str, Vectors]:
        """Each stream's vectors to learn from, which may repeat a sample."""

    @abstractmethod
    def vectors(self, evidence: Evidence) -> dict[str, Vectors]: ...

    @abstractmethod
    def save(self) -> tuple[Arrays, Any]: ...

    @abstractmethod
    def load(self, arrays: Arrays, about: Any) -> None: ...


class Movement(Reader):
    """Fisher vectors of the trajectories on each stretch of the body, with their places on it."""

    standardise = False
    _encoders: Mapping[str, BagEncoder]

    def fit(self, evidence: Evidence, seed: int) -> dict[str, Vectors]:
        encoder = partial(FisherVectors, n_components=48, max_iter=8, max_rows=20_000)
        encoders = {f"{r}:{n}": encoder(random_state=seed) for r in _REGIONS for n in _DESCRIPTORS}
        self._encoders = fit_encoders(self._pieces(evidence, 2), encoders)
        return self._encoded(evidence, 2)

    def vectors(self, evidence: Evidence) -> dict[str, Vectors]:
        return self._encoded(evidence, 1)

    def save(self) -> tuple[Arrays, Any]:
        return save_encoders(self._encoders)

    def load(self, arrays: Arrays, about: Any) -> None:
        self._encoders = load_encoders(arrays, about)

    def _encoded(self, evidence: Evidence, views: int) -> dict[str, Vectors]:
        if not self._encoders:
            return {}
        samples = np.tile(np.arange(len(evidence.skeletons)), views)
        known = (
            each for each in self._pieces(evidence, views) if each.descriptor in self._encoders
        )
        regions = dict.fromkeys(name.partition(":")[0] for name in self._encoders)
        blocks = np.hsplit(encode(known, len(samples), self._encoders), self._ends(regions)[:-1])
        return {region: Vectors(samples, own) for region, own in zip(regions, blocks, strict=True)}

    def _ends(self, regions: Iterable[str]) -> list[int]:
        widths = (
            (self._encoders[f"{r}:{n}"].n_features_out + 1 for n in _DESCRIPTORS) for r in regions
        )
        return list(accumulate(map(sum, widths)))

    def _pieces(self, evidence: Evidence, views: int) -> Iterator[Piece]:
        """A second view is the mirror image, numbered after all the first."""
        count = len(evidence.skeletons)
        for sample, times_s, columns in evidence.read("trajectories", _COLUMNS):
            places = _on_body(evidence.skeletons[sample], times_s, columns["x_px"], columns["y_px"])
            regions = np.searchsorted(list(_REGIONS.values()), places[:, 0])
            for name in _DESCRIPTORS:
                placed = _TORSO_LENGTH[name] * places
                seen = [np.hstack([columns[name], placed], dtype=np.float32)]
                if views > 1:
                    other = mirrored(name, columns[name]), placed * (1, -1)
                    seen.append(np.hstack(other, dtype=np.float32))
                for (view, rows), (number, region) in product(enumerate(seen), enumerate(_REGIONS)):
                    if len(own := rows[regions == number]):
                        yield Piece(view * count + sample, f"{region}:{name}", own)


def _on_body(body: Skeleton, times_s: Floats, x_px: Floats, y_px: Floats) -> Floats:
    """Down the spine from the shoulders, and across it, in torso lengths."""
    neck, pelvis = (
        at_times(times_s, body.times_s, at) @ (1, 1j) for at in (body.neck, body.pelvis)
    )
    sizes = np.interp(times_s, body.times_s, body.torso_lengths)
    places = (x_px + 1j * y_px - neck) * np.exp(-1j * np.angle(pelvis - neck)) / sizes
    return np.column_stack([places.real, places.imag])


def mirrored(descriptor: str, values: NDArray[Any]) -> NDArray[Any]:
    """What the trajectories' descriptors would be with left and right exchanged."""
    if descriptor == "shape":
        return np.asarray((values.reshape(len(values), -1, 2) * (-1, 1)).reshape(values.shape))
    # The flow in x changes sign as x does, so it is its gradient in y that turns round.
    bins = ((0 if descriptor == "mbhx" else 4) - np.arange(8)) % 8
    cells = values.reshape(len(values), TIME_CELLS, 2, 2, -1)[:, :, ::-1]
    return cells[..., [*bins, *range(8, cells.shape[-1])]].reshape(values.shape)


class Looks(Reader):
    """How the embeddings of the higher hand, and of the body, stand and change over a sample."""

    standardise = True
    _fewest: int

    def fit(self, evidence: Evidence, seed: int) -> dict[str, Vectors]:
        embeddings = _embeddings(evidence)
        # A window of a long recording has too few keyframes to be compared with a clip.
        self._fewest = int(np.ceil(np.median([*map(len, embeddings.values())] or 1) / 2))
        return self._summaries(embeddings)

    def vectors(self, evidence: Evidence) -> dict[str, Vectors]:
        return self._summaries(_embeddings(evidence))

    def save(self) -> tuple[Arrays, Any]:
        return {}, self._fewest

    def load(self, arrays: Arrays, about: Any) -> None:
        self._fewest = about

    def _summaries(self, embeddings: dict[int, Floats]) -> dict[str, Vectors]:
        def summary(rows: Floats) -> Floats:
            middle = rows[len(rows) // 4 : len(rows) - len(rows) // 4].mean(axis=0)
            mean = rows.mean(axis=0)
            return np.hstack(
                [mean, *(np.stack([rows.max(axis=0), rows.min(axis=0), middle]) - mean)]
            )

        samples = np.array([n for n, rows in embeddings.items() if len(rows) >= self._fewest])
        if not len(samples):
            return {}
        values = np.array([summary(embeddings[sample]) for sample in samples])
        body = values[:, 1:].reshape(len(samples), -1)
        return {"hand_looks": Vectors(samples, values[:, 0]), "body_looks": Vectors(samples, body)}


def _embeddings(evidence: Evidence) -> dict[int, Floats]:
    """Of each sample: (keyframes, the higher hand then the crop then the head, channels)."""
    found = defaultdict(list)
    stored = ["left_hand", "right_hand", "embedding", "head"]
    for sample, times_s, columns in evidence.read("appearance", stored):
        body = evidence.skeletons[sample].at(times_s)
        left_y, right_y = body.joints[:, body.layout.find("*_index"), 1:].swapaxes(0, 1)
        left, right, *others = columns.values()
        found[sample].append(np.stack([np.where(left_y < right_y, left, right), *others], axis=1))
    return {sample: np.vstack(parts) for sample, parts in found.items()}


READERS: dict[str, type[Reader]] = {"trajectories": Movement, "appearance": Looks}
