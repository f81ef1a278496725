import pytest

from blockid.book.chapters import find_chapters
from blockid.book.folding import fold_plumbing, is_plumbing


@pytest.mark.parametrize(
    ("source", "folded"),
    [
        ("import torch\nfrom torch import nn", True),
        ("import torch\nchapter = notebook.start(globals())\ng = torch.Generator()", True),
        ("t = chapter.load('x')\nchapter.glue(a=[t.mean(r) for r in rows])", True),
        ("chapter.table('x')", True),
        ("import torch\nz = torch.randn(3)", False),
        ("verify('fold', seed=chapter.seed)", False),
        ("def loss(z):\n    return z\nchapter.glue(a=loss(1))", False),
        ("for step in steps:\n    train()\nchapter.figure(f)", False),
        ("assert ours == theirs\nchapter.provenance()", False),
        ("chapter.glue(a=F.cross_entropy(s, t))", False),
        ("%timeit chapter.table('x')", False),
    ],
)
def test_plumbing_is_told_from_method(source, folded):
    assert is_plumbing(source) == folded


def test_tags_and_solutions_overrule_the_rule(project):
    cells = [
        "chapter.table('folded')",
        "# %% tags=[\"show-input\"]\nchapter.table('open')",
        "# %% [markdown]\n# ```{solution-start} a\n# ```",
        "# %%\nchapter.table('solution')",
        "# %% [markdown]\n# ```{solution-end}\n# ```",
        "# %%\nchapter.table('folded')",
    ]
    project.chapter("demo", "\n\n".join(cells))
    notebook = find_chapters(project.root)[0].notebook()
    fold_plumbing(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    folded = ["hide-input" in cell.metadata.get("tags", ()) for cell in code]
    assert folded == [True, True, False, False, True]


def test_a_folded_result_is_named(project):
    project.chapter("demo", 'x = 1\n\n# %% about="Table 4" tags=["hide-output"]\nchapter.table(x)')
    notebook = find_chapters(project.root)[0].notebook()
    fold_plumbing(notebook)
    unnamed, named = (cell.metadata for cell in notebook.cells[-2:])
    assert named["mystnb"]["code_prompt_show"] == "Show Table 4 ({type})"
    assert "mystnb" not in unnamed
