import * as vscode from "vscode";

import type { Connection } from "../server/connection";
import { ensureModel } from "../setup/endpoint";
import { requireTrust } from "../setup/trust";

const PROMPTS = {
  run: ["Run a Request", "What should change?"],
  plan: ["Plan a Request", "What should be planned? You can edit the plan before it runs."],
  script: ["Write a Script", "What should the script do with this project?"],
  revise: ["Revise the Change", "What should be different?"],
  hint: ["Give a Hint", "What should the model know or try?"],
} as const;

type Command = keyof typeof PROMPTS;

/** Takes requests in the user's words and sends them. */
export class Requests {
  /** Words that never reached the server. The next input box starts with them. */
  private unsent = "";

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly connection: Connection,
  ) {}

  /** Asks for a request and sends it. The box opens first, or early keys would go to the editor. */
  async ask(command: Command, argument: object): Promise<void> {
    const [title, placeHolder] = PROMPTS[command];
    const request = await vscode.window.showInputBox({
      title: `Stepstack: ${title}`,
      placeHolder,
      prompt: command === "run" || command === "plan" ? describeSelection() : undefined,
      value: this.unsent,
      ignoreFocusOut: true,
    });
    if (!request?.trim()) return;
    this.unsent = request;
    await this.send(command === "hint" ? "revise" : command, { ...argument, request });
    this.unsent = "";
  }

  async send(command: string, argument: object): Promise<unknown> {
    requireTrust();
    // Before the server, whose installation is slow: by then the user is typing again.
    if (command in PROMPTS) await ensureModel(this.context);
    return this.connection.execute(command, argument);
  }
}

/** Returns the file and selection that a request is about, or else the folder. */
export async function currentLocation(): Promise<object> {
  const editor = fileEditor();
  if (editor) {
    const { start, end } = editor.selection;
    const plain = ({ line, character }: vscode.Position) => ({ line, character });
    return { uri: editor.document.uri.toString(), range: { start: plain(start), end: plain(end) } };
  }
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 0) throw new Error("Open a folder or a saved file first.");
  const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
  if (!folder) throw new vscode.CancellationError();
  return { uri: folder.uri.toString() };
}

function fileEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "file" ? editor : undefined;
}

function describeSelection(): string | undefined {
  const editor = fileEditor();
  if (!editor || editor.selection.isEmpty) return undefined;
  const { start, end } = editor.selection;
  const last = end.character === 0 ? end.line : end.line + 1;
  const lines = last > start.line + 1 ? `lines ${start.line + 1}–${last}` : `line ${last}`;
  return `About ${lines} of ${vscode.workspace.asRelativePath(editor.document.uri)}.`;
}
