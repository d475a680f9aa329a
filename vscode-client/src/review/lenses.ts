/** Puts the buttons for each hunk and each file above the proposed lines. */

import * as vscode from "vscode";

import { applies, type Runs } from "../runs";
import type { Change, Hunk, Status } from "../server/protocol";
import { count } from "../ui/format";
import type { Decisions, Part } from "./decisions";
import { holds, linesNotRun } from "./evidence";
import { CHANGE_SCHEME, type Review } from "./review";

const PENDING = {
  accept: "$(loading~spin) Checking before it is accepted…",
  reject: "$(loading~spin) Rejecting…",
};

export function createLenses(runs: Runs, review: Review, decisions: Decisions): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const provider: vscode.CodeLensProvider = {
    onDidChangeCodeLenses: changed.event,
    provideCodeLenses(document) {
      const found = review.sideAt(document.uri);
      if (found?.side !== "after" || !applies.review(found.run)) return [];
      const { run, change } = found;
      const notRun = linesNotRun(runs.whole(run), change);
      // A diff of several files folds unchanged lines away, so every lens is on a changed one.
      return (change.hunks.length > 0 ? change.hunks : [undefined]).flatMap((hunk) => {
        const line = Math.min(hunk?.after.start ?? 1, document.lineCount) - 1;
        const range = new vscode.Range(line, 0, line, 0);
        return buttons(run, change, hunk, notRun, decisions).map(
          (each) => new vscode.CodeLens(range, each),
        );
      });
    },
  };
  return vscode.Disposable.from(
    vscode.languages.registerCodeLensProvider({ scheme: CHANGE_SCHEME }, provider),
    review.onDidChange(() => changed.fire()),
    decisions.onDidChange(() => changed.fire()),
  );
}

function buttons(
  run: Status,
  change: Change,
  hunk: Hunk | undefined,
  notRun: number[],
  decisions: Decisions,
): vscode.Command[] {
  const file: Part = { path: change.path };
  const part: Part = { ...file, hunk: hunk?.id };
  const button = (title: string, command: string, target: object) => ({
    title,
    command: `stepstack.ui.${command}`,
    arguments: [{ run: run.run, ...target }],
  });
  const pair = (name: string, target: Part) => [
    button(`$(check) Accept ${name}`, "accept", target),
    button(`$(close) Reject ${name}`, "reject", target),
  ];
  const pending = decisions.pending(run, part);
  if (pending) return [{ title: PENDING[pending], command: "" }];

  const offered: vscode.Command[] = change.hunks.length > 1 ? pair("Hunk", part) : [];
  if (hunk === change.hunks[0]) {
    offered.push(...pair(change.after === null ? "Deletion" : "File", file));
  }
  if (decisions.hasFailed(run, part)) {
    const tooltip = run.reason;
    offered.push({
      title: "$(error) Failed the checks",
      tooltip,
      command: "stepstack.stack.focus",
    });
  }
  const lines = notRun.filter((line) => !hunk || holds(hunk.after, line));
  if (lines.length > 0) {
    const title = `$(beaker) Ask for a Test of ${count(lines.length, "Line")}`;
    offered.push(button(title, "askForTest", { ...file, lines }));
  }
  return offered;
}
