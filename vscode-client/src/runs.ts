import * as vscode from "vscode";

import type { Status } from "./server/protocol";

const KEPT = 20;

export const isActive = (run: Status) => run.status === "running" || run.status === "waiting";

export const isVerified = (run: Status) =>
  run.verdict === "passed" || run.verdict === "untested" || run.verdict === "partial";

const hasProposal = (run: Status) => run.status !== "running" && run.proposed.length > 0;
const isDelivered = (run: Status) =>
  run.status !== "running" && run.changed.length > 0 && !run.undone;
export const isPaused = (run: Status) => run.waiting_for === "plan" || run.waiting_for === "step";
const canResume = (run: Status) => isPaused(run) || (run.resumable && !isActive(run));

/** Which runs each command applies to. */
export const applies = {
  accept: hasProposal,
  answer: (run) => run.question !== null,
  cancel: (run) => run.status === "running" || run.waiting_for === "question",
  commit: isDelivered,
  reject: (run) => hasProposal(run) || isPaused(run),
  resume: canResume,
  review: hasProposal,
  revise: (run) => run.kind === "run" && (hasProposal(run) || run.status === "done"),
  show: () => true,
  step: canResume,
  undo: isDelivered,
} satisfies Record<string, (run: Status) => boolean>;

export type Action = keyof typeof applies;

/** The recent runs, as the server last reported them. */
export class Runs {
  private runs: Status[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly stopped = new vscode.EventEmitter<Status>();
  readonly onDidChange = this.changed.event;
  /** A run has just ended, or begun to wait. */
  readonly onDidStop = this.stopped.event;

  /** The run that was last set to work comes first. */
  get all(): readonly Status[] {
    return this.runs;
  }

  get(id: string): Status | undefined {
    return this.runs.find((run) => run.run === id);
  }

  update(run: Status): void {
    const before = this.get(run.run);
    const others = this.runs.filter((old) => old !== before);
    const stays = before && (before.status === "running" || run.status !== "running");
    this.reset(others.toSpliced(stays ? this.runs.indexOf(before) : 0, 0, run));
    if (run.status !== "running" && (!before || phase(before) !== phase(run))) {
      this.stopped.fire(run);
    }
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
  return JSON.stringify([run.status, run.waiting_for, run.question, run.undone, run.reason]);
}
