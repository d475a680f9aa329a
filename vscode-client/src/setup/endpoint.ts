import * as vscode from "vscode";

import { secretName, userSetting } from "../server/options";

const CONFIGURED_ELSEWHERE = "configuredElsewhere";
const LISTING_TIMEOUT_MS = 8000;
const BOX = { title: "Stepstack: Choose the Endpoint and Model", ignoreFocusOut: true };

const ANOTHER = { label: "Another endpoint…", description: "any OpenAI-compatible address" };
const ELSEWHERE = {
  label: "Same as the command line",
  description: "its config file or variables",
};
const KNOWN = [
  { label: "OpenAI", description: "https://api.openai.com/v1", needsKey: true },
  { label: "OpenRouter", description: "https://openrouter.ai/api/v1", needsKey: true },
  { label: "Ollama", description: "http://127.0.0.1:11434/v1", needsKey: false },
  { label: "llama.cpp", description: "http://127.0.0.1:8080/v1", needsKey: false },
  { label: "LM Studio", description: "http://127.0.0.1:1234/v1", needsKey: false },
];

export async function ensureModel(context: vscode.ExtensionContext): Promise<void> {
  const configured =
    userSetting("model") ||
    process.env.STEPSTACK_MODEL ||
    context.globalState.get(CONFIGURED_ELSEWHERE);
  if (!configured) await chooseModel(context);
}

/** Asks for the address, the key and the model. Nothing is stored until all are given. */
export async function chooseModel(context: vscode.ExtensionContext): Promise<void> {
  const placeHolder = "Where does the model run? Your code is sent there.";
  const choice = await given(
    vscode.window.showQuickPick([...KNOWN, ANOTHER, ELSEWHERE], { ...BOX, placeHolder }),
  );
  if (choice === ELSEWHERE) {
    await context.globalState.update(CONFIGURED_ELSEWHERE, true);
    await store(undefined, undefined);
    return;
  }
  const known = KNOWN.find((each) => each === choice);
  const baseUrl = known?.description ?? (await askAddress());
  let key = (await context.secrets.get(secretName(baseUrl))) ?? "";
  if (known?.needsKey ?? true) key = await askKey(key, "It is kept in VS Code's secret storage.");
  let models = await listModels(baseUrl, key);
  while (models === "refused") {
    key = await askKey("", key ? "The endpoint refused that key." : "The endpoint wants a key.");
    models = await listModels(baseUrl, key);
  }
  const model = await askModel(baseUrl, models);
  if (key) await context.secrets.store(secretName(baseUrl), key);
  else await context.secrets.delete(secretName(baseUrl));
  await store(baseUrl, model);
}

async function store(baseUrl: string | undefined, model: string | undefined): Promise<void> {
  const settings = vscode.workspace.getConfiguration("stepstack");
  await settings.update("baseUrl", baseUrl, vscode.ConfigurationTarget.Global);
  await settings.update("model", model, vscode.ConfigurationTarget.Global);
}

async function askAddress(): Promise<string> {
  const address = vscode.window.showInputBox({
    ...BOX,
    placeHolder: "The endpoint's address, usually ending in /v1",
    value: userSetting("baseUrl"),
    validateInput: (text) =>
      /^https?:\/\//.test(text.trim()) && URL.canParse(text)
        ? undefined
        : "Give an address that starts with http:// or https://.",
  });
  return (await given(address)).trim().replace(/\/+$/, "");
}

async function askKey(value: string, prompt: string): Promise<string> {
  const placeHolder = "The API key, if the endpoint needs one";
  const key = vscode.window.showInputBox({ ...BOX, placeHolder, prompt, value, password: true });
  return (await given(key)).trim();
}

async function askModel(baseUrl: string, models: string[]): Promise<string> {
  const other = "Another model…";
  if (models.length > 0) {
    const options = { ...BOX, placeHolder: "Which model?" };
    const picked = await given(vscode.window.showQuickPick([...models, other], options));
    if (picked !== other) return picked;
  }
  const name = vscode.window.showInputBox({
    ...BOX,
    placeHolder: "The model's name",
    prompt: models.length > 0 ? undefined : `${baseUrl} listed no models. Is it running?`,
    validateInput: (text) => (text.trim() ? undefined : "Give the model's name."),
  });
  return (await given(name)).trim();
}

/** Lists the endpoint's models. A busy box holds the focus, so early keys miss the editor. */
async function listModels(baseUrl: string, key: string): Promise<string[] | "refused"> {
  const waiting = Object.assign(vscode.window.createQuickPick(), BOX);
  waiting.placeholder = "Asking the endpoint for its models…";
  waiting.busy = true;
  waiting.show();
  try {
    const response = await fetch(`${baseUrl}/models`, {
      headers: key ? { Authorization: `Bearer ${key}` } : {},
      signal: AbortSignal.timeout(LISTING_TIMEOUT_MS),
    });
    if (response.status === 401) return "refused";
    const { data } = (await response.json()) as { data: { id: string }[] };
    return data.map(({ id }) => id).sort();
  } catch {
    return [];
  } finally {
    waiting.dispose();
  }
}

async function given<Answer>(asking: Thenable<Answer | undefined>): Promise<Answer> {
  const answer = await asking;
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}
