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
    """
    names = list(choices)
    nearest = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UserError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")
