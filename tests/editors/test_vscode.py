"""The packaged extension in a real VS Code. Starting one is dear, so the scenes share a window."""

import json
import os
import re
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.editors import shop
from tests.support.endpoint import MODEL, ScriptedEndpoint, Silence, error, tool, tools
from tests.support.git import git, repository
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


def model_provider(folder, endpoint):
    source = Path(__file__).with_name("model_provider.js").read_text()
    return pack_extension(
        folder,
        "acme",
        "models",
        f"const ENDPOINT = {json.dumps(endpoint.url)};\n{source}",
        contributes={"languageModelChatProviders": [{"vendor": "acme", "displayName": "Acme"}]},
        enabledApiProposals=["chatProvider"],  # Without it, VS Code asks for no consent.
    )


def configure(**settings):
    """Writes the user's settings file, which the server reads again for each command."""
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in settings.items()]
    write_project(Path(os.environ["STEPSTACK_HOME"]), {"config/config.toml": "".join(lines)})


def test_a_session_from_first_use(tmp_path, monkeypatch):
    monkeypatch.delenv("STEPSTACK_PROTOCOL")
    monkeypatch.delenv("STEPSTACK_EVIDENCE")
    configure(protocol="text", evidence=False)
    files = shop.FILES | PRICE_FILES | {".vscode/settings.json": json.dumps(WORKSPACE_SETTINGS)}
    folder = repository(tmp_path / "my shöp", files, user_name="A", user_email="a@example.com")
    (tmp_path / "interpreter").write_text(sys.executable)
    python = pack_extension(tmp_path, "ms-python", "python", PYTHON_EXTENSION)
    script = Script()
    settings = {"stepstack.serverPath": server_command()[0]}
    with (
        ScriptedEndpoint(script) as endpoint,
        vscode(
            tmp_path,
            folder,
            settings=settings,
            extensions=[python, model_provider(tmp_path, endpoint)],
        ) as window,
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
            evidence_in_the_review,
            accept_by_hunk_and_by_file,
            set_up_commands_and_commit,
            a_script,
            a_model_of_the_editor,
            checks_with_the_selected_interpreter,
        ):
            scene(window, endpoint, script.replies, folder)
    for settings_file in tmp_path.rglob("settings.json"):
        assert KEY not in settings_file.read_text()


TYPED = shop.CART + "# typed during the run"


def server_process():
    [server] = [each for each in psutil.Process().children(True) if each.name() == "stepstack"]
    return server


def crlf(text):
    return text.replace("\n", "\r\n").encode()


def first_use_and_typing_during_a_run(window, endpoint, replies, _folder):
    reply = shop.Held(shop.total_returning("round(sum(prices), 1)") + shop.ADD_RATES)
    replies += [error(401, "This key has expired."), reply]
    window.palette("Stepstack: Run a Request")
    window.enter("What should change?", "Round the total and fix the warnings")
    window.pick("Another endpoint")
    window.enter("The endpoint's address", endpoint.url)
    window.enter("The API key", "an-old-key")
    window.pick(MODEL)
    refusal = window.notification("This key has expired")
    expect(refusal).to_be_visible()
    assert "STEPSTACK_API_KEY" not in refusal.inner_text()
    window.press("Change the Key…")
    window.enter("The API key", KEY)

    assert endpoint.wait_for_request(2)["model"] == MODEL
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
    # A run that the chat shows gets no notifications.
    window.page.locator(".pane-header", has_text="Chat").click()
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
    shown = window.status.inner_text()
    expect(window.status).to_have_text(re.compile(r"· .*\d s$"))
    expect(window.status).not_to_have_text(shown)  # The clock runs while the endpoint is silent.
    window.palette("Stepstack: Cancel")
    expect(window.notification("Cancelled")).to_be_visible()
    assert endpoint.hung_up.wait(30)

    server = server_process()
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
    expect(window.notification("Undone")).to_be_visible()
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
    expect(window.notification("Rejected")).to_be_visible()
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


