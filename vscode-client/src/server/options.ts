import * as vscode from "vscode";

import type { Bridge } from "../lm/bridge";
import { EDITOR_MODELS } from "../lm/models";
import type { Options } from "./protocol";
import { selectedInterpreter } from "./python";

/**
 * Returns a setting from the user's own settings alone. The machine scope is not enough: a
 * workspace file could still set it through another spelling, such as
 * "stepstack.settings.base_url".
 */
export function userSetting(name: "baseUrl" | "model" | "serverPath"): string {
  return configuration().inspect<string>(name)?.globalValue?.trim() ?? "";
}

/** Returns the name of an endpoint's secret. A key is never sent to another address. */
export function secretName(baseUrl: string): string {
  return `key for ${baseUrl.replace(/\/+$/, "")}`;
}

/** Returns `stepstack.settings`: the server's settings that have no name of their own here. */
export function otherSettings(): Record<string, unknown> {
  return configuration().inspect<Record<string, unknown>>("settings")?.globalValue ?? {};
}

export async function readOptions(secrets: vscode.SecretStorage, bridge: Bridge): Promise<Options> {
  const baseUrl = userSetting("baseUrl");
  const chosen = {
    ...(baseUrl === EDITOR_MODELS
      ? await bridge.settings()
      : { base_url: baseUrl, api_key: baseUrl && (await secrets.get(secretName(baseUrl))) }),
    model: userSetting("model"),
    python: vscode.workspace.workspaceFolders ? "" : await interpreter(undefined),
  };
  const folders: Options["folders"] = {};
  for (const { uri } of vscode.workspace.workspaceFolders ?? []) {
    const python = await interpreter(uri);
    if (python) folders[uri.toString()] = { python };
  }
  return {
    trusted: vscode.workspace.isTrusted,
    review: configuration().get("review", true),
    plugin: true,
    settings: {
      ...otherSettings(),
      ...Object.fromEntries(Object.entries(chosen).filter(([, value]) => value)),
    },
    folders,
  };
}

async function interpreter(folder: vscode.Uri | undefined): Promise<string | undefined> {
  return configuration(folder).get<string>("python") || (await selectedInterpreter(folder));
}

function configuration(scope?: vscode.Uri): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("stepstack", scope);
}
