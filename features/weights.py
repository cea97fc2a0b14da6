"""Pretrained weights: fetched once from their makers, checked, and cached."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path


class WeightsError(Exception):
    """Weights are missing or are not the expected bytes."""


def weights_folder() -> Path:
    return Path(os.environ.get("MOTIONMILL_WEIGHTS") or user_cache_path("motionmill") / "weights")


@dataclass(frozen=True)
class Weights:
    """A file inside a wheel that its makers publish."""

    requirement: str
    member: str
    sha256: str

    @property
    def name(self) -> str:
        return Path(self.member).name

    def is_in(self, folder: Path) -> bool:
        return self.matches(folder / self.name)

    def matches(self, file: Path) -> bool:
        return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == self.sha256

    def path(self) -> Path:
        """The checked, cached file. Never downloads."""
        if not self.is_in(weights_folder()):
            raise WeightsError(
                f"{self.name} is missing from {weights_folder()} or damaged. "
                "Run `motionmill weights`."
            )
        return weights_folder() / self.name

    def fetch(self, scratch: Path) -> Path:
        """Through the user's package index. `scratch` serves all files of one requirement."""
        if not any(scratch.glob("*.whl")):
            # Nothing in the wheel is installed or run, so one platform's serves all.
            self._download(
                *("-m", "pip", "download", "--quiet", "--no-deps", "--no-input"),
                *("--only-binary=:all:", "--platform=manylinux_2_28_x86_64"),
                *("--python-version=3.11", "--disable-pip-version-check"),
                *(f"--dest={scratch}", self.requirement),
            )
        with zipfile.ZipFile(next(scratch.glob("*.whl"))) as archive:
            return Path(archive.extract(self.member, scratch))

    def _download(self, *arguments: str) -> None:
        result = subprocess.run(
            [sys.executable, "-P", *arguments],
            capture_output=True,
            text=True,
            env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"},
        )
        if result.returncode:
            cause = result.stderr.strip().rpartition("\n")[2]
            raise WeightsError(
                f"Cannot download {self.requirement}, which holds pretrained weights. Run "
                "`motionmill weights --to DIR` with the same settings on a machine that can, copy "
                f"DIR here and set MOTIONMILL_WEIGHTS to it. The cause: {cause}"
            )


class HubWeights(Weights):
    """A file in its makers' repository on the Hugging Face hub, which `requirement` names."""

    @property
    def name(self) -> str:
        return Path(self.requirement).name + Path(self.member).suffix

    def fetch(self, scratch: Path) -> Path:
        # In a process of its own, since the client reads its telemetry switch once, on import.
        script = "import sys, huggingface_hub as hub; "
        script += "hub.hf_hub_download(*sys.argv[1:3], local_dir=sys.argv[3])"
        self._download("-c", script, self.requirement, self.member, str(scratch))
        return scratch / self.member


def stage(wanted: Iterable[Weights], folder: Path) -> None:
    """Put into `folder` whichever of the files it lacks."""
    missing = [weights for weights in wanted if not weights.is_in(folder)]
    if not missing:
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for requirement in {weights.requirement for weights in missing}:
            with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
                for weights in missing:
                    if weights.requirement == requirement:
                        _keep(weights.fetch(Path(scratch)), weights, folder)
    except OSError as error:
        raise WeightsError(f"Cannot write weights to {folder}: {error.strerror}") from error


def _keep(file: Path, weights: Weights, folder: Path) -> None:
    if not weights.matches(file):
        raise WeightsError(
            f"{weights.member} in {weights.requirement} does not have the expected SHA-256."
        )
    file.replace(folder / weights.name)
