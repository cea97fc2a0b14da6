"""SCENET-3D with each of its inputs left out, cross-validated by subject."""

import typer
from common import report

import motionmill


def main(videos: str, labels: str, store: str) -> None:
    ablations = [{"train.without": name} for name in ("", "keypoints", "objects", "textures")]
    for settings in [*ablations, {"scene.preprocess": False}]:
        shared = {"store": store, "settings": settings, "progress": False}
        motionmill.extract(videos, only="scene", **shared)
        scores = motionmill.train(labels, model="scenet3d", folds=5, **shared)
        folds = [round(each, 3) for each in scores.fold_accuracies]
        report(**settings, accuracy=scores.accuracy, macro_f1=scores.macro_f1, folds=folds)


if __name__ == "__main__":
    typer.run(main)
