/** Says what would put a stopped run right in this editor, and leads the user there. */

import * as vscode from "vscode";

import type { Status } from "../server/protocol";
import { given } from "../ui/questions";
import { changeKey, chooseModel, keepsKey } from "./endpoint";

interface Fix {
  /** For a button. */
  label: string;
  /** A sentence to follow the run's reason. */
  advice: string;
  /** Returns false if the user has still to make the change. */
  apply(context: vscode.ExtensionContext, run: Status): Promise<unknown>;
}

const MODEL: Fix = { label: "Choose Model…", advice: "Choose another model.", apply: chooseModel };

const FIXES: Record<string, Fix | undefined> = {
  key: { label: "Change the Key…", advice: "Give a key that works.", apply: changeKey },
  endpoint: {
    label: "Choose Endpoint…",
    advice: "Resume once it works, or choose another endpoint.",
    apply: chooseModel,
  },
  model: MODEL,
  budget: {
    label: "Change the Limits…",
    advice: "Resume to grant the same budget again, or raise the limit in stepstack.settings.",
    async apply() {
      await vscode.commands.executeCommand("workbench.action.openSettings", "stepstack.settings");
      return false;
    },
  },
  python: {
    label: "Choose Python…",
    advice: "Choose the project's Python interpreter.",
    apply: (_context, run) => choosePython(vscode.Uri.file(run.root)),
  },
};

export function describeFix({ fix }: Pick<Status, "fix">): Fix | undefined {
  // A key is stored for one address, so one that was set elsewhere starts with the address.
  if (fix?.kind === "key" && !keepsKey()) {
    return { ...MODEL, advice: "Correct the key where you set it, or choose a model here." };
  }
  return FIXES[fix?.kind ?? ""];
}

async function choosePython(root: vscode.Uri): Promise<void> {
  const settings = vscode.workspace.getConfiguration("stepstack", root);
  const path = vscode.window.showInputBox({
    title: "Stepstack: Choose Python",
    placeHolder: "The interpreter's path, such as .venv/bin/python",
    prompt: "It is kept as stepstack.python. Leave it empty to use the Python extension's choice.",
    value: settings.get<string>("python"),
    ignoreFocusOut: true,
  });
  const { Global, WorkspaceFolder } = vscode.ConfigurationTarget;
  const target = vscode.workspace.getWorkspaceFolder(root) ? WorkspaceFolder : Global;
  await settings.update("python", (await given(path)).trim() || undefined, target);
}
