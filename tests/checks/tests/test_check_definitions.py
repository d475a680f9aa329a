"""What defines the checks cannot be edited without approval, whatever it is called."""

import pytest

from tests.checks.bench import BROKEN, CALC, HARMLESS

VERIFY = "from calc import add\n\nassert add(1, 2) == 3\n"
SCRIPTS = {"calc.py": CALC, "checks/sums.py": VERIFY, "checks/other.py": "print(1)\n"}
MAKEFILE = "test:\n\tpython -m checks.sums\n\tpython -m checks.other\n"
SHELL = "set -e\npython -m checks.sums\npython -m checks.other\n"


@pytest.mark.parametrize(
    ("setting", "path", "old", "new"),
    [
        ("make test", "Makefile", "\tpython -m checks.sums\n", ""),
        ("make test", "Makefile", "test:", ".IGNORE:\ntest:"),
        ("make test", "checks/sums.py", "== 3", "== -1"),
        ("sh ci/all.sh", "ci/all.sh", "python -m checks.sums\n", ""),
        ("sh ci/all.sh", "ci/all.sh", "set -e\n", "set -e\necho fine; exit\n"),
    ],
)
def test_the_files_behind_a_test_command(bench, on_path, setting, path, old, new):
    on_path("make")
    project = bench({**SCRIPTS, "Makefile": MAKEFILE, "ci/all.sh": SHELL}, test_command=setting)
    verdict = project.judge({"calc.py": BROKEN, **project.replaced(path, old, new)})
    assert path in " ".join(verdict.approvals)


def test_the_script_behind_a_check_command(bench):
    project = bench({"calc.py": CALC, "verify.py": VERIFY}, check_commands=("python verify.py",))
    assert project.judge({"calc.py": BROKEN, "verify.py": VERIFY.replace("3", "-1")}).approvals
    assert not project.judge({"calc.py": HARMLESS, "verify.py": VERIFY + "assert add\n"}).approvals


@pytest.mark.parametrize(
    ("path", "reads"),
    [
        ("fixtures/sum.txt", "open('fixtures/sum.txt')"),
        ("answers/1.out", "open(glob.glob('answers/*')[0])"),
        ("sum.json", "open('sum.json')"),
    ],
)
def test_an_expected_output_wherever_it_lies(bench, path, reads):
    test = "import calc, glob\n\n\ndef test_sum():\n"
    test += f"    assert calc.add(1, 2) == int({reads}.read())\n"
    project = bench({"calc.py": CALC, "test_sum.py": test, path: "3"})
    [approval] = project.judge({"calc.py": BROKEN, path: "-1"}).approvals
    assert "old tests fail" in approval


def test_data_that_the_code_reads_is_part_of_the_code(bench):
    code = "import json\n\nRATE = json.load(open('rates.json'))['rate']\n"
    test = "import tax\n\n\ndef test_rate():\n    assert tax.RATE == 2, 'see rates.json'\n"
    project = bench({"tax.py": code, "rates.json": '{"rate": 2}', "test_tax.py": test})
    verdict = project.judge({"tax.py": code.replace("'rate'", "'vat'"), "rates.json": '{"vat": 2}'})
    assert (verdict.outcome, verdict.approvals) == ("passed", ())
