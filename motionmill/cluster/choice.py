"""Which recordings and tables a backfill covers."""

from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from math import inf
from typing import Any, Self

from pipeline.errors import UsageError, suggestion
from pipeline.extraction.planner import Work
from pipeline.labels import plain


@dataclass(frozen=True)
class Choice:
    """The default is everything."""

    pattern: str = "*"
    from_s: float = -inf
    before_s: float = inf
    tables: tuple[str, ...] = ()
    only_failed: bool = False
    dry_run: bool = False

    @classmethod
    def from_form(cls, form: dict[str, Any], interval: tuple[datetime, datetime] | None) -> Self:
        """`interval` narrows the form's dates. Airflow lets misspelt keys through, so we do not."""
        known = ["pattern", "modified_from", "modified_before", "tables", "only_failed", "dry_run"]
        for key in sorted(form.keys() - known):
            raise UsageError(f"A backfill has no parameter {key!r}.{suggestion(key, known)}")
        from_s, before_s = (
            _seconds(form.get("modified_from"), -inf),
            _seconds(form.get("modified_before"), inf),
        )
        if from_s >= before_s:
            raise UsageError("modified_from must be earlier than modified_before.")
        if interval:
            from_s = max(from_s, interval[0].timestamp())
            before_s = min(before_s, interval[1].timestamp())
        pattern = plain(form.get("pattern") or "").strip().removeprefix("./") or "*"
        flags = bool(form.get("only_failed")), bool(form.get("dry_run"))
        return cls(pattern, from_s, before_s, tuple(form.get("tables") or ()), *flags)

    def covers(self, work: Work) -> bool:
        entry = work.entry
        return (
            self.from_s <= entry.modified_s < self.before_s
            and self.matches(entry.path)
            and (entry.has_failed or not self.only_failed)
        )

    def matches(self, path: str) -> bool:
        """A folder's or a file's own name matches too, whatever signs it has."""
        path = plain(path)
        is_named = f"{path}/".startswith(f"{self.pattern.rstrip('/')}/")
        return is_named or fnmatchcase(path, self.pattern)


def _seconds(text: str | None, default: float) -> float:
    if not text:
        return default
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a date such as 2027-01-31.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
