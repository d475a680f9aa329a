import type * as vscode from "vscode";

import type { Runs } from "../runs";
import type { Connection } from "../server/connection";
import type { Status } from "../server/protocol";

/** The chat view. */
export class Chat {
  readonly commands: Record<string, (from?: { run?: string }) => unknown> = {};
  private readonly shown = new Set<string>();

  constructor(
    readonly context: vscode.ExtensionContext,
    readonly connection: Connection,
    readonly runs: Runs,
  ) {}

  /** Whether the user can see this run in the chat, and so needs no notification. */
  shows(run: Status): boolean {
    return this.shown.has(run.run);
  }
}
