import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

import * as vscode from "vscode";

import { userSetting } from "../server/options";
import { executableName, installation, installServer, ownProgram } from "./install";

/** Returns the configured program, else our own installation, else the one on PATH. */
export async function findServer(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): Promise<string | undefined> {
  const configured = userSetting("serverPath").replace(/^~(?=[/\\])/, homedir());
  if (configured) {
    const found = isAbsolute(configured) ? await runnable(configured) : await onPath(configured);
    if (found) return found;
    throw new Error(`There is no program at ${configured}. Correct or clear stepstack.serverPath.`);
  }
  const state = await installation(context);
  if (state === "outdated") await installServer(context, log);
  const own = state === "missing" ? undefined : await runnable(ownProgram(context, "stepstack"));
  return own ?? onPath(executableName("stepstack"));
}

export async function offerInstall(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): Promise<boolean> {
  const detail =
    "It goes into the extension's own Python environment, and its dependencies are downloaded " +
    "with pip. Your projects' environments stay as they are.";
  const pressed = await vscode.window.showInformationMessage(
    "Install the Stepstack server?",
    { modal: true, detail },
    "Install",
    "Locate My Own…",
  );
  if (pressed === "Install") {
    await installServer(context, log);
    return true;
  }
  const options = { title: "The stepstack program" };
  const [program] = (pressed && (await vscode.window.showOpenDialog(options))) ?? [];
  if (!program) return false;
  await vscode.workspace.getConfiguration("stepstack").update("serverPath", program.fsPath, true);
  return true;
}

async function onPath(name: string): Promise<string | undefined> {
  // A relative entry would let the open folder supply the program.
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const found = await Promise.all(folders.map((folder) => runnable(join(folder, name))));
  return found.find(Boolean);
}

async function runnable(path: string): Promise<string | undefined> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile() ? path : undefined;
  } catch {
    return undefined;
  }
}
