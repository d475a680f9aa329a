"""VS Code for real: code-server with the packaged extension, in Chromium."""

import json
import os
import re
import subprocess
import zipfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

from tests.support.tools import REPOSITORY, require

PATIENCE_MS = 90_000
_ONE_TRY_MS = 5000
_SERVER_FLAGS = [
    *("--auth", "none", "--bind-addr", "127.0.0.1:0"),
    *("--disable-telemetry", "--disable-update-check", "--disable-proxy"),
]
_BROWSER_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
_SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.accessibilitySupport": "off",
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "telemetry.telemetryLevel": "off",
    "terminal.integrated.gpuAcceleration": "off",  # Its text is then in the page.
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


def packaged_extension():
    vsix = REPOSITORY / "dist" / "stepstack.vsix"
    if not vsix.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("dist/stepstack.vsix is missing; run `npm ci && npm run package`")
    return vsix


def pack_extension(folder, publisher, name, source, **more):
    """A tiny extension that starts with the window. `more` goes into its manifest."""
    manifest = {
        "publisher": publisher,
        "name": name,
        "version": "1.0.0",
        "engines": {"vscode": "^1.91.0"},
        "main": "main.js",
        "activationEvents": ["*"],
    }
    with zipfile.ZipFile(folder / f"{name}.vsix", "w") as vsix:
        vsix.writestr("extension/package.json", json.dumps(manifest | more))
        vsix.writestr("extension/main.js", source)
    return folder / f"{name}.vsix"


@contextmanager
def vscode(home, folder, *, settings=None, extensions=(), trusted=True, size=(1280, 760), scale=1):
    """Yields a `Window` on `folder`. `home` takes everything that the editor stores."""
    program, chromium = require("code-server"), require("chromium")
    data = home / "data"
    for scope in ("User", "Machine"):
        (data / scope).mkdir(parents=True, exist_ok=True)
    (data / "User" / "settings.json").write_text(json.dumps(_SETTINGS))
    (data / "Machine" / "settings.json").write_text(json.dumps(settings or {}))
    command = [program, "--config", home / "config.yaml", "--user-data-dir", data]
    command += ["--extensions-dir", home / "extensions"]
    # The extension host needs the Node.js that was installed beside code-server.
    path = os.pathsep.join([str(Path(program).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "EXTENSIONS_GALLERY": "{}", "XDG_DATA_HOME": str(home)}
    installing = [f"--install-extension={vsix}" for vsix in (packaged_extension(), *extensions)]
    subprocess.run(command + installing, env=env, check=True)

    command += [*_SERVER_FLAGS, *(["--disable-workspace-trust"] if trusted else [])]
    with ExitStack() as stack:
        server = stack.enter_context(
            subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(_kill_family, server.pid)
        address = next(
            found[1] for line in server.stdout if (found := re.search(r"on (http://\S+)", line))
        )
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=chromium, args=_BROWSER_FLAGS)
        stack.callback(browser.close)
        viewport = {"width": size[0], "height": size[1]}
        page = browser.new_page(viewport=viewport, device_scale_factor=scale, locale="en-US")
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.goto(f"{address}?folder={quote(str(folder))}")
        try:
            yield Window(page)
        except BaseException:
            page.screenshot(path=home / "failure.png")
            print(f"The window at the failure: {home / 'failure.png'}")
            raise


def _kill_family(pid):
    parent = psutil.Process(pid)
    for process in [*parent.children(recursive=True), parent]:
        with suppress(psutil.Error):
            process.kill()


class Window:
    """What a user does and sees, in the words of the manual."""

    def __init__(self, page):
        self.page = page
        self.keyboard = page.keyboard
        self.status = page.locator(".statusbar-item[id='stepstack.stepstack.status']")
        self.group = page.locator(".editor-group-container.active")
        self.tab = self.group.locator(".tab.active")
        self._box = page.locator(".quick-input-widget")

    def palette(self, command):
        self._search(">" + command, command)

    def open(self, path):
        self._search(path, Path(path).name)
        expect(self.tab).to_contain_text(Path(path).name)
        expect(self.group.locator(".monaco-editor.focused")).to_be_visible()

    def pick(self, label):
        self._row(label).click()

    def _row(self, label):
        return self._box.locator(".monaco-list-row", has_text=label).first

    def _search(self, typed, label):
        """Picks from the palette. An editor that opens meanwhile closes it, so it is reopened."""
        for _ in range(PATIENCE_MS // _ONE_TRY_MS):
            self.keyboard.press("F1")
            with suppress(PlaywrightTimeout):
                self._box.locator(".quick-input-box input").fill(typed, timeout=_ONE_TRY_MS)
                self._row(label).click(timeout=_ONE_TRY_MS)
                return
        raise AssertionError(f"The palette never offered {label}.")

    def enter(self, placeholder, text):
        """Answers the input box that shows this hint."""
        box = self._box.get_by_placeholder(placeholder)
        box.fill(text)
        box.press("Enter")

    def notification(self, text):
        return self.page.locator(".notification-toast", has_text=text).last

    def press(self, button):
        """A button of a notification or a dialog."""
        places = self.page.locator(".notification-toast, .monaco-dialog-box")
        places.get_by_role("button", name=button, exact=True).last.click()

    def row(self, text):
        """A row of the stack view, by what a screen reader says of it."""
        return self.page.locator(".sidebar").get_by_role("treeitem", name=text).first

    def expect_text(self, text, present=True):
        """In the active editor."""
        assertion = expect(self.group)
        check = assertion.to_contain_text if present else assertion.not_to_contain_text
        check(text)

    def save_all(self, *unsaved):
        """A file that an edit changed gets its tab a moment later, and only tabs are saved."""
        for name in unsaved:
            expect(self.page.locator(".tab.dirty", has_text=name).first).to_be_visible()
        self.palette("File: Save All Files")
        expect(self.page.locator(".tab.dirty")).to_have_count(0)


class Chat:
    """The chat view, which must be open. It is a page of its own, two frames deep."""

    def __init__(self, window):
        outer = window.page.frame_locator("iframe.webview.ready")
        self.frame = outer.frame_locator("#active-frame")
        self.box = self.frame.get_by_role("textbox", name="Message")
        self.log = self.frame.get_by_role("log")

    def say(self, text):
        self.box.fill(text)
        self.box.press("Enter")

    def button(self, name):
        return self.frame.get_by_role("button", name=name, exact=True)

    def last(self, kind):
        """The latest item of this kind in the transcript."""
        return self.log.locator(f"[data-kind={kind}]").last
