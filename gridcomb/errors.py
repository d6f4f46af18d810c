"""The errors that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause, and stands alone."""


class NotApplicable(InputError):
    """A method that has no meaning, or no bounded cost, for this input."""


class RunError(RuntimeError):
    """A run stopped for a cause outside its input. What it finished is stored."""

    @staticmethod
    def resumable(cause: str) -> "RunError":
        return RunError(f"{cause}. Finished work is kept; run again to resume.")


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not in a table, pointing to the nearest one that is."""
    nearest = get_close_matches(str(name).lower(), list(valid), n=1, cutoff=0)
    hint = f"the nearest valid one is {nearest[0]!r}" if nearest else "none is available here"
    return InputError(f"unknown {kind} {name!r}; {hint}")
