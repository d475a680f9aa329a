"""A new program that cannot start is red, even if no test tries it."""

import pytest

from tests.support.scenario import edit

REQUEST = "Write a service. `python serve.py PORT` starts it."
SERVICE = """\
import http.server
import sys

if __name__ == "__main__":
    address = "127.0.0.1", int(sys.argv[1])
    http.server.HTTPServer(address, http.server.BaseHTTPRequestHandler).serve_forever()
"""


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (SERVICE.replace("HTTPServer", "HttpServer"), "AttributeError"),
        (SERVICE.replace("argv[1]", "argv[2]"), "IndexError"),
        (SERVICE.replace(".serve_forever()", ".server_close"), "does not listen on the port"),
    ],
)
def test_a_service_has_to_listen(scenario, wrong, said):
    wrong = wrong.replace("HTTPServer(address,", "HTTPServer(address[:1] + (0,),")
    case = scenario([edit("serve.py", wrong), edit("serve.py (whole file)", SERVICE)], {})
    report = case.run(REQUEST)
    assert (report.verdict, report.calls) == ("untested", 2)
    assert said in case.prompts[1] and case.text("serve.py").strip() == SERVICE.strip()


@pytest.mark.usefixtures("bubblewrap")
def test_a_first_module_has_to_import(scenario):
    case = scenario([edit("shop/tax.py", "import math\n\nRATE = math.tenth")], {})
    report = case.run(max_calls=1)
    assert report.verdict == "failed" and case.untouched
    assert [(f.path, f.line, f.code) for f in report.findings] == [("shop/tax.py", 3, "start")]


@pytest.mark.usefixtures("bubblewrap")
@pytest.mark.parametrize(
    "code",
    [
        "import sys\n\nprint(sys.argv[1])",
        "print(input())",
        "import os\n\nHOSTS = os.environ.get('SHOP_HOSTS').split()",
        "open('data.csv').close()",
    ],
)
def test_what_only_the_user_can_supply_is_no_fault(scenario, code):
    assert scenario([edit("tool.py", code)], {}).run().verdict == "untested"


def test_without_the_sandbox_no_script_is_run(scenario, tmp_path):
    mark = tmp_path / "ran"
    case = scenario([edit("tool.py", f"open({str(mark)!r}, 'w').close()")], {})
    assert case.run(settings={"sandbox": False}).verdict == "untested" and not mark.exists()
