// A provider for `vscode.lm`. It passes what it is asked on to the scripted endpoint at ENDPOINT.
const vscode = require("vscode");

const MODEL = {
  id: "big/one",
  name: "The Big One",
  family: "big",
  version: "1",
  maxInputTokens: 51234,
  maxOutputTokens: 8000,
  capabilities: { toolCalling: true },
  requiresAuthorization: true,
};

function describe({ role, content }) {
  const lines = content.map((part) => {
    if (part instanceof vscode.LanguageModelToolCallPart) {
      return `<call ${part.callId} ${part.name} ${JSON.stringify(part.input)}>`;
    }
    if (part instanceof vscode.LanguageModelToolResultPart) {
      return `<result ${part.callId}>${part.content[0].value}`;
    }
    return part.value;
  });
  return { role: vscode.LanguageModelChatMessageRole[role], content: lines.join("") };
}

async function respond(_model, messages, { tools }, progress) {
  const body = JSON.stringify({ messages: messages.map(describe), tools });
  const response = await fetch(`${ENDPOINT}/chat/completions`, { method: "POST", body });
  if (!response.ok) {
    const { error } = await response.json();
    throw Object.assign(new Error(error.message), { name: error.name ?? "Error" });
  }
  const calls = [];
  for (const [event] of (await response.text()).matchAll(/\{.*/g)) {
    const { content, tool_calls = [] } = JSON.parse(event).choices[0]?.delta ?? {};
    if (content) progress.report(new vscode.LanguageModelTextPart(content));
    for (const { index, id, function: piece } of tool_calls) {
      calls[index] ??= { id, name: piece.name, input: "" };
      calls[index].input += piece.arguments;
    }
  }
  for (const { id, name, input } of calls) {
    progress.report(new vscode.LanguageModelToolCallPart(id, name, JSON.parse(input)));
  }
}

exports.activate = () =>
  vscode.lm.registerLanguageModelChatProvider("acme", {
    provideLanguageModelChatInformation: () => [MODEL],
    provideLanguageModelChatResponse: respond,
    provideTokenCount: () => 1,
  });
