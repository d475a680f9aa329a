/** Puts the buttons for each hunk and each file above the proposed lines. */

import * as vscode from "vscode";

import { takesParts } from "../runs";
import type { Change, Hunk, Status } from "../server/protocol";
import { count } from "../ui/format";
import type { Decisions, Part } from "./decisions";
import { linesNotRun } from "./evidence";
import { CHANGE_SCHEME, type Review } from "./review";

const PENDING = {
  accept: "$(loading~spin) Checking before it is accepted…",
  reject: "$(loading~spin) Rejecting…",
};

export function createLenses(review: Review, decisions: Decisions): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const provider: vscode.CodeLensProvider = {
    onDidChangeCodeLenses: changed.event,
    provideCodeLenses(document) {
      const found = review.sideAt(document.uri);
      if (found?.side !== "after" || !takesParts(found.run)) return [];
      const { run, change } = found;
      // A diff of several files folds unchanged lines away, so every lens is on a changed one.
      return (change.hunks.length > 0 ? change.hunks : [undefined]).flatMap((hunk) => {
        const line = Math.min(hunk?.after.start ?? 1, document.lineCount) - 1;
        const range = new vscode.Range(line, 0, line, 0);
        return buttons(run, change, hunk, decisions).map(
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
    const tooltip = run.findings.map(({ message }) => message).join("\n");
    offered.push({ title: "$(error) Fails on its own", tooltip, command: "stepstack.stack.focus" });
  }
  const { start, count: length } = hunk?.after ?? { start: 1, count: Infinity };
  const lines = linesNotRun(run, change.path).filter((at) => at >= start && at < start + length);
  if (lines.length > 0) {
    const title = `$(beaker) Ask for a Test of ${count(lines.length, "Line")}`;
    offered.push(button(title, "askForTest", { ...file, lines }));
  }
  return offered;
}