PRICES = """\
\"\"\"What things cost.\"\"\"


def gross(price):
    return price


def label(price):
    return str(price)
"""
PRICE_FILES = {
    "prices.py": PRICES,
    "test_prices.py": "from prices import gross\n\n\ndef test_free():\n    assert gross(0) == 0\n",
    "requirements.txt": "pytest\n",
}
TAXED = PRICES.replace("\n\n\ndef gross", "\n\nfrom vat import VAT\n\n\ndef gross").replace(
    "return price", "return price * (1 + VAT)"
)
LABELLED = TAXED.replace("str(price)", 'f"{price:.2f}"')
LABEL_TEST = "import prices\n\n\ndef test_label():\n    assert prices.label(1) == '1.00'\n"


def lens(window, title):
    return window.group.locator(".codelens-decoration a", has_text=title).locator("visible=true")


def press_in_list(window, text, button):
    """Presses a button in the list of notifications, where they stay after their toast has gone."""
    window.palette("Notifications: Show Notifications")
    row = window.page.locator(".notifications-center .monaco-list-row", has_text=text).first
    row.get_by_role("button", name=button, exact=True).click()


def clear_notifications(window):
    window.palette("Notifications: Clear All Notifications")


def evidence_in_the_review(window, endpoint, replies, _folder):
    configure(protocol="text", evidence=True)
    files = {"prices.py": LABELLED, "vat.py": shop.RATES, "requirements.txt": "pytest\npsutil\n"}
    replies.append("".join(shop.new_file(path, text) for path, text in files.items()))
    window.palette("View: Join All Editor Groups")
    clear_notifications(window)
    window.palette("Stepstack: Run a Request")
    window.enter("What should change?", "Add VAT to the prices")
    expect(window.status).to_contain_text("Ready for review")
    window.status.click()
    evidence = window.page.locator(".statusbar-item[id='stepstack.stepstack.evidence']")
    expect(evidence).to_have_text("No test proves this change. 3 of 4 changed lines ran.")
    assert marked_lines(window) == ['return f"{price:.2f}"']

    configure(protocol="text", evidence=False)
    replies.append(shop.new_file("test_label.py", LABEL_TEST))
    lens(window, "Ask for a Test of 1 Line").click()
    expect(window.row("test_label.py")).to_be_visible()
    expect(window.status).to_contain_text("Ready for review")
    assert "Write a test that runs and checks prices.py:11." in endpoint.prompts[-1]

    # The first notification offered a change that has been revised since.
    press_in_list(window, "3 of 4 changed lines", "Accept All")
    expect(window.page.locator(".monaco-workbench")).to_contain_text("was out of date")
    clear_notifications(window)


def marked_lines(window):
    """Waits for lines that are marked as never run. The mark's words are in a style sheet."""
    script = """() => {
      const marked = [...document.querySelectorAll(".view-line span")].filter(
        (span) => getComputedStyle(span, "::after").content.includes("no test ran this"));
      return marked.length && marked.map((span) => span.closest(".view-line").textContent);
    }"""
    return [" ".join(line.split()) for line in window.page.wait_for_function(script).json_value()]


def accept_by_hunk_and_by_file(window, endpoint, _replies, folder):
    calls = len(endpoint.requests)
    window.status.click()
    expect(window.tab).to_contain_text("Stepstack review")
    lens(window, "Accept Hunk").first.click()  # The import, without the module that it needs.
    expect(lens(window, "Failed the checks")).to_be_visible()
    expect(window.row("Nothing was delivered")).to_be_visible()
    clear_notifications(window)

    window.row("test_label.py").click()
    expect(window.tab).to_contain_text("review: test_label.py")
    window.group.get_by_role("button", name="Reject This File").click()
    expect(window.tab).to_contain_text("(3 files)")
    window.row(re.compile("^vat.py")).click()
    expect(window.tab).to_contain_text("review: vat.py")
    window.group.get_by_role("button", name="Accept This File").click()
    expect(window.tab).to_contain_text("(2 files)")
    assert (folder / "vat.py").read_text() == ""
    press_in_list(window, "vat.py is empty on disk until you save", "Save")
    expect(window.page.locator(".tab", has_text="vat.py")).not_to_have_class(re.compile("dirty"))
    assert (folder / "vat.py").read_text() == shop.RATES
    clear_notifications(window)

    # The second decision is made while the first is being checked, or just after.
    window.row(re.compile("^prices.py")).click()
    expect(window.tab).to_contain_text("review: prices.py")
    expect(lens(window, "Accept Hunk")).to_have_count(3)
    lens(window, "Accept Hunk").first.click()
    window.group.locator(".view-line", has_text="price:.2f").click()
    window.keyboard.press("Control+k")
    window.keyboard.press("n")
    window.expect_text("price:.2f", present=False)
    expect(lens(window, "Accept")).to_have_text(["Accept File"])

    window.group.get_by_role("button", name="Accept All").click()
    expect(window.status).to_have_text("Stepstack")
    assert len(endpoint.requests) == calls


