import * as vscode from "vscode";

import { isActive, type Runs } from "../runs";
import { shorten, describeCost, describeDuration, describeState } from "./format";

export function createStatusBar(runs: Runs): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "Stepstack";
  let tick: NodeJS.Timeout | undefined;

  function render(): void {
    clearTimeout(tick);
    const run = runs.all.find(isActive);
    if (!run) {
      item.text = "$(layers) Stepstack";
      item.tooltip = "Run a request";
      item.command = "stepstack.ui.run";
      item.backgroundColor = undefined;
      return;
    }
    const [words, icon] = describeState(run);
    const action = run.question ? "answer" : run.waiting_for === "review" ? "review" : undefined;
    item.text = `$(${icon}) Stepstack: ${shorten(words, 40)}`;
    if (run.status === "running") {
      // The server is silent while it waits for a model or a test, so the clock runs here.
      item.text += ` · ${describeDuration(runs.elapsed(run))}`;
      tick = setTimeout(render, 1000);
    }
    item.tooltip = `${run.request}\n${describeCost(run)}`;
    item.command = action
      ? { title: words, command: `stepstack.ui.${action}`, arguments: [{ run: run.run }] }
      : "stepstack.stack.focus";
    item.backgroundColor = action && new vscode.ThemeColor("statusBarItem.warningBackground");
  }

  render();
  item.show();
  return vscode.Disposable.from(item, runs.onDidChange(render), {
    dispose: () => clearTimeout(tick),
  });
}
