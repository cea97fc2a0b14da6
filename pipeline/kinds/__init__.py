"""The kinds of model. Each is one module and one line here."""

from pipeline.kinds.auto import AutoKind
from pipeline.kinds.bilstm import BiLSTMKind
from pipeline.kinds.contract import Kind
from pipeline.kinds.discovery import DiscoveryKind
from pipeline.kinds.mafnet import MAFNetKind
from pipeline.kinds.scenet import SceNetKind
from pipeline.kinds.stgcn import STGCNKind
from pipeline.kinds.trajectories import TrajectoryKind

KINDS: dict[str, type[Kind]] = {
    "auto": AutoKind,
    "bilstm": BiLSTMKind,
    "stgcn": STGCNKind,
    "mafnet": MAFNetKind,
    "scenet3d": SceNetKind,
    "trajectories": TrajectoryKind,
    "discovery": DiscoveryKind,
}
