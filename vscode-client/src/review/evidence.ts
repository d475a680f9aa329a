/** Shows in the review what the tests prove, and which changed lines they never ran. */

import * as vscode from "vscode";

import { evidenceLine, type Runs, type Target } from "../runs";
import type { Change, Lines, Status } from "../server/protocol";
import { shorten } from "../ui/format";
import type { Review } from "./review";

const MOST_PLACES = 30;

/** Returns the lines of a file's change that never ran when the whole change was checked. */
export function linesNotRun(whole: Status, change: Change): number[] {
  // Without any tests, every line would be marked.
  if (!evidenceLine(whole) || whole.verdict === "untested") return [];
  const lines = whole.evidence.not_run.flatMap(({ path, line }) =>
    path === change.path ? line : [],
  );
  if (change.hunks.length === 0) return lines;
  const checked = whole.changes.find(({ path }) => path === change.path);
  // Rejecting a hunk moves the ones below it.
  return change.hunks.flatMap(({ id, after }) => {
    const then =
      checked?.after === change.after
        ? after
        : checked?.hunks.find((each) => each.id === id)?.after;
    return then
      ? lines.filter((line) => holds(then, line)).map((line) => line + after.start - then.start)
      : [];
  });
}

export function holds({ start, count }: Lines, line: number): boolean {
  return line >= start && line < start + count;
}

/** Returns the request for a test of some lines of a file, or else of all that never ran. */
export function testRequest(run: Status, { path, lines }: Target): string {
  const notRun = path && lines ? lines.map((line) => ({ path, line })) : run.evidence.not_run;
  const places = [...new Set(notRun.map((each) => each.path))].flatMap((file) =>
    spans(notRun.flatMap((each) => (each.path === file ? each.line : []))).map(
      (span) => `${file}:${span}`,
    ),
  );
  const named = places.slice(0, MOST_PLACES).join(", ");
  return `Write a test that runs and checks ${named}. Do not change that code.`;
}

function spans(lines: number[]): string[] {
  const all = new Set(lines);
  const lasts = lines.filter((line) => !all.has(line + 1));
  return lines
    .filter((line) => !all.has(line - 1))
    .map((first, at) => [...new Set([first, lasts[at]])].join("-"));
}

export function createEvidence(runs: Runs, review: Review): vscode.Disposable {
  const color = new vscode.ThemeColor("editorWarning.foreground");
  const mark = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderColor: color,
    borderStyle: "solid",
    borderWidth: "0 0 0 3px",
    overviewRulerColor: color,
    after: { contentText: "no test ran this", color, fontStyle: "italic", margin: "0 0 0 3ch" },
  });
  const item = vscode.window.createStatusBarItem("evidence", vscode.StatusBarAlignment.Left, -1);
  item.name = "Stepstack Evidence";

  function render(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const found = review.sideAt(editor.document.uri);
      if (found?.side !== "after") continue;
      const lines = linesNotRun(runs.whole(found.run), found.change);
      const ranges = lines.map((line) => new vscode.Range(line - 1, 0, line - 1, 0));
      editor.setDecorations(mark, ranges);
    }
    const run = review.active;
    const whole = run && runs.whole(run);
    if (!whole || !evidenceLine(whole)) {
      item.hide();
      return;
    }
    const scope = whole.diff === run.diff ? "" : "Of the whole change: ";
    item.text = `$(beaker) ${shorten(scope + evidenceLine(whole), 100)}`;
    item.tooltip = whole.reason;
    item.command = { title: "Show", command: "stepstack.ui.show", arguments: [{ run: run.run }] };
    item.show();
  }

  return vscode.Disposable.from(
    mark,
    item,
    review.onDidChange(render),
    vscode.window.onDidChangeVisibleTextEditors(render),
    // New text moves the marks that were set on the old.
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (review.sideAt(document.uri)) render();
    }),
  );
}
