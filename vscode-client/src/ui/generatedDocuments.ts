/** Shows and saves the documents that the server writes: plans, reports and scripts. */

import * as vscode from "vscode";
import { TextDocumentEdit, type WorkspaceEdit } from "vscode-languageclient/node";

/** Opens a document beside the active one, so that it does not cover what the user is typing. */
export async function showBeside(uri: vscode.Uri): Promise<void> {
  const visible = vscode.window.visibleTextEditors.map(({ document }) => document.uri.toString());
  if (visible.includes(uri.toString())) return;
  const occupied = vscode.window.tabGroups.activeTabGroup.activeTab !== undefined;
  await vscode.window.showTextDocument(uri, {
    viewColumn: occupied ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active,
    preserveFocus: true,
    preview: false,
  });
}

/** Saves the files of an edit. VS Code does so by itself only if the edit has several files. */
export async function saveEdited({ documentChanges = [] }: WorkspaceEdit): Promise<void> {
  for (const change of documentChanges) {
    if (TextDocumentEdit.is(change)) {
      const document = await vscode.workspace.openTextDocument(
        vscode.Uri.parse(change.textDocument.uri),
      );
      await document.save();
    }
  }
}

/** Returns the id of the run whose plan or report is in the active editor. */
export function runOfFocusedDocument(): string | undefined {
  const path = vscode.window.activeTextEditor?.document.uri.path;
  return path?.match(/\/pages\/(?:plan|run)-([^/]+)\.md$/)?.[1];
}
