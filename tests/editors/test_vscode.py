"""The packaged extension in a real VS Code. Starting one is dear, so the scenes share a window."""

import json
import sys

import psutil
import pytest
from playwright.sync_api import expect

from tests.editors import shop
from tests.support.endpoint import MODEL, ScriptedEndpoint, Silence
from tests.support.neovim import server_command
from tests.support.projects import read_project, write_project
from tests.support.vscode import pack_extension, vscode

pytestmark = [pytest.mark.editor, pytest.mark.timeout(600)]

KEY = "key-typed-in-the-editor"

# Stands in for the Python extension: it selects an interpreter and reports one problem.
PYTHON_EXTENSION = """
const fs = require("fs");
const vscode = require("vscode");
exports.activate = () => {
  const problem = new vscode.Diagnostic(new vscode.Range(7, 4, 7, 9), "count is a vague name", 1);
  const folder = vscode.workspace.workspaceFolders[0].uri;
  const cart = vscode.Uri.joinPath(folder, "cart.py");
  const choice = vscode.Uri.joinPath(folder, "../interpreter").fsPath;
  vscode.languages.createDiagnosticCollection().set(cart, [problem]);
  return { environments: {
    getActiveEnvironmentPath: () => ({ path: fs.readFileSync(choice, "utf8") }),
    resolveEnvironment: async ({ path }) => ({ executable: { uri: vscode.Uri.file(path) } }),
  } };
};
"""

WORKSPACE_SETTINGS = {
    "stepstack.serverPath": "/no/such/server",
    "stepstack.model": "the-workspace-model",
    "stepstack.settings.request_timeout": "not a number",
}


class Script:
    """The model's replies, which each scene adds to."""

    def __init__(self):
        self.replies = []

    def __call__(self, _prompt):
        return self.replies.pop(0)


def test_a_session_from_first_use(tmp_path):
    files = shop.FILES | {".vscode/settings.json": json.dumps(WORKSPACE_SETTINGS)}
    folder = write_project(tmp_path / "my shöp", files)
    (tmp_path / "interpreter").write_text(sys.executable)
    python = pack_extension(tmp_path, "ms-python", "python", PYTHON_EXTENSION)
    script = Script()
    settings = {"stepstack.serverPath": server_command()[0]}
    with (
        ScriptedEndpoint(script) as endpoint,
        vscode(tmp_path, folder, settings=settings, extensions=[python]) as window,
    ):
        expect(window.status).to_be_visible()
        window.open("cart.py")
        for scene in (
            first_use_and_typing_during_a_run,
            review_revise_and_accept,
            one_undo,
            plan_cancel_crash_and_resume,
            a_question_from_a_code_lens,
            commands_while_a_plan_has_the_focus,
            a_script,
            checks_with_the_selected_interpreter,
        ):
            scene(window, endpoint, script.replies, folder)
    for settings_file in tmp_path.rglob("settings.json"):
        assert KEY not in settings_file.read_text()


TYPED = shop.CART + "# typed during the run"


def crlf(text):
    return text.replace("\n", "\r\n").encode()


def first_use_and_typing_during_a_run(window, endpoint, replies, _folder):
    reply = shop.Held(shop.total_returning("round(sum(prices), 1)") + shop.ADD_RATES)
    replies.append(reply)
    window.palette("Stepstack: Run a Request")
    window.enter("What should change?", "Round the total and fix the warnings")
    window.pick("Another endpoint")
    window.enter("The endpoint's address", endpoint.url)
    window.enter("The API key", KEY)
    window.pick(MODEL)

    assert endpoint.wait_for_request()["model"] == MODEL
    assert endpoint.seen[-1][1]["authorization"] == f"Bearer {KEY}"
    assert "count is a vague name" in endpoint.prompts[0]
    window.keyboard.press("Control+End")
    window.keyboard.type("# typed during")
    reply.release()
    expect(window.status).to_contain_text("Ready for review")
    window.keyboard.type(" the run")
    window.expect_text("# typed during the run")
    window.expect_text("round(", present=False)


def review_revise_and_accept(window, _endpoint, replies, folder):
    replies.append(shop.ROUND)
    window.press("Review")
    window.expect_text("round(sum(prices), 1)")
    window.expect_text("VAT = 0.2")
    window.group.get_by_role("button", name="Revise the Change").click()
    window.enter("What should be different?", "Keep two places")
    expect(window.tab).to_contain_text("cart.py")

    window.group.get_by_role("button", name="Keep two places").wait_for()
    expect(window.status).to_contain_text("Ready for review")
    window.group.get_by_role("button", name="Show the change").click()
    expect(window.tab).to_contain_text("Stepstack review")
    window.expect_text("round(sum(prices), 2)")
    window.group.get_by_role("button", name="Accept All").click()
    expect(window.status).to_have_text("Stepstack")
    expect(window.tab).to_contain_text("cart.py")
    window.expect_text("round(sum(prices), 2)")
    assert (folder / "tax/rates.py").exists()


def one_undo(window, _endpoint, _replies, folder):
    window.keyboard.press("Control+z")
    window.expect_text("round(", present=False)
    window.expect_text("# typed during the run")
    assert not (folder / "tax/rates.py").exists()


