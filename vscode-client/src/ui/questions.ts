import * as vscode from "vscode";

import type { Question } from "../server/protocol";
import { withoutLinks } from "./format";

/** Asks a question. This takes the focus, so call it only right after a command of the user. */
export function prompt({ text, choices }: Question, value = ""): Thenable<string | undefined> {
  if (choices.length > 0) {
    return vscode.window.showInformationMessage(text, { modal: true }, ...choices);
  }
  return vscode.window.showInputBox({
    title: "Stepstack",
    prompt: withoutLinks(text),
    placeHolder: "Your answer",
    value,
    ignoreFocusOut: true,
  });
}

/** Returns the answer to an input box or a list, and cancels the command if it was dismissed. */
export async function given<Answer>(asking: Thenable<Answer | undefined>): Promise<Answer> {
  const answer = await asking;
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}
