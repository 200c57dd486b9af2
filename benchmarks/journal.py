"""Finished trials, each saved as it ends so that a run can resume."""

import hashlib
import json
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import torch

import skprior

# For each model, its value of each measure.
Figures = dict[str, dict[str, float]]

_PACKAGES = ["torch", "scikit-learn", "skorch", "gpytorch", "ngboost", "catboost", "mapie"]
_PACKAGES += ["transformers"]


class Trial(NamedTuple):
    """A measuring function, by name, and its arguments."""

    kind: str
    arguments: tuple[str | int, ...]

    def __str__(self) -> str:
        return "-".join(map(str, [self.kind, *self.arguments]))


def describe_machine() -> str:
    """What the times depend on."""
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    threads = f"{torch.get_num_threads()} threads of {os.cpu_count()} {platform.machine()} cores"
    return f"{threads}; {packages}"


class Journal:
    """A folder with a file for each trial. Other code, data or machines get another folder."""

    def __init__(self, root: Path, data: Path) -> None:
        sources = [*Path(skprior.__file__).parent.rglob("*.py"), *_measuring_code()]
        digest = hashlib.sha256(f"{describe_machine()} {data.resolve()}".encode())
        for path in sorted(sources):
            digest.update(path.read_bytes())
        self.folder = root / digest.hexdigest()[:12]
        self.folder.mkdir(parents=True, exist_ok=True)

    def __contains__(self, trial: Trial) -> bool:
        return self._path(trial).exists()

    def __getitem__(self, trial: Trial) -> Figures:
        return json.loads(self._path(trial).read_text("utf-8"))

    def __setitem__(self, trial: Trial, figures: Figures) -> None:
        # Renamed into place, so that an interruption cannot leave half a file.
        draft = self._path(trial).with_suffix(".part")
        draft.write_text(json.dumps(figures, default=float), "utf-8")
        draft.replace(self._path(trial))

    def _path(self, trial: Trial) -> Path:
        return self.folder / f"{trial}.json"


def _measuring_code() -> list[Path]:
    names = ["tables", "peers", "quality", "methods", "decisions", "speed", "same_work", "timing"]
    names += ["pairs", "relevance", "relevance_peers", "speech", "speech_peers"]
    names += ["shapes", "sizes", "growth"]
    return [Path(__file__).with_name(f"{name}.py") for name in names]
