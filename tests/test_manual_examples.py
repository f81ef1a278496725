import re

import pytest

from blockid.paths import project_root


@pytest.mark.parametrize("page", ["records", "extending"])
def test_the_python_examples_run_and_print_their_scores(page, capsys):
    text = (project_root() / "book" / "manual" / f"{page}.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {"__name__": "__main__"})
        assert re.search(r"\d\.\d", capsys.readouterr().out)
