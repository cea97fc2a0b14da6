"""Pretrained weights: fetched once from their makers, checked, and cached."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path


class WeightsError(Exception):
    """Weights are missing or are not the expected bytes."""


def weights_folder() -> Path:
    return Path(os.environ.get("MOTIONMILL_WEIGHTS") or user_cache_path("motionmill") / "weights")


class Fetchable:
    name: Any  # in the weights folder
    origin: Any  # where a person can get it
    identity: Any  # goes into the version of a table

    def matches(self, file: Path) -> bool:
        raise NotImplementedError

    def fetch(self, scratch: Path) -> Path:
        """`scratch` serves all that is fetched together."""
        raise NotImplementedError

    def is_in(self, folder: Path) -> bool:
        return self.matches(folder / self.name)

    def path(self) -> Path:
        """The checked, cached file. Never downloads."""
        if not self.is_in(weights_folder()):
            raise WeightsError(
                f"{self.name} is missing from {weights_folder()} or damaged. "
                "Run `motionmill weights`."
            )
        return Path(weights_folder() / self.name)


@dataclass(frozen=True)
class Weights(Fetchable):
    """A file inside a wheel that its makers publish."""

    requirement: str
    member: str
    sha256: str

    @property
    def name(self) -> str:
        return Path(self.member).name

    @property
    def origin(self) -> str:
        return f"{self.member} in the wheel {self.requirement}"

    @property
    def identity(self) -> str:
        return self.sha256

    def matches(self, file: Path) -> bool:
        return file.is_file() and content_digest(file) == self.sha256

    def fetch(self, scratch: Path) -> Path:
        """Through the user's package index."""
        if not (place := scratch / self.requirement).exists():
            # Nothing in the wheel is installed or run, so one platform's serves all.
            _download(
                *("-m", "pip", "download", "--quiet", "--no-deps", "--no-input"),
                *("--only-binary=:all:", "--platform=manylinux_2_28_x86_64"),
                *("--python-version=3.11", "--disable-pip-version-check"),
                *(f"--dest={place}", self.requirement),
            )
        with zipfile.ZipFile(next(place.glob("*.whl"))) as archive:
            return Path(archive.extract(self.member, place))


class HubWeights(Weights):
    """A file in its makers' repository on the Hugging Face hub, which `requirement` names."""

    @property
    def name(self) -> str:
        return Path(self.requirement).name + Path(self.member).suffix

    @property
    def origin(self) -> str:
        return f"https://huggingface.co/{self.requirement} ({self.member})"

    def fetch(self, scratch: Path) -> Path:
        return download_from_hub(self.requirement, self.member, scratch / self.requirement)


def download_from_hub(repository: str, file: str, folder: Path) -> Path:
    # In a process of its own, since the client reads its telemetry switch once, on import.
    script = "import sys, huggingface_hub as hub; "
    script += "hub.hf_hub_download(*sys.argv[1:3], local_dir=sys.argv[3])"
    _download("-c", script, repository, file, str(folder))
    return folder / file


def stage(wanted: Iterable[Fetchable], folder: Path) -> None:
    """Put into `folder` whichever of the files it lacks."""
    missing = list(dict.fromkeys(each for each in wanted if not each.is_in(folder)))
    if not missing:
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            while missing:
                if not missing[0].matches(file := missing[0].fetch(Path(scratch))):
                    raise WeightsError("it does not have the expected digest")
                if not missing[0].is_in(folder):  # another worker may have been quicker
                    file.replace(folder / missing[0].name)
                del missing[0]
    except OSError as error:
        raise WeightsError(f"Cannot write weights to {folder}: {error.strerror}") from error
    except WeightsError as error:
        by_hand = "; ".join(f"{each.origin} as {folder / each.name}" for each in missing)
        raise WeightsError(
            f"Cannot download {missing[0].name} ({error}). Save {by_hand}. Or run `motionmill "
            "weights --to DIR` with the same settings on a machine that can, copy DIR here and "
            "set MOTIONMILL_WEIGHTS to it."
        ) from error


def _download(*arguments: str) -> None:
    result = subprocess.run(
        [sys.executable, "-P", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"},
    )
    if result.returncode:
        raise WeightsError(result.stderr.strip().rpartition("\n")[2])


def content_digest(path: Path, algorithm: str = "sha256") -> str:
    """Of a file, or of the files in a folder."""
    if path.is_dir():
        files = sorted(each for each in path.glob("[!.]*") if each.is_file())
        return hashlib.sha256("".join(map(content_digest, files)).encode()).hexdigest()
    return _file_digest(path, algorithm, path.stat().st_size, path.stat().st_mtime_ns)


@cache
def _file_digest(path: Path, algorithm: str, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
