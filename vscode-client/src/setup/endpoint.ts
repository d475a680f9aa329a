/** Guides the user to an endpoint, a key and a model. */

import * as vscode from "vscode";

import { EDITOR_MODELS, nameOf } from "../lm/models";
import { otherSettings, secretName, userSetting } from "../server/options";
import { count, withoutLinks } from "../ui/format";
import { given } from "../ui/questions";
import { HOSTED, type Listing, listModels, LOCAL, type Provider } from "./providers";

const CONFIGURED_ELSEWHERE = "configuredElsewhere";
const BOX = { title: "Stepstack: Choose the Endpoint and Model", ignoreFocusOut: true };

type Choice = vscode.QuickPickItem & { provider?: Provider };

const IN_EDITOR: Choice = {
  label: "A model of VS Code",
  description: "GitHub Copilot's or another extension's, with no key",
};
const ANOTHER: Choice = {
  label: "Another endpoint…",
  description: "any OpenAI-compatible address",
};
const ELSEWHERE: Choice = {
  label: "Same as the command line",
  description: "its config file or variables",
};

/** The address and the model are stored one after the other. No run may start in between. */
let storing: Promise<unknown> = Promise.resolve();

export async function ensureModel(context: vscode.ExtensionContext): Promise<void> {
  await storing;
  const configured =
    userSetting("model") ||
    process.env.STEPSTACK_MODEL ||
    context.globalState.get(CONFIGURED_ELSEWHERE);
  if (!configured) await chooseModel(context);
}

/** Asks for the address, the key and the model. Nothing is stored until all are given. */
export async function chooseModel(context: vscode.ExtensionContext): Promise<void> {
  const choices = [
    IN_EDITOR,
    ...section("With an API key", HOSTED),
    ...section("On this machine", LOCAL),
    ...section("", []),
    ANOTHER,
    ELSEWHERE,
  ];
  const placeHolder = "Where does the model run? Your code is sent there.";
  const choice = await given(vscode.window.showQuickPick(choices, { ...BOX, placeHolder }));
  if (choice === ELSEWHERE) {
    await context.globalState.update(CONFIGURED_ELSEWHERE, true);
    return store(undefined, undefined);
  }
  if (choice === IN_EDITOR) return store(EDITOR_MODELS, await askEditorModel());
  const provider = choice.provider ?? providerAt(await askAddress());
  const stored = (await context.secrets.get(secretName(provider.url))) ?? "";
  const first = LOCAL.includes(provider) ? stored : await askKey(provider, stored);
  const { key, listing } = await workingKey(provider, first);
  const model = await askModel(provider, listing);
  await storeKey(context, provider, key);
  await store(provider.url, model);
}

/** Whether the address in use, and so its key, comes from the editor's settings. */
export function keepsKey(): boolean {
  return !["", EDITOR_MODELS].includes(userSetting("baseUrl"));
}

/** Asks for a new key for the address in use. */
export async function changeKey(context: vscode.ExtensionContext): Promise<void> {
  if (!keepsKey()) return chooseModel(context);
  const provider = providerAt(userSetting("baseUrl"));
  const { key } = await workingKey(provider, await askKey(provider, ""));
  await storeKey(context, provider, key);
}

function section(label: string, providers: Provider[]): Choice[] {
  return [
    { label, kind: vscode.QuickPickItemKind.Separator },
    ...providers.map((provider) => ({ label: provider.name, description: provider.url, provider })),
  ];
}

function providerAt(url: string): Provider {
  const { api } = otherSettings();
  const known = [...HOSTED, ...LOCAL].find((each) => secretName(each.url) === secretName(url));
  return known ?? { name: "The endpoint", url, api: typeof api === "string" ? api : undefined };
}

async function store(baseUrl: string | undefined, model: string | undefined): Promise<void> {
  const settings = vscode.workspace.getConfiguration("stepstack");
  const updates = Object.entries({ baseUrl, model }).map(async ([name, value]) =>
    settings.update(name, value, vscode.ConfigurationTarget.Global),
  );
  storing = Promise.allSettled(updates);
  await Promise.all(updates);
}

