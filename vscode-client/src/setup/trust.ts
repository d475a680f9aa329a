import * as vscode from "vscode";

export function requireTrust(): void {
  if (vscode.workspace.isTrusted) return;
  void explain();
  throw new vscode.CancellationError();
}

async function explain(): Promise<void> {
  const message = "Stepstack runs the project's tests, so it needs a trusted workspace.";
  if (await vscode.window.showWarningMessage(message, "Manage Workspace Trust")) {
    await vscode.commands.executeCommand("workbench.trust.manage");
  }
}
