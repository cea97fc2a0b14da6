"""Every model on three data sets beside the published figures, and MAF-Net's ablations.

The stores under WORK keep each fold's and seed's answers, so a second run goes on from there.
"""

from pathlib import Path

import typer

import motionmill

ON_SKELETONS = ("auto", "bilstm", "stgcn", "scenet3d")
PUBLISHED = {
    ("UTD-MHAD", "bilstm"): "91.5% with RGB",
    ("UTD-MHAD", "stgcn"): "92.0% with RGB",
    ("N-UCLA", "scenet3d"): "95.8% from video",
}
PROTOCOLS = {
    "BIISC": {"folds": 5},
    "UTD-MHAD": {"protocol": "cross-subject"},
    "N-UCLA": {"protocol": "cross-view", "test": "3"},
}
COLUMNS = ("Data", "Model", "Accuracy", "± 95%", "Macro F1", "AUC", "p", "Published")


def show(data: str, comparison: motionmill.Comparison) -> None:
    for row in comparison.rows:
        shares = (row.accuracy, row.margin_95, row.macro_f1)
        cells = [data, row.name, *("" if each is None else f"{each:.1%}" for each in shares)]
        cells += [f"{row.macro_auc:.3f}", "" if row.p is None else f"{row.p:.3f}"]
        print("|", " | ".join([*cells, PUBLISHED.get((data, row.name), "")]), "|", flush=True)


def main(
    work: Path,
    biisc: Path | None = None,
    utd: Path | None = None,
    nucla: Path | None = None,
    models: str = "auto,bilstm,stgcn,scenet3d,mafnet,trajectories",
    ablations: bool = True,
    ablation_seeds: int = 3,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    kinds = models.split(",")
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for data, folder in {"UTD-MHAD": utd, "N-UCLA": nucla}.items():
        if folder:
            store, labels = work / data, work / f"{data}.csv"
            motionmill.import_skeletons(folder, fps=30, write_labels=labels, store=store)
            able = [kind for kind in kinds if kind in ON_SKELETONS]
            show(data, motionmill.compare(labels, models=able, store=store, **PROTOCOLS[data]))
    if biisc:
        store, labels = work / "BIISC", biisc / "labels.csv"
        motionmill.extract(biisc / "videos", store=store)
        show("BIISC", motionmill.compare(labels, models=kinds, store=store, **PROTOCOLS["BIISC"]))
        if ablations:
            ablated = motionmill.compare(
                labels,
                models="mafnet",
                ablations=True,
                protocol="cross-subject",
                seeds=ablation_seeds,
                store=store,
                settings={"train.fusion": "lstm"},
            )
            show("BIISC, cross-subject", ablated)


if __name__ == "__main__":
    typer.run(main)
