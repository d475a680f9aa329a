import * as vscode from "vscode";

import type { Question } from "./protocol";
import { inert } from "./wording";

/** Takes the focus, so it is only for a moment when the user has just asked for something. */
export function prompt({ text, choices }: Question, value = ""): Thenable<string | undefined> {
  if (choices.length > 0) {
    return vscode.window.showInformationMessage(text, { modal: true }, ...choices);
  }
  return vscode.window.showInputBox({
    title: "Stepstack",
    prompt: inert(text),
    placeHolder: "Your answer",
    value,
    ignoreFocusOut: true,
  });
}
