"""The commands as functions.

All take `store` (default: $MOTIONMILL_STORE, or ./motionmill-store), `config` (a TOML file) and
`settings` (such as `{"keyframes.count": 4}`). What the caller must fix raises `UsageError`.
"""

from typing import Any

from pipeline.workspace import Overrides


def overridden(
    settings: Overrides | None, shortcuts: Overrides, prefix: str = ""
) -> dict[str, Any]:
    """`settings`, with those of the shortcuts that were given."""
    given = {prefix + key: value for key, value in shortcuts.items() if value is not None}
    return {**(settings or {}), **given}
