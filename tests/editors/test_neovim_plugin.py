"""The Neovim plugin, loaded from the repository's root as a plugin manager would load it."""

import shutil

import pytest

from tests.editors import shop
from tests.editors.neovim_plugin import wait_until, where
from tests.support.endpoint import Silence
from tests.support.git import git, repository
from tests.support.tools import REPOSITORY

pytestmark = pytest.mark.editor


def test_typing_during_a_run_then_review_accept_and_one_undo(neovim):
    reply = shop.Held(shop.ROUND + shop.ADD_RATES)
    editor, endpoint = neovim([reply])
    editor.command("4,5Stepstack run Round the total")
    editor.wait_for("stack():find('● Round the total')")
    endpoint.wait_for_request()
    assert editor.lua("return require('stepstack').statusline()").startswith("Stepstack: ")

    editor.nvim.input("GA  # typed")
    reply.release()
    wait_until(editor, waiting_for="review")
    assert where(editor) == ["cart.py", "i"]
    editor.nvim.input(" on<Esc>")
    typed = shop.CART.replace("len(prices)", "len(prices)  # typed on")
    assert editor.text("cart.py") == typed
    assert "± tax/rates.py" in editor.lua("return stack()")
    assert "1 call · " in editor.lua("return stack()")

    editor.command("Stepstack review")
    assert editor.lua("return vim.wo.diff and vim.bo.filetype") == "python"
    assert "round(sum(prices), 2)" in "\n".join(editor.nvim.current.buffer)
    editor.type("]f")
    assert editor.nvim.current.buffer[:] == shop.RATES.splitlines()
    editor.type("gwa")
    wait_until(editor, status="done")
    assert where(editor) == ["cart.py", "n"]
    assert len(editor.nvim.tabpages) == 1
    assert editor.lua("return require('stepstack').statusline()") == ""

    editor.command("wall")
    rounded = typed.replace("sum(prices)", "round(sum(prices), 2)")
    assert (editor.folder / "cart.py").read_bytes() == rounded.replace("\n", "\r\n").encode()
    assert (editor.folder / "tax/rates.py").read_text() == shop.RATES
    editor.type("u")
    assert editor.text("cart.py") == typed


def test_a_delivery_in_insert_mode_keeps_the_cursor_and_can_be_undone(neovim):
    reply = shop.Held(shop.ROUND + shop.ADD_RATES)
    editor, _ = neovim([reply], "trusted = true, review = false")
    editor.command("Stepstack run Round the total")
    wait_until(editor, status="running")
    editor.nvim.input("GA  # before")
    reply.release()
    wait_until(editor, status="done")
    assert where(editor) == ["cart.py", "i"]
    editor.nvim.input(", after<Esc>")
    typed = "len(prices)  # before, after"
    assert editor.text("cart.py") == shop.ROUNDED_CART.replace("len(prices)", typed)

    editor.command("Stepstack undo")
    wait_until(editor, undone=True)
    assert editor.text("cart.py") == shop.CART.replace("len(prices)", typed)
    assert not (editor.folder / "tax/rates.py").exists()


def test_revise_then_reject(neovim):
    editor, endpoint = neovim([shop.ROUND, shop.total_returning("round(sum(prices), 3)")])
    editor.command("Stepstack run Round the total")
    wait_until(editor, waiting_for="review")
    editor.type("<C-w>l/± cart.py<CR><CR>")
    assert editor.lua("return vim.wo.diff")
    editor.type("grKeep three places<CR>")
    editor.wait_for("latest().changes[1] and latest().changes[1].after:find(', 3%)')")
    assert "Keep three places" in endpoint.prompts[1]
    editor.wait_for("#vim.api.nvim_list_tabpages() == 1")
    editor.type("<C-w>t5G")
    editor.lua("code_action('Show the change')")
    editor.wait_for("vim.wo.diff")
    editor.type("gx")
    editor.wait_for("#vim.api.nvim_list_tabpages() == 1")
    assert editor.text("cart.py") == shop.CART
    assert editor.lua("return require('stepstack').statusline()") == ""


def test_refactoring_a_selection_asks_for_words(neovim):
    editor, endpoint = neovim([Silence()])
    editor.wait_for("#vim.lsp.get_clients({ bufnr = 0 }) > 0")
    editor.lua("vim.ui.input = function(_, answer) answer('Use a plain loop') end")
    editor.lua("code_action('Refactor', { start = { 4, 0 }, ['end'] = { 5, 8 } })")
    wait_until(editor, request="Use a plain loop")
    endpoint.wait_for_request()
    assert "Use a plain loop" in endpoint.prompts[0]


def test_cancel_then_restart_then_resume(neovim):
    steps = shop.plan("1. Round the total\n2. Add the tax rate")
    editor, endpoint = neovim(
        [steps, shop.ROUND, Silence(), shop.ADD_RATES], "trusted = true, review = false"
    )
    editor.command("Stepstack run Prepare for tax")
    editor.wait_for("stack():find('✓ Round the total') and stack():find('● Add the tax rate')")
    endpoint.wait_for_request(3)
    editor.command("Stepstack cancel")
    wait_until(editor, status="cancelled")
    assert endpoint.hung_up.wait(30)
    assert editor.text("cart.py") == shop.CART

    [server] = editor.process.children()
    editor.command("Stepstack restart")
    editor.command("Stepstack resume")
    wait_until(editor, status="done")
    assert not server.is_running()
    assert editor.text("cart.py") == shop.ROUNDED_CART
    assert editor.text("tax/rates.py") == shop.RATES
    assert len(endpoint.prompts) == 4


