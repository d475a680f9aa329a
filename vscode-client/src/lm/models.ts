/** Names and finds the models that other extensions provide through `vscode.lm`. */

import * as vscode from "vscode";

/** The value of `stepstack.baseUrl` that stands for these models. */
export const EDITOR_MODELS = "vscode.lm";

/** A model, with the fields that it has in VS Code versions after our oldest. */
export interface Model extends vscode.LanguageModelChat {
  capabilities?: { supportsToolCalling?: boolean; supportsImageToText?: boolean };
}

export function nameOf({ vendor, id }: Model): string {
  return `${vendor}/${id}`;
}

/** Returns all models of a named model's vendor. Asking every vendor would start them all. */
export async function modelsBeside(name: string): Promise<Model[]> {
  return vscode.lm.selectChatModels({ vendor: name.split("/")[0] });
}
