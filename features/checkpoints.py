"""Checkpoints of the large networks: their makers', or a user's own."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import ClassVar, Literal
from urllib.request import urlopen

from pydantic import Field, field_validator

from features.contract import Options
from features.networks.device import device, fastest_precision
from features.weights import Fetchable, WeightsError, content_digest, download_from_hub

_SILENCE_S = 8  # after which a host counts as unreachable


@dataclass(frozen=True)
class Published(Fetchable):
    """A file on its makers' server. They publish the start of its digest, as `algorithm:digits`."""

    url: str
    identity: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def origin(self) -> str:
        return self.url

    def matches(self, file: Path) -> bool:
        algorithm, _, digits = self.identity.partition(":")
        return file.is_file() and content_digest(file, algorithm).startswith(digits)

    def fetch(self, scratch: Path) -> Path:
        try:
            with (
                urlopen(self.url, timeout=_SILENCE_S) as reply,
                (scratch / self.name).open("wb") as file,
            ):
                shutil.copyfileobj(reply, file)
        except (OSError, HTTPException) as error:
            raise WeightsError(str(error)) from error
        return scratch / self.name


@dataclass(frozen=True)
class HubFolder(Fetchable):
    """A model on the Hugging Face hub. No digest is known; footers record it."""

    identity: str
    FILES: ClassVar[tuple[str, ...]] = (
        "config.json",
        "preprocessor_config.json",
        "model.safetensors",
    )

    @property
    def name(self) -> str:
        return self.identity.partition("/")[2]

    @property
    def origin(self) -> str:
        return f"https://huggingface.co/{self.identity} ({', '.join(self.FILES)})"

    def matches(self, file: Path) -> bool:
        return all((file / each).is_file() for each in self.FILES)

    def fetch(self, scratch: Path) -> Path:
        for file in self.FILES:
            download_from_hub(self.identity, file, scratch / self.name)
        return scratch / self.name


@dataclass(frozen=True)
class OwnCheckpoint(Fetchable):
    """A file or folder that the user names, and the files that must lie beside it."""

    location: str
    beside: tuple[str, ...] = ()
    name = "own"  # its place has no say in a table's version

    @property
    def identity(self) -> str:
        return "+".join(map(content_digest, self._files()))

    def is_in(self, folder: Path) -> bool:
        return bool(self._files())

    def path(self) -> Path:
        return self._files()[0]

    def _files(self) -> list[Path]:
        files = [own := Path(self.location), *map(own.with_name, self.beside)]
        for file in files:
            if not file.exists():
                raise WeightsError(f"The settings need the weights {file}, which are not there.")
        return files


Checkpoint = Published | HubFolder | OwnCheckpoint


class NetworkOptions(Options):
    weights: str = Field("", description="A checkpoint of your own, in place of the published one")
    precision: Literal["auto", "f32", "bf16"] = Field(
        "auto", description="`auto` is the quickest that the hardware has"
    )

    @field_validator("weights")
    @classmethod
    def _absolute(cls, path: str) -> str:
        return path and str(Path(path).expanduser().absolute())

    @property
    def checkpoint(self) -> Fetchable:
        raise NotImplementedError

    @property
    def device(self) -> str:
        return device()

    @property
    def chosen_precision(self) -> str:
        return fastest_precision(self.device) if self.precision == "auto" else self.precision

    def provenance(self) -> dict[str, str]:
        return {
            "device": self.device,
            "precision": self.chosen_precision,
            "weights_sha256": content_digest(self.checkpoint.path()),
        }

    def recipe(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude={"weights"})


@contextmanager
def reading(checkpoint: Path) -> Iterator[None]:
    """Libraries raise all sorts at a file that is cut short or of another kind."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        raise WeightsError(f"{checkpoint} is not a checkpoint of this network ({cause}).") from None
