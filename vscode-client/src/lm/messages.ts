/** Translates between chat completions and the messages of `vscode.lm`. */

import * as vscode from "vscode";

import type { Model } from "./models";
import { Refusal } from "./refusals";

type Content = { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };

interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content: string | Content[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

export interface ChatRequest {
  model: string;
  messages: Message[];
  tools?: { function: { name: string; description: string; parameters: object } }[];
  temperature?: number;
}

/** The parts of a message, which came in VS Code 1.95. Images came later still. */
interface PartsApi {
  LanguageModelTextPart: new (value: string) => { value: string };
  LanguageModelToolCallPart: new (
    callId: string,
    name: string,
    input: object,
  ) => { callId: string; name: string; input: object };
  LanguageModelToolResultPart: new (callId: string, content: object[]) => object;
  LanguageModelDataPart?: new (data: Uint8Array, mimeType: string) => object;
}

const JUSTIFICATION = "Stepstack sends your requests and the code that they concern to this model.";

/** Sends a request, and yields the reply's pieces as the deltas of a chat completion. */
export async function* complete(
  model: Model,
  request: ChatRequest,
  token: vscode.CancellationToken,
): AsyncGenerator<object> {
  const api = vscode as unknown as PartsApi;
  if (!("LanguageModelToolResultPart" in vscode)) {
    throw new Refusal("Using the models of VS Code needs VS Code 1.95 or later.");
  }
  // The server knows these words, and goes on without tools or images where it can.
  if (request.tools && model.capabilities?.supportsToolCalling === false) {
    throw new Refusal(`${model.name} does not support tools.`, 400);
  }
  const options = {
    justification: JUSTIFICATION,
    // No token limit is passed on, because nothing would tell that a reply was cut at it.
    modelOptions: { temperature: request.temperature },
    tools: request.tools?.map(({ function: { name, description, parameters } }) => ({
      name,
      description,
      inputSchema: parameters,
    })),
  };
  const response = await model.sendRequest(convert(api, model, request.messages), options, token);
  let index = 0;
  for await (const part of (response as unknown as { stream: AsyncIterable<object> }).stream) {
    if (part instanceof api.LanguageModelToolCallPart) {
      const call = { name: part.name, arguments: JSON.stringify(part.input) };
      yield { tool_calls: [{ index: index++, id: part.callId, function: call }] };
    } else if (part instanceof api.LanguageModelTextPart) {
      yield { content: part.value };
    } else if ("value" in part && typeof part.value === "string") {
      yield { reasoning_content: part.value };
    }
  }
}

/**
 * Returns the messages in the two roles that `vscode.lm` has. The system text opens the first
 * user message, and one turn's tool results share a user message that holds nothing else.
 */
function convert(api: PartsApi, model: Model, messages: Message[]) {
  const turns: { role: Message["role"]; parts: object[] }[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    const parts = partsOf(api, model, message);
    if (last?.role === "system" && message.role === "user") {
      last.role = "user";
      last.parts.push(new api.LanguageModelTextPart("\n\n"), ...parts);
    } else if (last?.role === "tool" && message.role === "tool") {
      last.parts.push(...parts);
    } else if (parts.length > 0) {
      turns.push({ role: message.role, parts });
    }
  }
  if (turns.at(-1)?.role === "assistant") {
    throw new Refusal("The last message must be the user's.", 400);
  }
  const { Assistant, User } = vscode.LanguageModelChatMessageRole;
  return turns.map(
    ({ role, parts }) =>
      new vscode.LanguageModelChatMessage(role === "assistant" ? Assistant : User, parts as never),
  );
}

function partsOf(api: PartsApi, model: Model, message: Message): object[] {
  const { content, tool_calls = [], tool_call_id } = message;
  const pieces: Content[] = Array.isArray(content)
    ? content
    : [{ type: "text", text: content ?? "" }];
  const parts = pieces.flatMap((piece) => {
    if (piece.type === "text") return piece.text ? new api.LanguageModelTextPart(piece.text) : [];
    if (!api.LanguageModelDataPart || model.capabilities?.supportsImageToText === false) {
      throw new Refusal(`${model.name} does not support images.`, 400);
    }
    const [, type = "", data = ""] = /^data:(.*?);base64,(.*)/s.exec(piece.image_url.url) ?? [];
    return new api.LanguageModelDataPart(Buffer.from(data, "base64"), type);
  });
  if (tool_call_id !== undefined) return [new api.LanguageModelToolResultPart(tool_call_id, parts)];
  const calls = tool_calls.map(
    ({ id, function: call }) =>
      new api.LanguageModelToolCallPart(id, call.name, parseArguments(call.arguments)),
  );
  return [...parts, ...calls];
}

/** An earlier model of the conversation may have written arguments that are not JSON. */
function parseArguments(text: string): object {
  try {
    return JSON.parse(text) as object;
  } catch {
    return {};
  }
}
