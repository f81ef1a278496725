"""Which code cells start folded. The book and the exported notebooks follow this one rule."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from nbformat import NotebookNode

__all__ = ["fold_plumbing", "is_plumbing", "with_solutions_marked"]

_GATE = re.compile(r"^(?:`{3,}|:{3,})\{solution-(start|end)\}", re.MULTILINE)
_DECIDED = {"show-input", "hide-input", "hide-cell", "remove-input", "remove-cell"}
_PROMPTS = {"parameters": "the parameters", "injected-parameters": "the changed parameters"}
_METHOD_STATEMENTS = (ast.FunctionDef, ast.ClassDef, ast.For, ast.While, ast.Assert)
_METHOD_LIBRARIES = {"torch", "nn", "F", "np", "blockid"}


def is_plumbing(source: str) -> bool:
    """Whether a cell only imports, starts the chapter, or calls ``chapter`` and shows no method.

    A cell shows a method if it defines, loops, asserts, or computes with PyTorch or NumPy.

    >>> is_plumbing("chapter.figure(draw.steps(mixture))")
    True
    >>> is_plumbing("chapter.glue(loss=torch.logsumexp(scores, 1).mean())")
    False
    """
    try:
        tree = ast.parse(source)
    except SyntaxError:  # IPython's own syntax, such as %timeit
        return False
    nodes = list(ast.walk(tree))
    calls = {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    if any(isinstance(node, _METHOD_STATEMENTS) for node in nodes):
        return False
    return (
        all(isinstance(node, (ast.Import, ast.ImportFrom)) for node in tree.body)
        or "notebook.start" in calls
        or (any(call.startswith("chapter.") for call in calls) and not names & _METHOD_LIBRARIES)
    )


def with_solutions_marked(cells: Iterable[NotebookNode]) -> Iterator[tuple[NotebookNode, bool]]:
    """Each cell, and whether it begins between ``solution-start`` and ``solution-end``."""
    inside = False
    for cell in cells:
        yield cell, inside
        if cell.cell_type == "markdown" and (gates := _GATE.findall(cell.source)):
            inside = gates[-1] == "start"


def fold_plumbing(notebook: NotebookNode) -> None:
    """Tag the parameters and the plumbing ``hide-input``, unless a tag already decides.

    A solution's code is left alone, since the whole solution is folded. A cell's ``about``
    names what its folds hold.
    """
    for cell, in_solution in with_solutions_marked(notebook.cells):
        tags = cell.metadata.get("tags", [])
        if cell.cell_type != "code" or in_solution:
            continue
        prompt = next((_PROMPTS[tag] for tag in tags if tag in _PROMPTS), None)
        about = cell.metadata.get("about")
        if name := prompt or (about and f"{about} ({{type}})"):
            cell.metadata.setdefault("mystnb", {}).update(
                code_prompt_show=f"Show {name}", code_prompt_hide=f"Hide {name}"
            )
        if _DECIDED.isdisjoint(tags) and (prompt or is_plumbing(cell.source)):
            cell.metadata["tags"] = [*tags, "hide-input"]
