/** Shows in the review what the tests prove, and which changed lines they never ran. */

import * as vscode from "vscode";

import type { Status } from "../server/protocol";
import { shorten } from "../ui/format";
import type { Review } from "./review";

const MOST_PLACES = 30;

export function linesNotRun(run: Status, path: string): number[] {
  // Without any tests, every line would be marked.
  if (!run.evidence_line || run.verdict === "untested") return [];
  return run.evidence.not_run.flatMap((each) => (each.path === path ? each.line : []));
}

/** Returns the request for a test of some lines, by default all that never ran. */
export function testRequest(run: Status, path?: string, lines?: number[]): string {
  const paths = path ? [path] : [...new Set(run.evidence.not_run.map((each) => each.path))];
  const places = paths.flatMap((file) =>
    spans(lines ?? linesNotRun(run, file)).map((span) => `${file}:${span}`),
  );
  const named = places.slice(0, MOST_PLACES).join(", ") || paths.join(", ");
  return `Write a test that runs and checks ${named}. Do not change that code.`;
}

function spans(lines: number[]): string[] {
  const all = new Set(lines);
  const lasts = lines.filter((line) => !all.has(line + 1));
  return lines
    .filter((line) => !all.has(line - 1))
    .map((first, at) => [...new Set([first, lasts[at]])].join("-"));
}

export function createEvidence(review: Review): vscode.Disposable {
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
      const lines = linesNotRun(found.run, found.change.path);
      const ranges = lines.map((line) => new vscode.Range(line - 1, 0, line - 1, 0));
      editor.setDecorations(mark, ranges);
    }
    const run = review.active;
    if (!run?.evidence_line) {
      item.hide();
      return;
    }
    item.text = `$(beaker) ${shorten(run.evidence_line, 100)}`;
    item.tooltip = run.reason;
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
