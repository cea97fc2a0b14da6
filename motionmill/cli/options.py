"""The arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

# Written out, since importing the kinds would slow `--help`. A test keeps it true.
KINDS = "auto, bilstm, discovery, mafnet, scenet3d, stgcn, trajectories"
_LABELS = "CSV or xlsx with video,label; a folder of class folders; or '{subject}_{label}'."

Videos = Annotated[str, Argument(help="A video file, a folder of them, or a URL.")]
Store = Annotated[
    str | None,
    Option(metavar="DIR_OR_URL", help="Default: $MOTIONMILL_STORE, or ./motionmill-store."),
]
Config = Annotated[str | None, Option(metavar="FILE", help="Settings, as TOML.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting.")]
Json = Annotated[bool, Option("--json", metavar="", help="Print one JSON object.")]
Labels = Annotated[str | None, Option(metavar="FILE", help=_LABELS)]
Workers = Annotated[int | None, Option(help="Default: one for each core.")]
Profile = Annotated[str | None, Option(help="light, or full with Mask R-CNN and MiDaS.")]
DryRun = Annotated[
    bool, Option("--dry-run", metavar="", help="Say what would run and why; write nothing.")
]
Remember = Annotated[
    bool, Option("--remember", metavar="", help="Make these the store's settings.")
]
Yes = Annotated[bool, Option("--yes", metavar="", help="Do not ask.")]
ShowFaces = Annotated[bool, Option("--show-faces", metavar="", help="Do not blur the pictures.")]
Folds = Annotated[int | None, Option(help="Cross-validate, by subject if subjects are known.")]
Seed = Annotated[int | None, Option(help="Of training, folds and the sides of new subjects.")]
Protocol = Annotated[str | None, Option(help="cross-subject, cross-view, loso or repeated.")]
Test = Annotated[str | None, Option(metavar="NAME,...", help="Its test subjects or cameras.")]
LabelsToLearn = Annotated[str, Option(metavar="FILE", help=_LABELS)]
Labelled = Annotated[str | None, Option(help="The extracted folder that the labels mean.")]
Trained = Annotated[str | None, Option(help="As `status` lists it. Default: the current one.")]
