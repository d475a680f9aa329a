import * as vscode from "vscode";

import { applies } from "../runs";
import type { Status } from "../server/protocol";
import { withoutLinks, shorten } from "./format";

/** A button's label, the command that it runs, and the command's second argument. */
type Button = [label: string, command: string, value?: string];

/** Says how a run ended or why it waits. A notification takes no focus. */
export async function announce(run: Status): Promise<void> {
  if (run.status === "cancelled" || run.undone) return;
  const offered = buttons(run);
  const labels = offered.map(([label]) => label);
  void offerSetup(run);
  const text = withoutLinks(message(run));
  const pressed = await (run.status === "failed"
    ? vscode.window.showWarningMessage(text, ...labels)
    : vscode.window.showInformationMessage(text, ...labels));
  const button = offered.find(([label]) => label === pressed);
  if (button) await vscode.commands.executeCommand(button[1], { run: run.run }, button[2]);
}

/** Offers a terminal with the commands that install what a delivered change needs. */
async function offerSetup(run: Status): Promise<void> {
  const command = (run.setup_commands ?? []).join(" && ");
  if (!command || run.status !== "done" || run.changed.length === 0) return;
  const text = withoutLinks(`This change needs: ${command}`);
  if (!(await vscode.window.showInformationMessage(text, "Save and Open Terminal"))) return;
  await vscode.workspace.saveAll();
  const terminal = vscode.window.createTerminal({ name: "Stepstack setup", cwd: run.root });
  terminal.show();
  // Enter is left to the user, who may have to activate an environment first.
  terminal.sendText(command, false);
}

function message(run: Status): string {
  if (run.question) return run.question.text;
  return run.answer || `${shorten(run.request, 60)}: ${run.reason}`;
}

function buttons(run: Status): Button[] {
  if (run.question) {
    const choices = run.question.choices.map((each): Button => [each, "stepstack.ui.answer", each]);
    return choices.length > 0 ? choices : [["Answer…", "stepstack.ui.answer"]];
  }
  const offered: Button[] = [];
  if (applies.review(run)) offered.push(["Review", "stepstack.ui.review"]);
  if (run.waiting_for === "review") offered.push(["Accept", "stepstack.ui.accept"]);
  if (run.status === "waiting" && applies.step(run)) {
    offered.push(["Run All", "stepstack.ui.resume"], ["Run One Step", "stepstack.ui.step"]);
  } else if (applies.resume(run)) {
    offered.push(["Resume", "stepstack.ui.resume"]);
  }
  if (run.stop_code === "endpoint") offered.push(["Choose Model…", "stepstack.ui.chooseModel"]);
  if (run.findings.length > 0) offered.push(["Show Findings", "stepstack.stack.focus"]);
  if (run.answer) offered.push(["Open", "stepstack.ui.show"]);
  return offered;
}
