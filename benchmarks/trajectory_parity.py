"""`trajectories` beside the rows that Wang and Schmid's program wrote for the same video.

Two rows match if they end in the same frame at the same scale, and their mean places are within
2 pixels of that scale. For contrast, each matched row is also compared with a random row of ours.
"""

import tempfile
from pathlib import Path

import numpy as np
import typer
from common import report

import motionmill

REFERENCE_SETTINGS = Path(__file__).parents[1] / "docs/reference_trajectories.toml"
COLUMNS = {"shape": 10, "hog": 40, "hof": 136, "mbhx": 244, "mbhy": 340}  # where each begins


def median_correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.median([np.corrcoef(a, b)[0, 1] for a, b in zip(first, second, strict=True)]))


def main(video: Path, their_rows: Path, config: Path = REFERENCE_SETTINGS) -> None:
    theirs = np.loadtxt(their_rows)
    with tempfile.TemporaryDirectory() as store:
        shared = {"store": store, "config": config}
        motionmill.extract(video, only="trajectories", progress=False, **shared)
        ours = motionmill.open_store(**shared).read("trajectories")

    frames, xs, ys, scales = theirs[:, [0, 1, 2, 6]].T[..., None]
    # They count from the middle of a scale's first pixel, and we from its corner.
    places = ours[["x_px", "y_px"]].to_numpy().T / ours["scale"].to_numpy() - 0.5
    distances = np.hypot(xs / scales - places[0], ys / scales - places[1])
    alike = (frames == ours["frame"].to_numpy()) & np.isclose(scales, ours["scale"].to_numpy())
    distances[~alike] = np.inf
    matched = distances.min(axis=1) < 2
    partners = distances.argmin(axis=1)[matched]
    strangers = np.random.default_rng(0).integers(len(ours), size=len(partners))

    figures = {"our_rows": len(ours), "their_rows": len(theirs), "matched": len(partners)}
    for name, first in COLUMNS.items():
        values = np.stack(ours[name])
        wanted = theirs[matched, first : first + values.shape[1]]
        figures[name] = median_correlation(wanted, values[partners])
        figures[f"{name}_unmatched"] = median_correlation(wanted, values[strangers])
    report(**figures)


if __name__ == "__main__":
    typer.run(main)
