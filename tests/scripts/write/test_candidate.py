import pytest

from stepstack.scripts.check.script_checker import ScriptChecker
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.write.candidate import examine, script_in
from tests.scripts.write.samples import FILES


def test_a_blank_copied_from_the_docs_is_an_error(tree_of):
    sources = Sources(tree_of(FILES))
    script = "python examples/arma.py --dataset Cora --lr {rate} --title 'a {b} c'\n"
    found = examine("Train", script, "bash", None, sources, ScriptChecker(sources))
    assert [each.message.split()[0] for each in found.findings] == ["{rate}"]


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("Sure:\n```\n$ ls \\\n -l\na.txt\n```", ("#!/usr/bin/env bash\nls \\\n -l\n", "bash")),
        ("```python\npython a.py --x 1\n```", ("#!/usr/bin/env bash\npython a.py --x 1\n", "bash")),
        ("```bash\nimport a\n```", ("#!/usr/bin/env python\nimport a\n", "python")),
        ("ls -l", ("#!/usr/bin/env bash\nls -l\n", "bash")),
        ("```bash\npython\nimport a\n```", ("#!/usr/bin/env python\nimport a\n", "python")),
        ("```bash\r\nls\r\npwd\r\n```\r\n", ("#!/usr/bin/env bash\nls\npwd\n", "bash")),
        ("You could list the files.", None),
        ("```bash\nls", None),
        ("```\nCANNOT\n```", None),
    ],
)
def test_the_script_is_taken_from_the_reply(reply, found):
    assert script_in(reply) == found
