"""One input of an audit: named columns that remember where each value came from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockid.errors import UserError

__all__ = ["MOST_COLUMNS", "MOST_ROWS", "MOST_VALUES", "Array", "Sheet", "check_shape", "quoted"]

Array = NDArray[Any]

MOST_ROWS = 2_000_000
MOST_COLUMNS = 32_768
MOST_VALUES = 1_100_000_000


def quoted(text: object) -> str:
    """Show a user's text in a message: short, on one line, and without control characters."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def check_shape(source: str, rows: int, columns: int, most_values: int = MOST_VALUES) -> None:
    """Refuse an input above the size limit. Readers call this before they load the values."""
    for size, limit, unit, fix in (
        (rows, MOST_ROWS, "rows", "Audit a random sample of the rows"),
        (columns, MOST_COLUMNS, "columns", "Give one row a sample, and pool wider features"),
        (rows * columns, most_values, "values", "Audit a random sample of the rows"),
    ):
        if size > limit:
            raise UserError(f"{source} has {size:,} {unit}; the limit is {limit:,}. {fix}.")


@dataclass
class Sheet:
    """A table whose columns hold either numbers or text.

    Attributes:
        source: The file, or the argument's name, for messages.
        names: Column names. A saved index has the empty name.
        columns: One array each; of dtype ``object`` if it holds text.
        lines: For a text file or workbook, the line on which each row starts.
        matrix: The columns side by side, if they came as one array, which is then never copied.
        labels: Names of the columns that their source marks as categorical.
        index: Names of the columns that were a DataFrame's index.
        extras: Names of the single columns that lie beside a matrix or a column of vectors.
        notes: What the reader skipped or assumed.
    """

    source: str
    names: list[str]
    columns: list[Array]
    lines: Array | None = None
    matrix: Array | None = None
    labels: set[str] = field(default_factory=set)
    index: set[str] = field(default_factory=set)
    extras: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def place(self, row: int, column: int) -> str:
        """Name a cell, given its position from zero."""
        where = f"row {row} (counting from 0)"
        if self.lines is not None:
            where = f"row {row + 1} (line {self.lines[row]})"
        return f"{self.source}, {where}, {self.column_name(column)}"

    def column_name(self, column: int) -> str:
        """Name a column, given its position from zero."""
        name = self.names[column]
        return f"column {quoted(name)}" if name else "the unnamed column"

    def note(self, message: str, columns: list[int]) -> None:
        """Record what was done with some columns, if there are any."""
        listing = ", ".join(self.column_name(j) for j in columns[:8])
        more = f" and {len(columns) - 8:,} more" if len(columns) > 8 else ""
        self.notes += [f"{self.source}: {message}: {listing}{more}."] if columns else []

    def take(self, rows: Array, columns: list[int]) -> NDArray[np.float64]:
        """Gather some rows of some numeric columns."""
        if self.matrix is None:
            return np.array([self.columns[j][rows] for j in columns], dtype=np.float64).T
        block = self.matrix[rows]
        return (block if len(columns) == block.shape[1] else block[:, columns]).astype(np.float64)
