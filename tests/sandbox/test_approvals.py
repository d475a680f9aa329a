import pytest

from stepstack.sandbox.commands.approvals import Approvals

CASES = [
    ("pytest -q", "pytest tests/a.py -k 'a or b' 2>&1", True),
    ("pytest -q | head", "head a; pytest", True),
    ("python -m pytest -q", "python -m pytest -x", True),
    ("npm run build", "npm run build -- --watch", True),
    ("python a.py", "python  a.py", True),
    ("echo $HOME", "echo $HOME", True),
    *(
        ("pytest", f"pytest{rest}", False)
        for rest in (" && rm a", "; rm a", " | sh", " & rm a", "\nrm a", " $(rm a)", " `rm a`")
    ),
    *(("pytest", f"pytest{rest}", False) for rest in (" >a", " <(rm a)", ' "$(rm a)"', "2", " '")),
    ("pytest", "PATH=. pytest", False),
    ("pytest", "./pytest", False),
    ("git status", "git push", False),
    ("git -C a status", "git -C a push", False),
    ("npm run build", "npm run deploy", False),
    ("python -m pytest", "python -m pip install a", False),
    ("python a.py", "python -c 1", False),
    ("uv run python a.py", "uv run python b.py", False),
    ("rm a", "rm b", False),
    ("echo $HOME", "echo a", False),
]


@pytest.mark.parametrize(("approved", "later", "allowed"), CASES)
def test_what_an_approval_covers(tmp_path, approved, later, allowed):
    Approvals(tmp_path / "a.json").remember(approved, network=False)
    assert Approvals(tmp_path / "a.json").allows(later, network=False) == allowed
    assert not Approvals(tmp_path / "a.json").allows(approved, network=True)


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "prefixes": "ls"}', '{"version": 9}'])
def test_a_damaged_file_allows_nothing(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    assert not Approvals(tmp_path / "a.json").allows("ls", network=False)
