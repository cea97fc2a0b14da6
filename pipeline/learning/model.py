"""A model in the store: what it was made from, and its answers."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.kinds import KINDS
from pipeline.kinds.contract import Answer, Fitted, Kind
from pipeline.learning.actors import with_actors
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import PEOPLE_TABLE, Source
from pipeline.learning.windows import Lengths
from pipeline.settings import Settings, load_settings
from pipeline.versions import versions
from recognition.options import TrainOptions
from storage.store import Store

SWEEPER = "sweeper.safetensors"


class Model:
    """Reads the very table versions that it was trained on, and never others."""

    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.name = name
        self.folder = store.models[name]
        self.description = self.folder.read("model.json")
        self.options = TrainOptions(**self.description["train"])
        self.versions: dict[str, str] = self.description["tables"]

    @classmethod
    def find(cls, store: Store, name: str | None) -> "Model":
        """The finished model of that name, or the one in service."""
        return cls(store, store.require().models.find(name).name)

    @classmethod
    def in_service(cls, store: Store) -> "Model | None":
        name = store.models.current_name()
        return cls(store, name) if name else None

    @cached_property
    def samples(self) -> list[Sample]:
        return [Sample(**row) for row in self.folder.read("samples.parquet").to_pylist()]

    def side(self, side: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == side]

    @cached_property
    def classes(self) -> set[str]:
        return {sample.label for sample in self.side("train") if sample.label}

    @cached_property
    def sources(self) -> dict[str, Source]:
        return sources_of(self.store, self.versions)

    @cached_property
    def kind(self) -> Kind:
        return KINDS[self.options.model](self.sources, self.options)

    @cached_property
    def selection(self) -> pa.Table | None:
        return self.folder.read("features.parquet") if self.folder.has("features.parquet") else None

    @cached_property
    def lengths(self) -> Lengths:
        return Lengths(**self.folder.read("lengths.json"))

    @cached_property
    def fitted(self) -> Fitted:
        sweeper = self.folder.read(SWEEPER) if self.folder.has(SWEEPER) else None
        return Fitted(
            self.selection, self.folder.read("weights.safetensors"), self.lengths, sweeper
        )

    @property
    def is_unlabelled(self) -> bool:
        """Whether it was made from recordings, and not from labels. Then it has no scores."""
        return any(not sample.label for sample in self.samples)

    def lacks(self) -> list[str]:
        """Inputs that extracting more tables would give it."""
        is_imported = self.description["extraction"]["skeletons"]["format"]
        return [] if is_imported else self.kind.lacks(self.options, self.versions)

    def with_actors(self, samples: Sequence[Sample]) -> list[Sample]:
        if self.kind.reads_whole_recordings:
            return list(samples)
        return with_actors(samples, self.sources[PEOPLE_TABLE])

    def answers(
        self, samples: Sequence[Sample], fitted: Fitted | None = None
    ) -> list[Answer | None]:
        return self.kind.answers(self.with_actors(samples), fitted or self.fitted)

    def new_among(self, samples: Sequence[Sample], sides: Collection[str]) -> list[Sample]:
        """Those that share no person and no moment with these sides of the model's own."""
        seen: dict[str, list[Sample]] = {}
        unseen: dict[str, list[Sample]] = {}
        for sample in self.samples:
            side = seen if sample.split in sides else unseen
            side.setdefault(sample.recording, []).append(sample)

        def is_repeated(sample: Sample) -> bool:
            own = seen.get(sample.recording, [])
            # The time between labels was learned too, as background, unless it was held out.
            if own and self.options.background:
                return not any(each.holds(sample) for each in unseen.get(sample.recording, []))
            return any(map(sample.overlaps, own))

        repeated = set(filter(is_repeated, samples))
        # Also under the names that they have today.
        people = {sample.subject for sample in chain(repeated, *seen.values())} - {None}
        return [each for each in samples if each not in repeated and each.subject not in people]

    def settings(self, today: Settings) -> Settings:
        """`today`, with the extraction settings that give this model's tables."""
        trained: dict[str, Any] = dict(self.description["extraction"])
        del trained["inputs"]
        settings = load_settings(today.model_dump(), overrides=trained)
        if not self.versions.items() <= versions(settings).items():
            raise UsageError(
                f"This motionmill computes other features than {self.name} was trained on. "
                f"Train again, or use motionmill {self.description['motionmill']}."
            )
        return settings


def sources_of(store: Store, table_versions: dict[str, str]) -> dict[str, Source]:
    tables = (store.table(name, version) for name, version in table_versions.items())
    return {table.name: Source(table, table.complete()) for table in tables}


def recordings_in(sources: dict[str, Source]) -> set[str]:
    """Those that every source holds."""
    return set.intersection(*(set(source.parts) for source in sources.values()))
