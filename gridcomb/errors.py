"""The errors that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

LISTED = 20


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause, and stands alone."""


class NotApplicable(InputError):
    """A method that has no meaning, or no bounded cost, for this input."""


class RunError(RuntimeError):
    """A run stopped for a cause outside its input. What it finished is stored."""

    @staticmethod
    def resumable(cause: str) -> RunError:
        return RunError(f"{cause}. Finished work is kept; run again to resume.")


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not in a table: with a near one if there is one, else a list."""
    names = [str(one) for one in valid]
    folded = {one.lower(): one for one in names}
    if nearest := get_close_matches(str(name).lower(), folded, n=1):
        hint = f"the nearest valid one is {folded[nearest[0]]!r}"
    elif len(names) > LISTED:
        hint = f"the valid ones are {', '.join(names[:LISTED])} and {len(names) - LISTED:,} more"
    else:
        hint = f"the valid ones are {', '.join(names)}" if names else "none is available here"
    return InputError(f"unknown {kind} {name!r}; {hint}")


@contextmanager
def about(place: str) -> Iterator[None]:
    """Start the message of any bad input found inside with `place`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