function storeKey({ secrets }: vscode.ExtensionContext, { url }: Provider, key: string) {
  return key ? secrets.store(secretName(url), key) : secrets.delete(secretName(url));
}

async function askAddress(): Promise<string> {
  const address = vscode.window.showInputBox({
    ...BOX,
    placeHolder: "The endpoint's address, usually ending in /v1",
    value: keepsKey() ? userSetting("baseUrl") : "",
    validateInput: (text) =>
      /^https?:\/\//.test(text.trim()) && URL.canParse(text)
        ? undefined
        : "Give an address that starts with http:// or https://.",
  });
  return (await given(address)).trim().replace(/\/+$/, "");
}

function keyInEnvironment({ keyVariable }: Provider): string {
  return (keyVariable && process.env[keyVariable]?.trim()) ?? "";
}

async function askKey(provider: Provider, value: string, problem = ""): Promise<string> {
  const { keyPage, keyVariable = "" } = provider;
  const inherited = keyInEnvironment(provider);
  const sentences = [
    problem || "It is kept in VS Code's secret storage.",
    inherited ? `Leave it empty to use ${keyVariable}.` : keyPage && `[Get a key](${keyPage}).`,
  ];
  const key = vscode.window.showInputBox({
    ...BOX,
    placeHolder: keyPage ? `The API key for ${provider.name}` : "The API key, if one is needed",
    prompt: sentences.filter(Boolean).join(" "),
    value,
    password: true,
    validateInput(text) {
      if (/[^!-~]/.test(text.trim())) return "A key has no spaces, and only ASCII characters.";
      return keyPage && !inherited && !text.trim() ? `${provider.name} needs a key.` : undefined;
    },
  });
  return (await given(key)).trim();
}

/** Asks again until the endpoint takes the key, or the user insists on it. */
async function workingKey(provider: Provider, key: string) {
  for (;;) {
    const listing = await whileBusy(listModels(provider, key || keyInEnvironment(provider)));
    if (!listing.refused) return { key, listing };
    // A restricted key may be good for requests, and still not be allowed to list models.
    const problem = key
      ? `${provider.name} refused that key. Give another, or keep it to go on anyway.`
      : `${provider.name} wants a key.`;
    const next = await askKey(provider, key, problem);
    if (next === key) return { key, listing };
    key = next;
  }
}

async function askModel(provider: Provider, { models, problem = "" }: Listing): Promise<string> {
  const other = { label: "Another model…", alwaysShow: true };
  if (models.length > 0) {
    const items = models.map(({ id, name }) => ({ label: id, description: name }));
    const picked = await pickModel([...items, other]);
    if (picked !== other) return picked.label;
  }
  const advice = LOCAL.includes(provider) ? " Is it running, with a model?" : "";
  const name = vscode.window.showInputBox({
    ...BOX,
    placeHolder: "The model's name",
    prompt: models.length > 0 ? undefined : withoutLinks(`${provider.name} ${problem}.${advice}`),
    validateInput: (text) => (text.trim() ? undefined : "Give the model's name."),
  });
  return (await given(name)).trim();
}

async function askEditorModel(): Promise<string> {
  const models = await whileBusy(vscode.lm.selectChatModels());
  if (models.length === 0) {
    throw new Error(
      "VS Code has no language models. Sign in to GitHub Copilot, or install another " +
        "extension that provides some. Then choose again.",
    );
  }
  const items = models.map((model) => ({
    label: model.name,
    description: `${nameOf(model)} · ${count(model.maxInputTokens, "token")}`,
    model,
  }));
  return nameOf((await pickModel(items)).model);
}

function pickModel<Item extends vscode.QuickPickItem>(items: Item[]): Promise<Item> {
  const options = { ...BOX, placeHolder: "Which model?", matchOnDescription: true };
  return given(vscode.window.showQuickPick(items, options));
}

/** Waits for a list of models. A busy box holds the focus, so early keys miss the editor. */
async function whileBusy<Result>(listing: Thenable<Result>): Promise<Result> {
  const waiting = Object.assign(vscode.window.createQuickPick(), BOX);
  waiting.placeholder = "Asking for the models…";
  waiting.busy = true;
  waiting.show();
  try {
    return await listing;
  } finally {
    waiting.dispose();
  }
}
