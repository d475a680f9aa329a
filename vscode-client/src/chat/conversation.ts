import * as vscode from "vscode";

import { applies, type Runs } from "../runs";
import type { Connection } from "../server/connection";
import type { Status } from "../server/protocol";
import { describeFix } from "../setup/fixes";
import { describeState } from "../ui/format";
import { RUN_COMMANDS, type RunView, type ToPage } from "./messages";
import type { ChatChanged, ConversationId, Snapshot } from "./transcript";

const POLL_MS = 2000;

/** Keeps the page in step with one conversation: a snapshot first, then each later change. */
export class Conversation {
  id: ConversationId | null = null;
  readonly runs = new Map<string, Status>();
  private sequence = 0;
  /** What came while the snapshot was on its way. */
  private early: (ChatChanged | Status)[] | undefined;
  private poll: NodeJS.Timeout | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly connection: Connection,
    private readonly allRuns: Runs,
    private readonly post: (message: ToPage) => void,
  ) {
    this.subscriptions = vscode.Disposable.from(
      connection.onChatChanged((change) => this.forward(change)),
      allRuns.onDidReport((run) => this.forward(run)),
    );
  }

  /** Shows a conversation, or for null an empty page. Of several calls, the last one wins. */
  async load(id: ConversationId | null): Promise<void> {
    this.id = id;
    clearTimeout(this.poll);
    const early: (ChatChanged | Status)[] = (this.early = []);
    try {
      const snapshot =
        id && (await this.connection.execute<Snapshot | null>("conversation", naming(id)));
      if (this.early === early) this.show(snapshot);
    } finally {
      if (this.early === early) {
        this.early = undefined;
        for (const each of early) this.forward(each);
      }
    }
  }

  dispose(): void {
    clearTimeout(this.poll);
    this.subscriptions.dispose();
  }

  private show(snapshot: Snapshot | null): void {
    const { items = [], runs = [], sequence = 0 } = snapshot ?? {};
    if (!snapshot) this.id = null;
    this.sequence = sequence;
    this.runs.clear();
    for (const run of runs) this.runs.set(run.run, run);
    this.post({ type: "conversation", items, runs: runs.map(viewOf) });
    this.watchElsewhere();
  }

  /** Follows a run of another process, such as the server of the window before a reload. */
  private watchElsewhere(): void {
    const { id } = this;
    const watched = [...this.runs.values()].find((run) => run.elsewhere);
    if (!id || !watched) return;
    const look = async () => {
      const snapshot = await this.connection.execute<Snapshot | null>("conversation", naming(id));
      const now = snapshot?.runs.find(({ run }) => run === watched.run);
      if (this.id !== id) return;
      if (now?.elsewhere && now.calls === watched.calls) {
        this.watchElsewhere();
        return;
      }
      if (now) this.allRuns.update(now);
      await this.load(id);
    };
    // After a failure, the server's next start loads the conversation again.
    this.poll = setTimeout(() => void look().catch(() => undefined), POLL_MS);
  }

  private forward(news: ChatChanged | Status): void {
    if (!this.id || news.conversation !== this.id.conversation) return;
    if (this.early) this.early.push(news);
    else if ("run" in news) {
      this.runs.set(news.run, news);
      this.post({ type: "run", run: viewOf(news) });
    } else if (news.sequence > this.sequence) {
      this.post({ type: "updates", updates: news.updates });
    }
  }
}

/** Returns the arguments that name a conversation to the server. */
export function naming({ conversation, root }: ConversationId) {
  return { conversation, uri: vscode.Uri.file(root).toString() };
}

function viewOf(run: Status): RunView {
  const fix = describeFix(run);
  const view = {
    ...run,
    changes: undefined,
    diff: undefined,
    commands: RUN_COMMANDS.filter((name) => applies[name](run)),
    state: describeState(run)[0],
    fix: fix && { label: fix.label, advice: fix.advice },
  };
  return view;
}
