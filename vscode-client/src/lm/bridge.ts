import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

import * as vscode from "vscode";

import { userSetting } from "../server/options";
import { messageOf } from "../ui/format";
import { type ChatRequest, complete } from "./messages";
import { modelsBeside, nameOf } from "./models";
import { missing, Refusal, refusalOf } from "./refusals";

/**
 * Serves the models of `vscode.lm` as streamed chat completions, which the language server speaks.
 * It listens on loopback, from its first use, and answers only to a key made for this window.
 */
export class Bridge {
  private readonly key = randomBytes(32).toString("hex");
  private listening: Promise<unknown> | undefined;
  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch((error: unknown) =>
      respond(response, 400, new Refusal(messageOf(error))),
    );
  });

  /** Returns the settings that lead the language server here. */
  async settings(): Promise<{ base_url: string; api_key: string; api: string }> {
    await (this.listening ??= once(this.server.listen(0, "127.0.0.1"), "listening"));
    const { port } = this.server.address() as AddressInfo;
    return { base_url: `http://127.0.0.1:${port}/vscode.lm/v1`, api_key: this.key, api: "chat" };
  }

  dispose(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const given = Buffer.from(request.headers.authorization ?? "");
    const wanted = Buffer.from(`Bearer ${this.key}`);
    if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) {
      respond(response, 401, new Refusal("This address serves one VS Code window alone.", 401));
    } else if (request.url === "/vscode.lm/v1/models") {
      const models = await modelsBeside(userSetting("model"));
      const data = models.map((each) => ({
        id: nameOf(each),
        context_length: each.maxInputTokens,
      }));
      respond(response, 200, { data });
    } else if (request.url === "/vscode.lm/v1/chat/completions") {
      await stream((await json(request)) as ChatRequest, response);
    } else {
      respond(response, 404, new Refusal("Not found.", 404));
    }
  }
}

function respond(response: ServerResponse, status: number, body: object): void {
  if (!response.headersSent) response.writeHead(status, { "Content-Type": "application/json" });
  response.end(JSON.stringify(body));
}

async function stream(request: ChatRequest, response: ServerResponse): Promise<void> {
  const cancellation = new vscode.CancellationTokenSource();
  response.on("close", () => {
    if (!response.writableEnded) cancellation.cancel();
    cancellation.dispose();
  });
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  const send = (event: object) => response.write(`data: ${JSON.stringify(event)}\n\n`);
  try {
    const model = (await modelsBeside(request.model)).find((m) => nameOf(m) === request.model);
    if (!model) throw missing(request.model);
    for await (const delta of complete(model, request, cancellation.token)) {
      // VS Code before 1.127 does not pass a cancellation on, so the reply may keep coming.
      if (response.destroyed) return;
      send({ choices: [{ delta }] });
    }
    // A subscription has no price per token, so the server must not look one up.
    const usage = model.vendor === "copilot" ? { cost: 0 } : undefined;
    send({ choices: [{ finish_reason: "stop" }], usage });
  } catch (error) {
    // This is how Copilot reports a reply that it cut off.
    const isCut = messageOf(error) === "Response too long.";
    send(isCut ? { choices: [{ finish_reason: "length" }] } : refusalOf(error, request.model));
  }
  response.end("data: [DONE]\n\n");
}
