"""Cross-validates on shuffled labels. Accuracy above chance would mean a leak."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from common import report

import motionmill


def main(labels: Path, store: str, folds: int = 5, seed: int = 0) -> None:
    """STORE gains the useless model as its current one, so give it a copy."""
    rows = pd.read_csv(labels, dtype=str, keep_default_na=False)
    rows["label"] = np.random.default_rng(seed).permutation(rows["label"])
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        rows.to_csv(file.name, index=False)
        result = motionmill.train(file.name, folds=folds, store=store)
    chance = rows["label"].value_counts(normalize=True).max()
    deviation = np.sqrt(chance * (1 - chance) / result.samples)
    report(accuracy=result.accuracy, chance=chance, deviation_of_chance=deviation)


if __name__ == "__main__":
    typer.run(main)
