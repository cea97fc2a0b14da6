"""The errors that are the user's to fix, and the words for them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from features.weights import WeightsError
from storage.locations import StoreError


class UsageError(Exception):
    """Bad arguments, settings or labels, or a store or weights that cannot be used."""


class WorkerError(Exception):
    """A worker could not start or go on, for a reason that would fail every recording."""


USER_ERRORS = (UsageError, StoreError, WeightsError)


@contextmanager
def as_usage_errors() -> Iterator[None]:
    """Gives callers one type to catch. Also a decorator."""
    try:
        yield
    except (StoreError, WeightsError, WorkerError) as error:
        raise UsageError(str(error)) from error


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean …?' or nothing."""
    matches = get_close_matches(word, list(known), n=1)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def some(names: Sequence[str], count: int = 3) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - count} more" if len(names) > count else ""
    return ", ".join(map(repr, names[:count])) + more


def no_such_table(table: str, known: Iterable[str]) -> UsageError:
    names = sorted(known)
    hint = suggestion(table, names) or f" There are: {', '.join(names)}."
    return UsageError(f"There is no table {table!r}.{hint}")
