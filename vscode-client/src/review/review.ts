import * as vscode from "vscode";

import { applies, type Runs } from "../runs";
import type { Change, Status } from "../server/protocol";
import { shorten } from "../ui/format";
import type { Decisions } from "./decisions";

export const CHANGE_SCHEME = "stepstack-change";
// The API cannot tell what a tab of several diffs holds, so our tabs are known by their label.
const LABEL = "Stepstack review: ";
const SIDES = ["before", "after"] as const;

/** One side of one file's diff. */
export interface Side {
  run: Status;
  change: Change;
  side: (typeof SIDES)[number];
}

/** Shows one run's change at a time in the diff editor, and keeps it up to date. */
export class Review {
  private shown: { run: Status; changes: Change[] } | undefined;
  private opened = 0;
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  private readonly subscriptions: vscode.Disposable;
  /** Other texts are shown, or the review has gained or lost the focus. */
  readonly onDidChange = this.changed.event;

  constructor(runs: Runs, decisions: Decisions) {
    const { tabGroups } = vscode.window;
    this.subscriptions = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(CHANGE_SCHEME, {
        onDidChange: this.textChanged.event,
        provideTextDocumentContent: (uri) => {
          const found = this.sideAt(uri);
          return found?.change[found.side] ?? "";
        },
      }),
      tabGroups.onDidChangeTabs(() => this.announceChange()),
      tabGroups.onDidChangeTabGroups(() => this.announceChange()),
      runs.onDidReport((run) => {
        const isDeciding = run.status === "running" && decisions.isBusy(run);
        if (run.run === this.shown?.run.run && !isDeciding) void this.refresh(run);
      }),
    );
    // Tabs restored from an earlier window have lost their texts.
    void this.close();
  }

  /** The run whose change the user is looking at. */
  get active(): Status | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && isOurs(tab) ? this.shown?.run : undefined;
  }

  /** Returns what a document of the review holds. */
  sideAt(uri: vscode.Uri): Side | undefined {
    const change = this.shown?.changes.find(({ path }) => `/${path}` === uri.path);
    const side = SIDES.find((each) => uri.query === `${each}-${this.opened}`);
    const isShown = uri.scheme === CHANGE_SCHEME && change && side;
    return isShown && this.shown ? { run: this.shown.run, change, side } : undefined;
  }

  async open(run: Status, only?: string): Promise<void> {
    const changes = run.changes.filter(({ path }) => only === undefined || path === only);
    const [first] = changes;
    if (!first) throw new Error(`This run has no change${only ? ` of ${only}` : ""} to show.`);
    const old = ourTabs();
    this.shown = { run, changes };
    // VS Code caches a document by its URI, so each review needs new ones.
    this.opened += 1;
    if (old.length > 0) await vscode.window.tabGroups.close(old);
    if (changes.length === 1) {
      const sides = SIDES.map((side) => this.uri(first, side));
      await vscode.commands.executeCommand("vscode.diff", ...sides, LABEL + first.path);
    } else {
      // A deleted file keeps its empty side, which holds its buttons.
      const files = changes.map((change) => [
        this.uri(change, "after"),
        change.before === null ? undefined : this.uri(change, "before"),
        this.uri(change, "after"),
      ]);
      const title = LABEL + shorten(run.request, 24);
      await vscode.commands.executeCommand("vscode.changes", title, files);
    }
    this.announceChange();
  }

  async close(): Promise<void> {
    const keepFocus = !this.active;
    this.shown = undefined;
    const tabs = ourTabs();
    if (tabs.length > 0) await vscode.window.tabGroups.close(tabs, keepFocus);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** Shows what still waits. The same files change in place, which keeps the user's position. */
  private async refresh(run: Status): Promise<void> {
    if (!this.shown || !applies.review(this.shown.run)) return;
    if (!applies.review(run)) return this.close();
    const old = this.shown.changes;
    const changes = run.changes.filter(({ path }) => old.some((each) => each.path === path));
    if (changes.length < old.length) return this.active ? this.open(run) : this.close();
    this.shown = { run, changes };
    for (const change of changes) {
      for (const side of SIDES) this.textChanged.fire(this.uri(change, side));
    }
    this.announceChange();
  }

  private uri({ path }: Change, side: Side["side"]): vscode.Uri {
    const query = `${side}-${this.opened}`;
    return vscode.Uri.from({ scheme: CHANGE_SCHEME, path: `/${path}`, query });
  }

  private announceChange(): void {
    const run = this.active;
    const reviewing = run !== undefined && applies.review(run);
    void vscode.commands.executeCommand("setContext", "stepstack.reviewing", reviewing);
    this.changed.fire();
  }
}

function ourTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter(isOurs);
}

function isOurs(tab: vscode.Tab): boolean {
  return tab.label.startsWith(LABEL);
}