def test_an_edited_plan_runs_step_by_step(neovim):
    steps = shop.plan("1. Round the total\n2. Add the tax rate")
    editor, endpoint = neovim([steps, shop.ROUND, shop.ADD_RATES])
    editor.command("Stepstack plan Prepare for tax")
    wait_until(editor, waiting_for="plan")
    window = editor.wait_for(
        "vim.iter(vim.api.nvim_list_wins()):find(function(window)"
        "  return vim.bo[vim.fn.winbufnr(window)].filetype == 'markdown' end)"
    )
    assert where(editor) == ["cart.py", "n"]
    editor.lua("vim.api.nvim_set_current_win(...)", window)
    editor.command("%s/Add the tax rate/Add a VAT of a fifth/")
    editor.command("Stepstack step")
    wait_until(editor, waiting_for="step")
    editor.command("Stepstack resume")
    wait_until(editor, waiting_for="review")
    assert "Add a VAT of a fifth" in endpoint.prompts[2]
    editor.wait_for("vim.fn.search([=[\\[x] Add a VAT]=], 'nw') > 0 and not vim.bo.modified")


def test_commands_in_a_plan_document_reach_the_run_that_they_fit(neovim):
    steps = shop.plan("1. Add the tax rate\n2. Use it")
    editor, endpoint = neovim([steps, shop.ADD_RATES, Silence(), shop.ROUND, shop.ROUND])
    editor.command("Stepstack plan Prepare for tax")
    wait_until(editor, waiting_for="plan")
    editor.command("Stepstack step")
    wait_until(editor, waiting_for="step")
    planned = editor.lua("return latest().run")
    window = f"vim.fn.bufwinid('plan-{planned}.md')"
    editor.wait_for(f"{window} > 0")

    def in_plan(command):
        editor.lua(f"vim.fn.win_gotoid({window})")
        editor.command(f"Stepstack {command}")

    def start_run():
        editor.lua("vim.fn.win_gotoid(vim.fn.bufwinid('cart.py'))")
        editor.command("Stepstack run Round the total")

    start_run()
    endpoint.wait_for_request(3)
    wait_until(editor, status="running")
    in_plan("cancel")
    wait_until(editor, status="cancelled")
    for command, status in [("reject", "cancelled"), ("accept", "done")]:
        start_run()
        wait_until(editor, waiting_for="review")
        in_plan(command)
        wait_until(editor, status=status, request="Round the total")
    plan = editor.lua(f"return require('stepstack.runs').get('{planned}')")
    assert (plan["waiting_for"], plan["proposed"]) == ("step", ["tax/rates.py"])


def test_questions_wait_for_their_answers_without_taking_the_keyboard(neovim):
    asking = shop.plan('places = ask("How many places?")\ndo(f"Round to {places} places")')
    editor, endpoint = neovim([asking, shop.ROUND], "autostart = false")
    assert not editor.process.children()
    editor.command("Stepstack run Round the total")
    wait_until(editor, waiting_for="question")
    assert "trust" in editor.lua("return stack()").lower()
    assert not endpoint.requests
    editor.command("Stepstack answer 1")
    editor.wait_for("stack():find('How many places?')")
    assert where(editor) == ["cart.py", "n"]
    assert "How many places?" in editor.messages()
    editor.command("Stepstack answer two")
    wait_until(editor, waiting_for="review")
    assert "Round to two places" in endpoint.prompts[1]


def test_the_stack_opens_for_a_run_that_already_waits_when_it_is_first_heard_of(neovim):
    editor, _ = neovim([], "autostart = false")
    editor.command("Stepstack run Round the total")
    wait_until(editor, kind="run")
    editor.wait_for("latest().status ~= 'running'")
    editor.lua(
        """
        vim.cmd.only()
        local run = vim.tbl_extend("force", latest(), { run = "other", status = "waiting" })
        vim.lsp.get_clients()[1].handlers["stepstack/runChanged"](nil, { status = run })
        """
    )
    assert editor.lua("return vim.fn.bufwinid('stepstack://stack')") != -1


def test_findings_reach_the_quickfix_list_and_other_diagnostics_the_model(neovim):
    editor, endpoint = neovim([Silence()])
    editor.command("%s/sum(prices)/0/")
    editor.command("Stepstack check")
    [item] = editor.wait_for("#vim.fn.getqflist() > 0 and vim.fn.getqflist()")
    assert editor.nvim.buffers[item["bufnr"]].name == str(editor.folder / "test_cart.py")
    assert item["lnum"] == 5
    assert where(editor) == ["cart.py", "n"]

    editor.lua(
        "vim.diagnostic.set(vim.api.nvim_create_namespace('other'), 0,"
        "  { { lnum = 7, col = 4, message = 'count is a vague name', source = 'other' } })"
    )
    editor.command("Stepstack run Fix the errors")
    wait_until(editor, kind="run")
    endpoint.wait_for_request()
    assert "count is a vague name" in endpoint.prompts[0]