def plan_cancel_crash_and_resume(window, endpoint, replies, folder):
    calls = len(endpoint.requests)
    replies += [shop.plan("1. Round the total\n2. Add the tax rate"), shop.ROUND, Silence()]
    window.palette("Stepstack: Focus on Stack View")
    window.palette("Stepstack: Plan a Request")
    window.enter("What should be planned?", "Prepare for tax")
    plan = window.page.locator(".editor-group-container").nth(1)
    expect(plan).to_contain_text("Add the tax rate")
    expect(window.tab).to_contain_text("cart.py")

    window.palette("Stepstack: Run the Next Step")
    expect(window.row("Round the total, done")).to_be_visible()
    expect(window.status).to_contain_text("Paused")
    expect(plan).to_contain_text("[x] Round the total")
    expect(plan.locator(".tab.dirty")).to_have_count(0)
    window.palette("Stepstack: Resume")
    expect(window.row("Add the tax rate, running")).to_be_visible()
    endpoint.wait_for_request(calls + 3)
    window.palette("Stepstack: Cancel")
    expect(window.status).to_have_text("Stepstack")
    assert endpoint.hung_up.wait(30)

    [server] = [each for each in psutil.Process().children(True) if each.name() == "stepstack"]
    server.kill()
    server.wait(30)
    replies.append(shop.ADD_RATES)
    window.palette("Stepstack: Resume")
    expect(window.status).to_contain_text("Ready for review")
    expect(window.row("3 calls")).to_be_visible()
    window.palette("Stepstack: Accept All")
    window.expect_text("round(sum(prices), 2)")
    expect(window.status).to_have_text("Stepstack")
    window.save_all("cart.py", "rates.py")
    saved = read_project(folder)
    assert saved["cart.py"] == crlf(TYPED.replace("sum(prices)", "round(sum(prices), 2)"))
    assert saved["tax/rates.py"] == shop.RATES.encode()

    window.palette("Stepstack: Undo the Run")
    expect(window.row("Undone")).to_be_visible()
    window.save_all("cart.py")
    assert (folder / "cart.py").read_bytes() == crlf(TYPED)
    assert not (folder / "tax/rates.py").exists()


def a_question_from_a_code_lens(window, endpoint, replies, _folder):
    replies += [shop.plan('places = ask("How many places?")\ndo(f"Round to {places}")'), shop.ROUND]
    window.open("cart.py")
    window.keyboard.press("Control+End")
    window.keyboard.type("\n\n# ai: round the total")
    window.group.locator(".codelens-decoration a").first.click()
    expect(window.notification("How many places?")).to_be_visible()
    window.status.click()
    window.enter("Your answer", "two")
    expect(window.status).to_contain_text("Ready for review")
    assert "Round to two" in endpoint.prompts[-1]
    window.palette("Stepstack: Reject All")
    expect(window.status).to_have_text("Stepstack")
    window.expect_text("# ai: round the total")


def commands_while_a_plan_has_the_focus(window, endpoint, replies, _folder):
    calls = len(endpoint.requests)
    replies += [shop.plan("1. Add the duty\n2. Charge it"), shop.ADD_RATES, Silence(), shop.ROUND]
    window.palette("Stepstack: Plan a Request")
    window.enter("What should be planned?", "Prepare for duty")
    code, plan = (window.page.locator(".editor-group-container").nth(each) for each in (0, 1))
    expect(plan).to_contain_text("Add the duty")
    window.palette("Stepstack: Run the Next Step")
    expect(plan).to_contain_text("[x] Add the duty")
    expect(window.status).to_contain_text("Paused")

    def start_run():
        code.locator(".tab.active").click()
        expect(window.tab).to_contain_text("cart.py")
        window.palette("Stepstack: Run a Request")
        window.enter("What should change?", "Round the total")

    def in_plan(command):
        plan.locator(".tab.active").click()
        expect(window.tab).to_contain_text("plan-")
        window.palette(f"Stepstack: {command}")

    start_run()
    endpoint.wait_for_request(calls + 3)
    expect(window.status).not_to_contain_text("Paused")
    in_plan("Cancel")
    expect(window.status).to_contain_text("Paused")

    start_run()
    expect(window.status).to_contain_text("Ready for review")
    in_plan("Reject All")
    expect(window.status).to_contain_text("Paused")

    # Only the plan is left to reject, and its finished step is not dropped without asking.
    in_plan("Reject All")
    expect(window.page.locator(".monaco-dialog-box")).to_contain_text("tax/rates.py")
    window.press("Drop the Steps")
    expect(window.status).to_have_text("Stepstack")
    code.locator(".tab.active").click()


def a_script(window, _endpoint, replies, _folder):
    replies.append("```sh\npython cart.py\n```\n")
    window.open("cart.py")
    window.palette("Stepstack: Write a Script")
    window.enter("What should the script do", "Run cart.py")
    expect(window.page.locator(".editor-group-container").last).to_contain_text("python cart.py")
    expect(window.tab).to_contain_text("cart.py")
    expect(window.group.locator(".monaco-editor.focused")).to_be_visible()


def checks_with_the_selected_interpreter(window, _endpoint, _replies, folder):
    window.keyboard.press("Control+End")
    window.keyboard.type("\ntotal = len")
    window.expect_text("total = len")
    window.palette("Stepstack: Check the Project")
    expect(window.row("test_total")).to_be_visible()

    (folder.parent / "interpreter").write_text(str(folder / "chosen-python"))
    window.palette("Stepstack: Check the Project")
    expect(window.row("chosen-python")).to_be_visible()