def set_up_commands_and_commit(window, _endpoint, _replies, folder):
    press_in_list(window, "This change needs", "Save and Open Terminal")
    expect(window.page.locator(".terminal-wrapper")).to_contain_text("pip install")
    assert (folder / "prices.py").read_text() == TAXED
    assert not (folder / "test_label.py").exists()
    window.palette("Terminal: Kill All Terminals")
    clear_notifications(window)

    window.palette("Stepstack: Commit the Run")
    expect(window.row("Committed 3 files")).to_be_visible()
    assert git(folder, "show", "HEAD:prices.py") == TAXED
    assert git(folder, "log", "-1", "--format=%s") == "Add VAT to the prices\n"


def a_model_of_the_editor(window, endpoint, replies, _folder):
    configure(evidence=False)
    calls = len(endpoint.requests)
    edit = tool("edit", path="prices.py", old="str(price)", new="repr(price)")
    replies += [
        tools(tool("read", path="prices.py"), tool("read", path="vat.py"), text="Looking."),
        error(500, "You have used this month's allowance.", name="ChatQuotaExceeded"),
        Silence(),
        edit,
        "The label is now exact.",
    ]
    clear_notifications(window)
    window.palette("Stepstack: Choose the Endpoint and Model")
    window.pick("A model of VS Code")
    window.pick("acme/big/one · 51,234 tokens")
    window.palette("Stepstack: Run a Request")
    window.enter("What should change?", "Make the label exact")
    window.press("Cancel")
    expect(window.row("not allowed to use acme/big/one")).to_be_visible()
    assert len(endpoint.requests) == calls

    window.palette("Stepstack: Resume")
    window.press("Allow")
    expect(window.row("this month's allowance")).to_be_visible()
    asked = endpoint.requests[-1]
    assert [each["role"] for each in asked["messages"]] == ["User", "Assistant", "User"]
    assert "read" in [each["name"] for each in asked["tools"]]
    called, answered = (each["content"] for each in asked["messages"][1:])
    assert called.startswith("Looking.<call ")
    assert re.findall(r"<call (\S+) read", called) == re.findall(r"<result (\S+)>", answered)
    assert "VAT = 0.2" in answered

    window.palette("Stepstack: Revise the Change, or Give a Hint")
    window.enter("What should the model know", "Use repr")
    endpoint.wait_for_request(calls + 3)
    assert "Use repr" in endpoint.prompts[-1]
    [bridge] = {
        each.raddr for each in server_process().net_connections() if each.status == "ESTABLISHED"
    }
    for headers in ({}, {"Authorization": "Bearer " + "0" * 64}):
        with closing(HTTPConnection(*bridge, timeout=90)) as stranger:
            stranger.request("GET", "/vscode.lm/v1/models", headers=headers)
            assert stranger.getresponse().status == 401
    window.palette("Stepstack: Cancel")
    expect(window.status).to_have_text("Stepstack")
    window.palette("Stepstack: Resume")
    expect(window.status).to_contain_text("Ready for review")
    window.palette("Stepstack: Reject All")
    expect(window.status).to_have_text("Stepstack")
    window.open("cart.py")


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
