"""The error for faults that the user can mend, and the checks that raise it for settings."""

import warnings
from collections.abc import Collection


class TaskoovError(ValueError):
    """A bad file, setting or stored model. The command line prints it without a traceback."""


def print_warnings_plainly() -> None:
    """For a process of our own: leave the file, line and source out of Python's warnings."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        expected = ", ".join(map(repr, choices))
        raise TaskoovError(f"{name} is {value!r}; expected one of {expected}.")


def check_integer(name: str, value: object, low: int, high: int | None = None) -> None:
    whole = isinstance(value, int) and not isinstance(value, bool)
    _check_range(name, value, low, high, "a whole number", whole)


def check_number(name: str, value: object, low: float, high: float | None = None) -> None:
    _check_range(name, value, low, high, "a number", not isinstance(value, bool))


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise TaskoovError(f"{name} is {value!r}; expected true or false.")


def _check_range(
    name: str, value: object, low: float, high: float | None, kind: str, is_kind: bool
) -> None:
    numeric = isinstance(value, int | float) and low <= value <= (value if high is None else high)
    if not (is_kind and numeric):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise TaskoovError(f"{name} is {value!r}; expected {kind} {bounds}.")
