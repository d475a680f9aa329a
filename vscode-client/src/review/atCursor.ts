/** The commands that act on the hunk or the file that the user is in. */

import * as vscode from "vscode";

import type { Target } from "../runs";
import type { Hunk } from "../server/protocol";
import type { Decisions, Verb } from "./decisions";
import type { Review, Side } from "./review";

/** In lines. VS Code makes its own diff, which may draw a hunk a little above or below ours. */
const FARTHEST = 2;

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
    const found = sideOf();
    const { run, change, side } = found;
    const editor = vscode.window.activeTextEditor;
    if (!editor || change.hunks.length === 0) return decideFile(verb);
    const touched = editor.selections.flatMap((selection) => hunksAt(selection, found));
    const chosen = change.hunks.filter((hunk) => touched.includes(hunk));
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

/** Returns the hunks that a selection touches, or else the one that is nearest to it. */
function hunksAt(selection: vscode.Selection, { change, side }: Side): Hunk[] {
  const { start, end } = selection;
  const endLine = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  const distance = ({ [side]: lines }: Hunk) => {
    const first = lines.start - 1;
    return Math.max(0, first - endLine, start.line - (first + Math.max(lines.count - 1, 0)));
  };
  const least = Math.min(FARTHEST, ...change.hunks.map(distance));
  const found = change.hunks.filter((hunk) => distance(hunk) === least);
  return least === 0 || found.length === 1 ? found : [];
}
