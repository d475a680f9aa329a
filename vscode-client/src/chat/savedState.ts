import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import * as vscode from "vscode";

import type { Draft } from "./messages";
import type { ConversationId } from "./transcript";

const VERSION = 1;
const DELAY_MS = 200;

interface State {
  version: number;
  conversation: ConversationId | null;
  draft: Draft;
}

/**
 * Remembers a workspace's open conversation and unsent message. They are kept in a file, because
 * VS Code's own storage is written only every few seconds, and is not meant for images.
 */
export class SavedState {
  private state: State = {
    version: VERSION,
    conversation: null,
    draft: { text: "", attachments: [], ask: false },
  };
  private readonly file: string;
  private timer: NodeJS.Timeout | undefined;

  constructor(storage: vscode.Uri) {
    const { workspaceFile, workspaceFolders } = vscode.workspace;
    const workspace = (workspaceFile ?? workspaceFolders?.[0]?.uri)?.toString() ?? "";
    const name = createHash("sha256").update(workspace).digest("hex").slice(0, 16);
    this.file = join(storage.fsPath, "chat", `${name}.json`);
    try {
      const stored = JSON.parse(readFileSync(this.file, "utf8")) as State;
      if (stored.version === VERSION) this.state = stored;
    } catch {
      // There is no file before the first message.
    }
  }

  get current(): Readonly<State> {
    return this.state;
  }

  update(change: Partial<State>): void {
    this.state = { ...this.state, ...change };
    this.timer ??= setTimeout(() => this.write(), DELAY_MS);
  }

  dispose(): void {
    if (this.timer) this.write();
  }

  private write(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    mkdirSync(dirname(this.file), { recursive: true });
    const temporary = `${this.file}.${process.pid}`;
    writeFileSync(temporary, JSON.stringify(this.state), { mode: 0o600 });
    renameSync(temporary, this.file);
  }
}
