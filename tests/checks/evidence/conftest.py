import pytest


@pytest.fixture
def evidence_of(bench):
    """Checks a change to a project, and returns its evidence."""

    def measure(files, changes, **settings):
        made = bench(files, evidence=True, **settings)
        verdict = made.checker.check_change(made.tree(changes), made.cancel, full=True)
        assert verdict.green, verdict
        return verdict.evidence

    return measure
