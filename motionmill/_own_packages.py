"""Our inner packages have everyday names, which a script called `pipeline.py` would shadow."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path


def claim_own_packages() -> None:
    for name in ("storage", "features", "recognition", "pipeline"):
        spec = PathFinder.find_spec(name, [str(Path(__file__).parents[1])])
        assert spec is not None
        loaded = sys.modules.setdefault(name, module_from_spec(spec))  # they hold no code to run
        if not (theirs := getattr(loaded, "__file__", None)) or not Path(theirs).samefile(
            spec.origin or ""
        ):
            raise ImportError(f"motionmill needs the module name {name!r}. Rename {loaded}.")
