/** The endpoints that the set-up offers, and how each lists its models. */

export interface Provider {
  name: string;
  url: string;
  /** As the server's setting of that name. The default is `chat`. */
  api?: string;
  /** Where to get a key. A provider without this page needs none. */
  keyPage?: string;
  /** The variable from which the server takes a key for this address. */
  keyVariable?: string;
  /** A path that tests the key, where the list of models is public. */
  keyTest?: string;
}

export const HOSTED: Provider[] = [
  {
    name: "Anthropic",
    url: "https://api.anthropic.com/v1",
    api: "anthropic",
    keyPage: "https://console.anthropic.com/settings/keys",
    keyVariable: "ANTHROPIC_API_KEY",
  },
  {
    name: "OpenAI",
    url: "https://api.openai.com/v1",
    api: "responses",
    keyPage: "https://platform.openai.com/api-keys",
    keyVariable: "OPENAI_API_KEY",
  },
  {
    name: "Gemini",
    url: "https://generativelanguage.googleapis.com",
    api: "gemini",
    keyPage: "https://aistudio.google.com/apikey",
    keyVariable: "GEMINI_API_KEY",
  },
  {
    name: "OpenRouter",
    url: "https://openrouter.ai/api/v1",
    keyPage: "https://openrouter.ai/keys",
    keyTest: "/key",
  },
];

export const LOCAL: Provider[] = [
  { name: "Ollama", url: "http://127.0.0.1:11434/v1" },
  { name: "LM Studio", url: "http://127.0.0.1:1234/v1" },
  { name: "llama.cpp", url: "http://127.0.0.1:8080/v1" },
  { name: "vLLM", url: "http://127.0.0.1:8000/v1" },
];

export interface Listing {
  models: { id: string; name?: string }[];
  /** The endpoint did not take the key. */
  refused?: boolean;
  /** Why there are no models, in words that follow the endpoint's name. */
  problem?: string;
}

interface Entry {
  id?: string;
  name?: string;
  display_name?: string;
  displayName?: string;
  created?: number;
  supportedGenerationMethods?: string[];
}

const TIMEOUT_MS = 8000;
const LISTS: Record<string, string> = {
  anthropic: "/models?limit=1000",
  gemini: "/v1beta/models?pageSize=1000",
};
const NOT_FOR_CODE =
  /embed|moderation|whisper|transcribe|dall-e|\b(tts|audio|realtime|image|sora|babbage|davinci)\b/;

/** Returns the models that can write code, the newest first where the endpoint tells. */
export async function listModels(provider: Provider, key: string): Promise<Listing> {
  try {
    if (provider.keyTest && (await get(provider, provider.keyTest, key)).status === 401) {
      return { models: [], refused: true, problem: "refused the key" };
    }
    const response = await get(provider, LISTS[provider.api ?? ""] ?? "/models", key);
    const text = await response.text();
    if (response.ok) return { models: parseModels(text), problem: "listed no models" };
    // Gemini answers a wrong key with 400, and a missing one with 403.
    const refused = response.status === 401 || (response.status < 404 && /api.key/i.test(text));
    const problem = refused ? "refused the key" : `answered with HTTP ${response.status}`;
    return { models: [], refused, problem };
  } catch (error) {
    const unreached = error instanceof Error && (error.cause ?? error.name === "TimeoutError");
    return { models: [], problem: unreached ? "cannot be reached" : "gave no list of models" };
  }
}

function get({ url, api }: Provider, path: string, key: string): Promise<Response> {
  const [base = "", ownQuery] = url.split("?");
  const query = ownQuery ? (path.includes("?") ? "&" : "?") + ownQuery : "";
  return fetch(base.replace(/\/+$/, "") + path + query, {
    headers: keyHeaders(url, api, key),
    // A redirect would take the key to another address.
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
}

function keyHeaders(url: string, api: string | undefined, key: string): Record<string, string> {
  if (api === "anthropic") return { "x-api-key": key, "anthropic-version": "2023-06-01" };
  if (api === "gemini") return { "x-goog-api-key": key };
  if (!key) return {};
  const isAzure = url.includes("api-version=") || new URL(url).hostname.endsWith(".azure.com");
  return { Authorization: `Bearer ${key}`, ...(isAzure && { "api-key": key }) };
}

function parseModels(text: string): Listing["models"] {
  const body = JSON.parse(text) as Entry[] | { data?: Entry[]; models?: Entry[] };
  return (Array.isArray(body) ? body : (body.data ?? body.models ?? []))
    .filter((entry) => entry.supportedGenerationMethods?.includes("generateContent") ?? true)
    .sort((one, other) => (other.created ?? 0) - (one.created ?? 0))
    .map(({ id, name = "", display_name, displayName }) => ({
      id: id ?? name.replace(/^models\//, ""),
      name: display_name ?? displayName ?? (id ? name : ""),
    }))
    .filter(({ id }) => id && !NOT_FOR_CODE.test(id));
}
