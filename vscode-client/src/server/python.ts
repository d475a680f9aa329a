import * as vscode from "vscode";

interface Environments {
  getActiveEnvironmentPath(resource?: vscode.Uri): unknown;
  resolveEnvironment(path: unknown): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
}

/** The interpreter selected in the Python extension, which is never started for our sake. */
export async function selectedInterpreter(folder?: vscode.Uri): Promise<string | undefined> {
  const python = vscode.extensions.getExtension<{ environments: Environments }>("ms-python.python");
  if (!python?.isActive) return undefined;
  try {
    const { environments } = python.exports;
    const selected = environments.getActiveEnvironmentPath(folder);
    return (await environments.resolveEnvironment(selected))?.executable.uri?.fsPath;
  } catch {
    // The server can find an interpreter by itself.
    return undefined;
  }
}
