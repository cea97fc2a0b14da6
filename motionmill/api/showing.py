"""The report and the overlay."""

from motionmill.bars import progress_bars
from pipeline.errors import UsageError, as_usage_errors
from pipeline.extraction.planner import make_plan
from pipeline.extraction.running import run_plan
from pipeline.learning import prediction
from pipeline.learning.model import Model, sources_of
from pipeline.output.export import check_destination
from pipeline.workspace import Location, Overrides, Workspace


@as_usage_errors()
def report(
    out: Location | None = None,
    *,
    model: str | None = None,
    show_faces: bool = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> str:
    """Write the HTML report, by default as the store's `report.html`. Returns where it is."""
    from motionmill.page import write_report

    path = check_destination(out, [".html"]) if out else None
    return write_report(Workspace(store, config, settings), model, path, show_faces=show_faces)


@as_usage_errors()
def overlay(
    video: Location,
    out: Location,
    *,
    model: str | None = None,
    show_faces: bool = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> str:
    """Write a recording as .mp4, with skeletons, tracks and the labels of the model in service."""
    from motionmill.page.overlay import write_overlay

    path, workspace = check_destination(out, [".mp4"]), Workspace(store, config, settings)
    if path.exists():
        raise UsageError(f"{out} exists, and might be footage. Name a new file.")
    made = Model.find(workspace.store, model) if model else Model.in_service(workspace.store)
    used = made.settings(workspace.settings) if made else workspace.settings
    plan = make_plan(workspace.store, video, used, only=made.versions if made else ["pose"])
    if used.skeletons.format or len(plan.work) + len(plan.settled) != 1:
        raise UsageError("An overlay is of one video, in a store of videos.")
    with progress_bars(progress) as bars:
        outcome = run_plan(plan, bars, remember=False if made else None)
        [entry] = plan.settled + outcome.computed + outcome.others
        if entry.status != "done":
            raise UsageError(f"{entry.path}: {entry.reason}")
        rows = prediction.predict(made, [entry], used.inputs, bars).to_pylist() if made else []
        pose = sources_of(workspace.store, plan.versions)["pose"]
        write_overlay(entry, pose, used.decode, rows, path, bars, show_faces=show_faces)
    return str(path)
