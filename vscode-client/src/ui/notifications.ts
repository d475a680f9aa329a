import * as vscode from "vscode";

import { applies, type Runs } from "../runs";
import type { Status } from "../server/protocol";
import { describeFix } from "../setup/fixes";
import { describeState, shorten, withoutLinks } from "./format";
import { emptyUntilSaved } from "./unsaved";

/** A button's label, the command that it runs, and the command's second argument. */
type Button = [label: string, command: string, value?: string];

/** These change nothing, so they stay right whatever has become of the run. */
const LOOKING = ["stepstack.stack.focus", "stepstack.ui.show"];

/** Says how a run ended or why it waits. A notification takes no focus. */
export async function announce(run: Status, runs: Runs): Promise<void> {
  const offered = buttons(run);
  const labels = offered.map(([label]) => label);
  const text = withoutLinks(message(run));
  const pressed = await (hasFailed(run)
    ? vscode.window.showWarningMessage(text, ...labels)
    : vscode.window.showInformationMessage(text, ...labels));
  const button = offered.find(([label]) => label === pressed);
  if (button && (LOOKING.includes(button[1]) || stillHolds(run, runs))) {
    await vscode.commands.executeCommand(button[1], { run: run.run }, button[2]);
  }
}

/** Whether the run, or a part of its change that was accepted, did not pass. */
export function hasFailed(run: Status): boolean {
  return run.status === "failed" || (run.waiting_for === "review" && run.stop_code !== null);
}

/** VS Code cannot take a notification back, so its buttons have to check that they are current. */
function stillHolds(run: Status, runs: Runs): boolean {
  if (runs.isCurrent(run)) return true;
  const now = runs.get(run.run);
  const state = now ? ` The run's state is now: ${describeState(now)[0]}.` : "";
  void vscode.window.showInformationMessage(
    withoutLinks(`That notification was out of date, so nothing was done.${state}`),
  );
  return false;
}

/** Tells of new files that other programs would find empty. */
export async function offerSave(run: Status): Promise<void> {
  const paths = await emptyUntilSaved(run);
  if (paths.length === 0) return;
  const names = shorten(paths.join(", "), 200);
  const text = `${names} ${paths.length > 1 ? "are" : "is"} empty on disk until you save.`;
  if (await vscode.window.showInformationMessage(withoutLinks(text), "Save")) {
    await vscode.commands.executeCommand("stepstack.ui.save", { run: run.run });
  }
}

/** Offers a terminal with the commands that install what a delivered change needs. */
export async function offerSetup(run: Status, runs: Runs): Promise<void> {
  const command = (run.setup_commands ?? []).join(" && ");
  if (!command || run.status !== "done" || run.changed.length === 0 || run.commit) return;
  const text = withoutLinks(`This change needs: ${command}`);
  if (!(await vscode.window.showInformationMessage(text, "Save and Open Terminal"))) return;
  if (runs.get(run.run)?.undone && !stillHolds(run, runs)) return;
  await vscode.commands.executeCommand("stepstack.ui.save", { run: run.run });
  const terminal = vscode.window.createTerminal({ name: "Stepstack setup", cwd: run.root });
  terminal.show();
  // Enter is left to the user, who may have to activate an environment first.
  terminal.sendText(command, false);
}

function message(run: Status): string {
  if (run.question) return run.question.text;
  if (run.answer && run.status === "done" && run.changed.length === 0) return run.answer;
  return [`${shorten(run.request, 60)}:`, run.reason, describeFix(run)?.advice].join(" ").trim();
}

function buttons(run: Status): Button[] {
  if (run.question) {
    const choices = run.question.choices.map((each): Button => [each, "stepstack.ui.answer", each]);
    return choices.length > 0 ? choices : [["Answer…", "stepstack.ui.answer"]];
  }
  const offered: Button[] = [];
  const fix = describeFix(run);
  if (fix) offered.push([fix.label, "stepstack.ui.fix"]);
  if (applies.review(run)) offered.push(["Review", "stepstack.ui.review"]);
  if (run.waiting_for === "review") offered.push(["Accept All", "stepstack.ui.accept"]);
  if (run.status === "waiting" && applies.step(run)) {
    offered.push(["Run All", "stepstack.ui.resume"], ["Run One Step", "stepstack.ui.step"]);
  } else if (applies.resume(run)) {
    offered.push(["Resume", "stepstack.ui.resume"]);
  }
  if (run.status === "failed" && applies.revise(run) && !fix) {
    offered.push(["Give a Hint…", "stepstack.ui.revise"]);
  }
  if (run.findings.length > 0) offered.push(["Show Findings", "stepstack.stack.focus"]);
  if (run.answer) offered.push(["Open", "stepstack.ui.show"]);
  return offered;
}
