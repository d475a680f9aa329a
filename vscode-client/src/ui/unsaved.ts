/** Finds and saves delivered text that is so far only in the editor. */

import * as vscode from "vscode";

import { fileUri } from "../runs";
import type { Status } from "../server/protocol";

/** Returns the paths of new files and undone deletions, which VS Code creates empty. */
export async function emptyUntilSaved(run: Status): Promise<string[]> {
  const paths = run.unsaved ?? [];
  const sizes = await Promise.allSettled(
    paths.map((path) => vscode.workspace.fs.stat(fileUri(run, path))),
  );
  return paths.filter((_, at) => {
    const found = sizes[at];
    return found?.status === "fulfilled" && found.value.size === 0;
  });
}

/** Saves the files that a run has changed, and no others. */
export async function saveDelivered(run: Status): Promise<void> {
  for (const path of new Set([...(run.unsaved ?? []), ...run.changed])) {
    const uri = fileUri(run, path).toString();
    const document = vscode.workspace.textDocuments.find((each) => each.uri.toString() === uri);
    if (document?.isDirty && !(await document.save())) throw new Error(`Could not save ${path}.`);
  }
}
