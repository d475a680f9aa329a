/** The commands that act on the hunk or the file that the user is in. */

import * as vscode from "vscode";

import type { Target } from "../runs";
import type { Lines } from "../server/protocol";
import type { Decisions, Verb } from "./decisions";
import type { Review, Side } from "./review";

export function commandsAtCursor(review: Review, decisions: Decisions) {
  /** A title bar's button passes its own document, which need not be the active one. */
  function sideOf(from?: unknown): Side {
    const uri = from instanceof vscode.Uri ? from : vscode.window.activeTextEditor?.document.uri;
    const found = uri && review.sideAt(uri);
    if (!found) throw new Error("Click into a file of the review first.");
    return found;
  }

  function decideFile(verb: Verb, from?: Target): PromiseLike<unknown> {
    // A row of the stack view names its run and its file.
    if (from?.run) return vscode.commands.executeCommand(`stepstack.ui.${verb}`, from);
    const { run, change } = sideOf(from);
    return decisions.decide(verb, run, [{ path: change.path }]);
  }

  /** Takes every hunk that a cursor or a selection touches, and moves on to the next. */
  function decideHunks(verb: Verb): PromiseLike<unknown> {
    const { run, change, side } = sideOf();
    const editor = vscode.window.activeTextEditor;
    if (!editor || change.hunks.length === 0) return decideFile(verb);
    const chosen = change.hunks.filter((hunk) =>
      editor.selections.some((selection) => touches(selection, hunk[side])),
    );
    const last = chosen.at(-1);
    if (!last) throw new Error("Put the cursor on a changed line first.");
    const next = change.hunks[change.hunks.indexOf(last) + 1];
    if (next) {
      const line = next[side].start - 1;
      editor.selection = new vscode.Selection(line, 0, line, 0);
      editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
    const parts = chosen.map(({ id }) => ({ path: change.path, hunk: id }));
    return decisions.decide(verb, run, parts);
  }

  return {
    acceptFile: (from?: Target) => decideFile("accept", from),
    rejectFile: (from?: Target) => decideFile("reject", from),
    acceptHunk: () => decideHunks("accept"),
    rejectHunk: () => decideHunks("reject"),
  };
}

/** Lines that are missing on this side are touched from the line below them, which has the lens. */
function touches({ start, end }: vscode.Selection, lines: Lines): boolean {
  const first = lines.start - 1;
  const endLine = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  return start.line < first + Math.max(lines.count, 1) && endLine >= first;
}
