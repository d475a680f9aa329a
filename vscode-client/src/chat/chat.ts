import * as vscode from "vscode";

import type { Runs } from "../runs";
import type { Connection } from "../server/connection";
import { userSetting } from "../server/options";
import type { Status } from "../server/protocol";
import { ensureModel } from "../setup/endpoint";
import { requireTrust } from "../setup/trust";
import { messageOf, shorten } from "../ui/format";
import { attachmentArguments, editorAttachment, fileAttachment } from "./attachments";
import { Conversation, naming } from "./conversation";
import { type Attachment, type Draft, type FromPage, RUN_COMMANDS } from "./messages";
import { Page } from "./page";
import { ProjectFiles } from "./projectFiles";
import { SavedState } from "./savedState";
import type { ConversationId, Summary } from "./transcript";

const PAGE_COMMANDS = ["newChat", "chatHistory", "chooseModel"];
const RECENT = 4;
const HISTORY = 200;

/** The chat view: it passes the user's messages to the server, and the transcript to the page. */
export class Chat {
  readonly commands: Record<string, (from?: { run?: string }) => unknown> = {
    chat: (from) => this.openRun(from?.run),
    addToChat: (from) => this.addToChat(from),
    newChat: () => this.show(null).then(() => this.focus()),
    chatHistory: () => this.pickConversation(),
  };
  private readonly page: Page;
  private readonly conversation: Conversation;
  private readonly saved: SavedState;
  private readonly files = new ProjectFiles();
  /** Messages go one at a time, so that the second joins the conversation that the first began. */
  private sending = Promise.resolve();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly connection: Connection,
    private readonly runs: Runs,
  ) {
    this.saved = new SavedState(context.globalStorageUri);
    this.page = new Page(
      context.extensionUri,
      (message) => void this.report(this.receive(message)),
    );
    this.conversation = new Conversation(connection, runs, (message) => this.page.post(message));
    this.conversation.id = this.saved.current.conversation;
    context.subscriptions.push(
      this.saved,
      this.page,
      this.conversation,
      connection.onDidStart(() => this.report(this.refresh())),
      runs.onDidStop(() => this.report(this.listRecent())),
      vscode.window.onDidChangeActiveTextEditor(() => this.describeEditor()),
      vscode.window.onDidChangeTextEditorSelection(() => this.describeEditor()),
      vscode.workspace.onDidChangeConfiguration(() => this.describeModel()),
    );
  }

  /** Whether the user can see this run in the chat, and so needs no notification. */
  shows(run: Status): boolean {
    return this.page.visible && run.conversation === this.conversation.id?.conversation;
  }

  private async receive(message: FromPage): Promise<void> {
    switch (message.type) {
      case "ready":
        this.page.post({ type: "draft", draft: this.saved.current.draft });
        this.describeModel();
        this.describeEditor();
        await this.refresh();
        break;
      case "draft":
        this.saved.update({ draft: { ...this.saved.current.draft, ...message.draft } });
        break;
      case "send":
        this.sending = this.sending.then(() => this.send(message.draft));
        break;
      case "act": {
        const { command, run, path, value } = message;
        if (RUN_COMMANDS.includes(command)) await execute(command, { run, path }, value);
        break;
      }
      case "command":
        if (PAGE_COMMANDS.includes(message.command)) await execute(message.command);
        break;
      case "show":
        await this.show(message.conversation);
        break;
      case "complete": {
        const folder = this.folder();
        const choices = folder ? await this.files.complete(folder, message.query) : [];
        this.page.post({ type: "completions", query: message.query, choices });
        break;
      }
      case "find": {
        const found = await Promise.all(message.paths.map((path) => this.find(path)));
        this.page.post({
          type: "existing",
          paths: message.paths.filter((_, n) => found[n]),
        });
        break;
      }
      case "open":
        await this.openFile(message.path, message.line, message.last);
        break;
      case "copy":
        await vscode.env.clipboard.writeText(message.text);
        break;
    }
  }

  /** Shows in the chat why some work failed. */
  private async report(work: Promise<unknown>): Promise<void> {
    await work.catch((error: unknown) => {
      if (error instanceof vscode.CancellationError) return;
      this.page.post({ type: "problem", text: messageOf(error) });
    });
  }

  /** Fills the page again. Merely looking at the chat never starts the guided set-up. */
  private async refresh(): Promise<void> {
    if (!this.page.loaded) return;
    if (await this.connection.start()) await this.show(this.conversation.id);
    else this.page.post({ type: "conversation", items: [], runs: [] });
  }

  private async show(id: ConversationId | null): Promise<void> {
    const conversation = id && { conversation: id.conversation, root: id.root };
    this.saved.update({ conversation });
    await this.conversation.load(conversation);
    await this.listRecent();
  }

  private async listRecent(): Promise<void> {
    if (!this.page.loaded || this.conversation.id || !(await this.connection.start())) return;
    this.page.post({ type: "recent", conversations: await this.list(RECENT) });
  }

  private async list(limit: number): Promise<Summary[]> {
    return this.folder() ? this.connection.execute("conversations", { limit }) : [];
  }

  /** Sends a message, and tells the page whether it arrived. */
  private async send(draft: Draft): Promise<void> {
    let error: string | null = null;
    try {
      const started = await this.deliver(draft);
      if (started) await this.report(this.show(started));
    } catch (cause) {
      const isCancelled = cause instanceof vscode.CancellationError;
      error = isCancelled ? "The set-up was not finished." : messageOf(cause);
    }
    this.page.post({ type: "sent", error });
  }

  /** Returns the conversation that the message began, if it began one. */
  private async deliver({ text, attachments, ask }: Draft): Promise<ConversationId | undefined> {
    const { id } = this.conversation;
    const folder = this.folder(attachments);
    if (!folder) throw new Error("Open a folder or a saved file first.");
    requireTrust();
    await ensureModel(this.context);
    const { conversation } = await this.connection.execute<ConversationId>(ask ? "ask" : "chat", {
      request: text,
      ...(id ? naming(id) : { new: true, uri: folder.toString() }),
      ...(await attachmentArguments(attachments, folder)),
    });
    return conversation === id?.conversation ? undefined : { conversation, root: folder.fsPath };
  }

  /** Returns the conversation's folder, or else the one that a new conversation would be about. */
  private folder(attachments: Attachment[] = []): vscode.Uri | undefined {
    if (this.conversation.id) return vscode.Uri.file(this.conversation.id.root);
    const named = [...attachments, editorAttachment()].find((each) => each && "uri" in each);
    const file = named && "uri" in named ? vscode.Uri.parse(named.uri) : undefined;
    const folder = file && vscode.workspace.getWorkspaceFolder(file);
    return (folder ?? vscode.workspace.workspaceFolders?.[0])?.uri ?? file;
  }

  private focus(attach: Attachment[] = []): Promise<void> {
    return this.page.reveal({ type: "focus", attach });
  }

  private async openRun(id: string | undefined): Promise<void> {
    const run = this.runs.get(id ?? "");
    if (run?.conversation) await this.show({ conversation: run.conversation, root: run.root });
    await this.focus();
  }

  /** Attaches the file that a menu names. For the active editor, that is its selection. */
  private addToChat(from: unknown): Promise<void> {
    const active = vscode.window.activeTextEditor?.document.uri.toString();
    const isOther = from instanceof vscode.Uri && from.toString() !== active;
    const attachment = isOther ? fileAttachment(from) : editorAttachment();
    return this.focus(attachment ? [attachment] : []);
  }

  private async pickConversation(): Promise<void> {
    const items = this.list(HISTORY).then((conversations) =>
      conversations.map((each) => ({
        label: shorten(each.title, 100),
        description: new Date(each.updated * 1000).toLocaleString(),
        id: each,
      })),
    );
    const picked = await vscode.window.showQuickPick(items, {
      placeHolder: "The conversation to open",
    });
    if (picked) await this.show(picked.id).then(() => this.focus());
  }

  /** Returns the file that a path names, or else the run whose waiting change adds it. */
  private async find(path: string): Promise<vscode.Uri | Status | undefined> {
    const folder = this.folder();
    const file = folder && (await this.files.find(folder, path));
    return file ?? [...this.conversation.runs.values()].find((run) => run.proposed.includes(path));
  }

  private async openFile(path: string, line: number, last: number): Promise<unknown> {
    const found = await this.find(path);
    if (!found) throw new Error(`${path} is not among the project's files.`);
    if (!(found instanceof vscode.Uri)) return execute("review", { run: found.run, path });
    const end = last > line ? new vscode.Position(last, 0) : undefined;
    const start = line > 0 && new vscode.Position(line - 1, 0);
    const selection = start ? new vscode.Range(start, end ?? start) : undefined;
    return vscode.commands.executeCommand("vscode.open", found, { selection });
  }

  private describeEditor(): void {
    this.page.post({ type: "editor", attachment: editorAttachment() });
  }

  private describeModel(): void {
    this.page.post({ type: "model", name: userSetting("model") });
  }
}

function execute(command: string, ...values: unknown[]): Thenable<unknown> {
  return vscode.commands.executeCommand(`stepstack.ui.${command}`, ...values);
}
