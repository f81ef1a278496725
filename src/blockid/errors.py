"""The error for a mistake that the user can correct, and the warning about their machine."""

import difflib
from collections.abc import Iterable

__all__ = ["MachineWarning", "UserError", "unknown"]


class UserError(ValueError):
    """Bad input. The message names the cause and the fix; commands exit with status 2."""


class MachineWarning(RuntimeWarning, UserWarning):
    """A notice about this machine or the files on it, past which the work and a build go on."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> UserError:
    """Describe a name that is not among the choices, and suggest the nearest one.

    >>> print(unknown("profile", "lapto", ["smoke", "laptop"]))
    Unknown profile 'lapto'. Did you mean 'laptop'? Choose from: smoke, laptop.
    >>> print(unknown("table", "six", ["first/six", "second/six"]))
    Unknown table 'six'. Did you mean 'first/six' or 'second/six'? Choose from: first/six, ...
    """
    names = list(choices)
    nearest = [full for full in names if full.endswith(f"/{name}")]
    nearest = nearest or difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
    return UserError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")
