import * as vscode from "vscode";

import { applies, type Runs } from "../runs";
import type { Change, Status } from "../server/protocol";
import { shorten } from "./format";

export const CHANGE_SCHEME = "stepstack-change";
// The API cannot tell what a tab of several diffs holds, so our tabs are known by their label.
const LABEL = "Stepstack review: ";

/** Shows one run's change at a time in the diff editor. */
export class Review {
  private shown: { run: string; proposed: boolean } | undefined;
  private opened = 0;
  private readonly texts = new Map<string, string>();
  private readonly subscriptions: vscode.Disposable;

  constructor(runs: Runs) {
    const { tabGroups } = vscode.window;
    this.subscriptions = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(CHANGE_SCHEME, {
        provideTextDocumentContent: (uri) => this.texts.get(uri.toString()) ?? "",
      }),
      tabGroups.onDidChangeTabs(() => this.updateButtons()),
      tabGroups.onDidChangeTabGroups(() => this.updateButtons()),
      runs.onDidChange(() => {
        const run = this.shown?.proposed && runs.get(this.shown.run);
        if (run && !applies.review(run)) void this.close();
      }),
    );
    // Tabs restored from an earlier window have lost their texts.
    void this.close();
  }

  /** The run whose change the user is looking at. */
  get active(): string | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && isOurs(tab) ? this.shown?.run : undefined;
  }

  async open(run: Status, only?: string): Promise<void> {
    const changes = run.changes.filter(({ path }) => only === undefined || path === only);
    const [first] = changes;
    if (!first) throw new Error("This run has no change to show.");
    await this.close();
    this.shown = { run: run.run, proposed: applies.review(run) };
    this.opened += 1;
    if (changes.length === 1) {
      const sides = [this.side(first, "before"), this.side(first, "after")];
      await vscode.commands.executeCommand("vscode.diff", ...sides, LABEL + first.path);
    } else {
      const files = changes.map((change) => [
        this.side(change, "after"),
        change.before === null ? undefined : this.side(change, "before"),
        change.after === null ? undefined : this.side(change, "after"),
      ]);
      await vscode.commands.executeCommand(
        "vscode.changes",
        LABEL + shorten(run.request, 24),
        files,
      );
    }
    this.updateButtons();
  }

  async close(): Promise<void> {
    this.shown = undefined;
    this.texts.clear();
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter(isOurs);
    if (tabs.length > 0) await vscode.window.tabGroups.close(tabs);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private side(change: Change, side: "before" | "after"): vscode.Uri {
    // VS Code caches a document by its URI, so each review needs new ones.
    const query = `${side}-${this.opened}`;
    const uri = vscode.Uri.from({ scheme: CHANGE_SCHEME, path: `/${change.path}`, query });
    this.texts.set(uri.toString(), change[side] ?? "");
    return uri;
  }

  private updateButtons(): void {
    const reviewing = this.active !== undefined && this.shown?.proposed;
    void vscode.commands.executeCommand("setContext", "stepstack.reviewing", reviewing);
  }
}

function isOurs(tab: vscode.Tab): boolean {
  return tab.label.startsWith(LABEL);
}
