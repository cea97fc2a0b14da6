"""Settings: the defaults, then what the store remembers, then a TOML file, then single values."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import Field, ValidationError, create_model, field_validator

from features.contract import Options, Several
from features.imported.options import SkeletonOptions
from features.pose import PoseOptions
from features.registry import EXTRACTORS, needs_video, with_upstream
from pipeline.errors import UsageError, suggestion
from pipeline.kinds import KINDS
from pipeline.sources.decoding import DecodeOptions
from pipeline.sources.inputs import InputOptions
from recognition.options import TrainOptions


class RunOptions(Options):
    workers: int = Field(0, ge=0, description="Processes that extract; 0 for one a core")
    stall_s: float = Field(
        120, gt=0, description="Fail a recording after this long without progress"
    )
    attempts: int = Field(3, ge=1, description="Runs that try a recording which crashes or hangs")
    batch_size: int = Field(
        0,
        ge=0,
        le=256,
        description="Keyframes that a network takes at once; 0 for 8 on CUDA, else 1",
    )
    checkpoint_s: float = Field(20, ge=0, description="Save a training run's state this often")
    shard_recordings: int = Field(500, ge=1, description="Small files that fill an Airflow task")
    shard_mb: float = Field(4000, gt=0, description="Megabytes of large files that fill one")
    max_failed_share: float = Field(
        0.2, ge=0, le=1, description="A DAG run fails if more of its files do, and at least three"
    )


class RetrainOptions(Options):
    models: Several[str] = Field((), description="The kinds to train; none for `train.model`")
    tolerance: float = Field(
        0.02, ge=0, le=1, description="Balanced accuracy that a promoted model may lose"
    )


class LabelOptions(Options):
    skip_unknown: bool = Field(False, description="Ignore labels of videos that the store lacks")


class _Fixed(Options):
    profile: Literal["light", "full"] = Field("light", description="Which tables a run computes")
    extra_tables: Several[str] = Field((), description="Tables to compute beside the profile's")
    inputs: InputOptions = InputOptions()
    decode: DecodeOptions = DecodeOptions()
    skeletons: SkeletonOptions = SkeletonOptions()

    @field_validator("extra_tables")
    @classmethod
    def _check(cls, tables: tuple[str, ...]) -> tuple[str, ...]:
        if not set(tables) <= set(EXTRACTORS):
            raise ValueError(f"the tables are {', '.join(EXTRACTORS)}")
        return tuple(sorted(set(tables)))

    def tables(self) -> list[str]:
        """What a run computes, unless it names others."""
        usual = [
            table for table, extractor in EXTRACTORS.items() if self.profile in extractor.profiles
        ]
        return with_upstream(filter(self.can_compute, [*usual, *self.extra_tables]))

    def can_compute(self, table: str) -> bool:
        return not (self.skeletons.format and needs_video(table))

    def imports(self, table: str) -> bool:
        """Whether its rows are read from skeleton files, in place of its extractor's."""
        return bool(self.skeletons.format) and table == "pose"

    def require_computable(self, tables: Iterable[str]) -> None:
        if lacking := [table for table in tables if not self.can_compute(table)]:
            raise UsageError(
                f"Imported skeletons cannot give {', '.join(lacking)}: that needs video. "
                f"They give {', '.join(filter(self.can_compute, EXTRACTORS))}."
            )


_PER_TABLE: dict[str, Any] = {
    table: (extractor.options_type, extractor.options_type())
    for table, extractor in EXTRACTORS.items()
}
_Extraction = create_model("_Extraction", __base__=_Fixed, **_PER_TABLE)


class Settings(_Extraction):
    run: RunOptions = RunOptions()
    labels: LabelOptions = LabelOptions()
    train: TrainOptions = TrainOptions()
    retrain: RetrainOptions = RetrainOptions()

    def candidates(self) -> list["Settings"]:
        """For each model of a retraining. No folds: they would train on the gate's subjects."""
        return [
            self.model_copy(
                update={"train": self.train.model_copy(update={"model": kind, "folds": 0})}
            )
            for kind in dict.fromkeys(self.retrain.models or [self.train.model])
        ]

    def of_table(self, table: str) -> Options:
        options: Options = getattr(self, table)
        return options.in_profile(self.profile)

    @property
    def max_gap_s(self) -> float:
        """After which somebody who was lost gets a new track."""
        return cast(PoseOptions, self.of_table("pose")).max_gap_s

    def extraction(self) -> dict[str, Any]:
        """The part that decides what the store holds, which stores and models remember."""
        return dict(self.model_dump(mode="json", include=set(_Extraction.model_fields)))


def load_settings(
    remembered: Mapping[str, Any] | None = None,
    config: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Settings:
    """Keys may be dotted or nested."""
    known = dict(flattened(Settings().model_dump()))
    nested: dict[str, Any] = {}
    for layer in (remembered, _read_config(Path(config)) if config else None, overrides):
        for key, value in flattened(layer or {}):
            if key not in known:
                raise UsageError(f"There is no setting {key!r}.{_nearest_key(key, known)}")
            group, _, name = key.rpartition(".")
            (nested.setdefault(group, {}) if group else nested)[name] = value
    try:
        settings = Settings(**nested)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise UsageError(f"Setting {key} cannot be {first['input']!r}. {first['msg']}.") from None
    for kind in (settings.train.model, *settings.retrain.models):
        if kind not in KINDS:
            raise UsageError(f"There is no kind of model {kind!r}. There are: {', '.join(KINDS)}.")
    return settings


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _nearest_key(key: str, known: Mapping[str, Any]) -> str:
    name = key.rpartition(".")[2]
    same_name = [each for each in known if each.rpartition(".")[2] == name]
    return f" Did you mean {same_name[0]!r}?" if same_name else suggestion(key, known)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {error}.") from error
