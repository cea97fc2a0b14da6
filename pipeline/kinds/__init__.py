"""The kinds of model: defining one in a module of this package enrols it."""

from features.registry import enrolled
from pipeline.kinds.contract import Kind

KINDS: dict[str, type[Kind]] = enrolled(__name__, Kind, "name")