def test_unverified_work_needs_a_bang(neovim):
    editor, _ = neovim(
        lambda _: shop.total_returning("0"), "trusted = true, settings = { max_calls = 1 }"
    )
    editor.command("Stepstack run Round the total")
    wait_until(editor, status="failed")
    editor.command("Stepstack accept")
    assert "has not passed the checks" in editor.messages()
    assert editor.text("cart.py") == shop.CART
    editor.command("Stepstack! accept")
    editor.wait_for("#latest().changed > 0")
    assert editor.text("cart.py") == shop.CART.replace("sum(prices)", "0")


@pytest.mark.parametrize("second", ["stale", "unseen", "missing", "locked", "existing"])
def test_no_part_of_an_edit_is_applied_if_a_later_file_is_not_as_expected(neovim, second):
    editor, _ = neovim(options="autostart = false")
    editor.command("split test_cart.py")
    other = (editor.folder / ("gone.py" if second == "missing" else "test_cart.py")).as_uri()

    def edit(uri, version=None):
        start = {"line": 0, "character": 0}
        edits = [{"range": {"start": start, "end": start}, "newText": "# edited\n"}]
        return {"textDocument": {"uri": uri, "version": version}, "edits": edits}

    changes = [edit((editor.folder / "cart.py").as_uri()), edit(other)]
    if second == "stale":
        editor.lua("vim.lsp.util.buf_versions[vim.fn.bufnr()] = 3")
        changes[1] = edit(other, version=0)
    elif second == "unseen":
        editor.type("x")
    elif second == "locked":
        editor.command("set nomodifiable")
    elif second == "existing":
        changes.insert(1, {"kind": "create", "uri": other, "options": {"ignoreIfExists": True}})
    apply = "return require('stepstack.lsp.edits').apply({ documentChanges = ... }, function() end)"
    assert editor.lua(apply, changes)["applied"] is False
    assert editor.text("cart.py") == shop.CART
    assert (editor.folder / "test_cart.py").read_text() == shop.FILES["test_cart.py"]
    assert editor.lua(apply, changes[:1])["applied"] is True


def test_completion_help_and_health(neovim, tmp_path):
    editor, _ = neovim(options="autostart = false")
    complete = editor.nvim.funcs.getcompletion
    assert complete("Stepstack rev", "cmdline") == ["review", "revise"]
    assert complete("Stepstack run Look at test_", "cmdline") == ["test_cart.py"]

    editor.command("help :Stepstack")
    manual = "\n".join(editor.nvim.current.buffer)
    for name in complete("Stepstack ", "cmdline"):
        assert f"Stepstack {name}" in manual.replace("[!]", "").replace("[stack]", "stack")
    doc = REPOSITORY / "nvim-client" / "doc"
    editor.command(f"helptags {shutil.copytree(doc, tmp_path / 'doc')}")
    assert (tmp_path / "doc" / "tags").read_text() == (doc / "tags").read_text()

    editor.command("checkhealth stepstack")
    report = editor.wait_for(
        "vim.fn.search('scripted', 'nw') > 0 and table.concat(vim.fn.getline(1, '$'), '\\n')"
    )
    assert "ERROR" not in report


def test_a_missing_server_is_explained_only_when_it_is_needed(neovim):
    editor, _ = neovim(options="cmd = { 'no-such-stepstack', 'lsp' }")
    assert "Stepstack" not in editor.messages()
    editor.command("Stepstack check")
    assert "`no-such-stepstack` was not found" in editor.messages()


def test_commit(neovim):
    editor, _ = neovim([shop.ROUND], "trusted = true, review = false")
    repository(editor.folder, {}, user_name="Ada", user_email="a@example.com", commit_gpgSign="0")
    editor.command("Stepstack run Round the total")
    wait_until(editor, status="done")
    editor.command("Stepstack commit")
    editor.wait_for("latest().reason:find('Committed 1 file')")
    assert git(editor.folder, "show", "HEAD:cart.py").replace("\r", "") == shop.ROUNDED_CART


def test_setup_saves_the_files_and_runs_the_install(neovim, tmp_path):
    fake = tmp_path / "programs/pip"
    fake.parent.mkdir()
    fake.write_text('#!/bin/sh\ncat "$3" >installed\n')
    fake.chmod(0o755)
    editor, _ = neovim(["requirements.txt\n```\ngreeter\n```\n"], "trusted = true, review = false")
    editor.command("Stepstack run Require greeter")
    wait_until(editor, status="done")
    editor.command(f"let $PATH = '{fake.parent}:' . $PATH")
    editor.command("lua vim.ui.select = function(items, _, choose) choose(items[1]) end")
    editor.command("Stepstack setup")
    editor.wait_for(f"vim.fn.getfsize('{editor.folder}/installed') > 0")
    assert (editor.folder / "installed").read_text() == "greeter\n"
