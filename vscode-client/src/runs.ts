import * as vscode from "vscode";

import type { Status } from "./server/protocol";

const KEPT = 20;

export const isActive = (run: Status) => run.status === "running" || run.status === "waiting";

export const isVerified = (run: Status) =>
  run.verdict === "passed" || run.verdict === "untested" || run.verdict === "partial";

/** Returns what the tests prove about the run's change, unless only a part of it was measured. */
export const evidenceLine = (run: Status) =>
  run.verdict_is_of_part ? "" : (run.evidence_line ?? "");

const hasProposal = (run: Status) => run.status !== "running" && run.proposed.length > 0;
const isDelivered = (run: Status) =>
  run.status !== "running" && run.changed.length > 0 && !run.undone;
export const isPaused = (run: Status) => run.waiting_for === "plan" || run.waiting_for === "step";
const canResume = (run: Status) => isPaused(run) || (run.resumable && !isActive(run));

/** Returns the argument that names a run to the server. */
export const about = (run: Status) => ({ run: run.run, uri: vscode.Uri.file(run.root).toString() });

export const fileUri = (run: Status, path: string) =>
  vscode.Uri.joinPath(vscode.Uri.file(run.root), path);

/** Which runs each command applies to. */
export const applies = {
  accept: hasProposal,
  answer: (run) => run.question !== null,
  cancel: (run) => run.status === "running" || run.waiting_for === "question",
  askForTest: (run) => evidenceLine(run) !== "" && run.evidence.not_run.length > 0,
  commit: isDelivered,
  fix: (run) => run.status === "failed" && Boolean(run.fix),
  reject: (run) => hasProposal(run) || isPaused(run),
  resume: canResume,
  review: hasProposal,
  revise: (run) =>
    run.kind === "run" && (hasProposal(run) || run.status === "done" || canResume(run)),
  save: (run) => Boolean(run.unsaved?.length),
  show: () => true,
  step: canResume,
  undo: isDelivered,
} satisfies Record<string, (run: Status) => boolean>;

export type Action = keyof typeof applies;

/** What a button passes to its command. Without `path`, it is about the whole run. */
export interface Target {
  run?: string;
  path?: string;
  hunk?: string;
  lines?: number[];
}

/** The recent runs, as the server last reported them. */
export class Runs {
  private runs: Status[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly stopped = new vscode.EventEmitter<Status>();
  private readonly reported = new vscode.EventEmitter<Status>();
  private readonly received = new WeakMap<Status, number>();
  private readonly wholes = new Map<string, Status>();
  readonly onDidChange = this.changed.event;
  /** The server has sent a status, which may be the same as the last. */
  readonly onDidReport = this.reported.event;
  /** A run has just ended, or begun to wait. */
  readonly onDidStop = this.stopped.event;

  /** The run that was last set to work comes first. */
  get all(): readonly Status[] {
    return this.runs;
  }

  get(id: string): Status | undefined {
    return this.runs.find((run) => run.run === id);
  }

  /** Whether the run is still in the state that this status describes. */
  isCurrent(run: Status): boolean {
    const now = this.get(run.run);
    return now !== undefined && phase(now) === phase(run);
  }

  /**
   * Returns the status that a waiting change had before parts were taken out of it. Later ones
   * have lost the evidence and the approvals of the whole.
   */
  whole(run: Status): Status {
    if (run.waiting_for !== "review") return run;
    const known = this.wholes.get(run.run);
    if (known?.calls === run.calls && known.changes.length > 0) return known;
    if (!run.verdict_is_of_part) this.wholes.set(run.run, run);
    return run;
  }

  /** Returns the seconds for which a running run has been at work. */
  elapsed(run: Status): number {
    return (run.elapsed ?? 0) + (Date.now() - (this.received.get(run) ?? Date.now())) / 1000;
  }

  /** Sets a run to work, and returns its status once it stops, unless the server stops first. */
  async nextStop(id: string, start: () => Promise<unknown>): Promise<Status | undefined> {
    const listeners: vscode.Disposable[] = [];
    const stop = new Promise<Status | undefined>((resolve) => {
      listeners.push(
        this.onDidReport((run) => {
          if (run.run === id && run.status !== "running" && !run.question) resolve(run);
        }),
        this.onDidChange(() => {
          if (this.runs.length === 0) resolve(undefined);
        }),
      );
    });
    try {
      await start();
      return await stop;
    } finally {
      vscode.Disposable.from(...listeners).dispose();
    }
  }

  update(run: Status): void {
    this.received.set(run, Date.now());
    if (run.waiting_for === "review") this.whole(run);
    else if (!isActive(run)) this.wholes.delete(run.run);
    const before = this.get(run.run);
    const others = this.runs.filter((old) => old !== before);
    const stays = before && (before.status === "running" || run.status !== "running");
    this.reset(others.toSpliced(stays ? this.runs.indexOf(before) : 0, 0, run));
    if (run.status !== "running" && (!before || phase(before) !== phase(run))) {
      this.stopped.fire(run);
    }
    this.reported.fire(run);
  }

  /** Adds earlier runs. What was reported live is fresher, and stays. */
  addEarlier(history: Status[]): void {
    this.reset([...this.runs, ...history.filter((run) => !this.get(run.run))]);
  }

  reset(runs: Status[]): void {
    this.runs = runs.filter((run, place) => place < KEPT || isActive(run));
    this.changed.fire();
  }
}

function phase(run: Status): string {
  const { status, waiting_for, question, undone, reason, calls, diff } = run;
  return JSON.stringify([status, waiting_for, question, undone, reason, calls, diff]);
}
