"""The kinds of model. Each is one module and one line here."""

from pipeline.kinds.bilstm import BiLSTMKind
from pipeline.kinds.contract import Kind
from pipeline.kinds.scenet import SceNetKind
from pipeline.kinds.trajectories import TrajectoryKind

KINDS: dict[str, type[Kind]] = {
    "bilstm": BiLSTMKind,
    "scenet3d": SceNetKind,
    "trajectories": TrajectoryKind,
}
