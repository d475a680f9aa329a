import * as vscode from "vscode";
import {
  LanguageClient,
  type Middleware,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";

import type { ChatChanged } from "../chat/transcript";
import { Bridge } from "../lm/bridge";
import type { Runs } from "../runs";
import { findServer, offerInstall } from "../setup/findServer";
import { requireTrust } from "../setup/trust";
import { messageOf } from "../ui/format";
import { saveEdited, showBeside } from "../ui/generatedDocuments";
import { prompt } from "../ui/questions";
import { DiagnosticsForwarder } from "./diagnostics";
import { readOptions } from "./options";
import type { Ask, Options, Status } from "./protocol";

/** Starts the language server on demand, and sends it the settings whenever they change. */
export class Connection {
  private client: Promise<LanguageClient | undefined> = Promise.resolve(undefined);
  private runsLoaded = Promise.resolve();
  private options: Options | undefined;
  private readonly diagnostics = new DiagnosticsForwarder();
  private readonly bridge = new Bridge();
  private readonly started = new vscode.EventEmitter<void>();
  private readonly chatChanged = new vscode.EventEmitter<ChatChanged>();
  /** A new server process is running, and its runs are listed. */
  readonly onDidStart = this.started.event;
  readonly onChatChanged = this.chatChanged.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly runs: Runs,
    private readonly log: vscode.LogOutputChannel,
    private readonly onCodeAction: (command: string, argument: object) => unknown,
  ) {
    context.subscriptions.push(this.diagnostics, this.bridge);
  }

  /** Starts the server if it may run and is installed. Asks nothing. */
  start(): Promise<LanguageClient | undefined> {
    const starting = this.client.then(async (client) => {
      if (client && (client.state === State.Running || client.state === State.Starting)) {
        await client.start();
        return client;
      }
      const program = vscode.workspace.isTrusted && (await findServer(this.context, this.log));
      return program ? this.launch(program) : undefined;
    });
    this.client = starting.catch(() => undefined);
    return starting;
  }

  async stop(): Promise<void> {
    this.client = this.client.then(async (client) => {
      await client?.stop().catch((error: unknown) => this.log.warn(messageOf(error)));
      return undefined;
    });
    await this.client;
  }

  /** Returns the running server once its runs are listed. Guides the user through any set-up. */
  async ready(): Promise<LanguageClient> {
    requireTrust();
    let client = await this.start();
    if (!client && (await offerInstall(this.context, this.log))) client = await this.start();
    if (!client) throw new vscode.CancellationError();
    await this.runsLoaded;
    return client;
  }

  async execute<Result>(command: string, argument: object): Promise<Result> {
    const client = await this.ready();
    await this.configure();
    this.diagnostics.flush();
    return client.sendRequest("workspace/executeCommand", {
      command: `stepstack.${command}`,
      arguments: [argument],
    });
  }

  async configure(): Promise<void> {
    const client = await this.client;
    if (!client?.isRunning()) return;
    const options = await readOptions(this.context.secrets, this.bridge);
    if (JSON.stringify(options) === JSON.stringify(this.options)) return;
    this.options = options;
    await client.sendNotification("workspace/didChangeConfiguration", {
      settings: { stepstack: options },
    });
  }

  private async launch(program: string): Promise<LanguageClient> {
    this.options = await readOptions(this.context.secrets, this.bridge);
    const client = new LanguageClient(
      "stepstack",
      "Stepstack",
      { command: program, args: ["lsp"] },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions: () => this.options,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: this.middleware(),
      },
    );
    client.onNotification("stepstack/runChanged", ({ status }: { status: Status }) =>
      this.runs.update(status),
    );
    client.onNotification("stepstack/chatChanged", (change: ChatChanged) =>
      this.chatChanged.fire(change),
    );
    // A run's question comes at any moment, so it gets no input box: it waits for `answer`.
    client.onRequest("stepstack/ask", async (ask: Ask) =>
      ask.run ? null : ((await prompt(ask, ask.default ?? "")) ?? null),
    );
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) this.runsLoaded = this.loadEarlierRuns(client);
      if (newState === State.Stopped) this.runs.reset([]);
    });
    await client.start();
    return client;
  }

  private async loadEarlierRuns(client: LanguageClient): Promise<void> {
    try {
      await client.start();
      this.diagnostics.connect(client);
      const request = { command: "stepstack.runs", arguments: [{}] };
      this.runs.addEarlier(await client.sendRequest("workspace/executeCommand", request));
    } catch (error) {
      this.log.warn(`Could not list earlier runs: ${messageOf(error)}`);
    }
    this.started.fire();
  }

  private middleware(): Middleware {
    return {
      executeCommand: (command, [argument]) =>
        this.onCodeAction(command.replace("stepstack.", ""), (argument ?? {}) as object),
      // Our status bar item already shows the progress. The end still frees the token.
      handleWorkDoneProgress: (token, progress, next) => {
        if (progress.kind === "end") next(token, progress);
      },
      workspace: {
        handleApplyEdit: async (params, next) => {
          const result = await next(params, new vscode.CancellationTokenSource().token);
          if (params.metadata?.isRefactoring) await saveEdited(params.edit);
          return result;
        },
      },
      window: {
        showDocument: async ({ uri }) => {
          await showBeside(vscode.Uri.parse(uri));
          return { success: true };
        },
      },
    };
  }
}
