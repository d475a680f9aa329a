/** Decides which run a command acts on when the user has not named one. */

import * as vscode from "vscode";

import { type Action, applies, type Runs } from "../runs";
import type { Status } from "../server/protocol";
import { shorten, describeState } from "../ui/format";
import { runOfFocusedDocument } from "../ui/generatedDocuments";

export const CHANGE_ACTIONS: readonly Action[] = [
  "accept",
  "reject",
  "review",
  "revise",
  "askForTest",
];

const wordsFor = (action: Action) => (action === "askForTest" ? "write a test for" : action);

/**
 * Returns the run for a command, and asks the user whenever that is in doubt.
 * `reviewed` is the run whose change is in the focused diff editor.
 */
export async function chooseRun(runs: Runs, action: Action, reviewed?: string): Promise<Status> {
  const fitting = runs.all.filter(applies[action]);
  const [newest] = fitting;
  if (!newest) {
    void vscode.window.showInformationMessage(`Stepstack has no run to ${wordsFor(action)}.`);
    throw new vscode.CancellationError();
  }
  const focused = runs.get(reviewed ?? runOfFocusedDocument() ?? "");
  if (focused && reviewed && fitting.includes(focused)) return focused;

  // A paused plan has undelivered steps too, but "the change" is the one that waits for review.
  const waiting = CHANGE_ACTIONS.includes(action)
    ? fitting.filter((run) => run.waiting_for === "review")
    : [];
  if (focused && (waiting.length > 0 ? waiting : fitting).includes(focused)) return focused;
  if ((action === "cancel" || action === "answer") && fitting.length === 1) return newest;

  const isLatest = newest === runs.all.find((run) => run === newest || run.kind !== "check");
  const isClear = waiting.includes(newest)
    ? !reviewed
    : !focused && (waiting.length === 0 || newest.status === "done");
  return isLatest && isClear ? newest : pickRun([...new Set([...waiting, ...fitting])], action);
}

async function pickRun(runs: Status[], action: Action): Promise<Status> {
  const items = runs.map((run) => {
    const [description, icon] = describeState(run);
    const detail = new Date(run.started * 1000).toLocaleString();
    return { label: `$(${icon}) ${shorten(run.request, 80)}`, description, detail, run };
  });
  const picked = await vscode.window.showQuickPick(items, {
    placeHolder: `The run to ${wordsFor(action)}`,
  });
  if (!picked) throw new vscode.CancellationError();
  return picked.run;
}
