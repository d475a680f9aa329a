import * as vscode from "vscode";

import { applies, type Runs } from "../runs";
import type { Status } from "../server/protocol";
import { confirmApprovals } from "./confirmations";

export type Verb = "accept" | "reject";

/** A file, or one hunk of it. */
export interface Part {
  path: string;
  hunk?: string;
}

interface Decision extends Part {
  verb: Verb;
}

type Send = (verb: Verb, run: Status, selection: object) => Promise<unknown>;

/**
 * Sends the user's decisions on parts of a change. Checking a part takes time, so those made
 * meanwhile wait their turn, and then go together.
 */
export class Decisions {
  private readonly queues = new Map<string, Decision[]>();
  private readonly draining = new Map<string, Promise<void>>();
  private failed: { run: Status; parts: Part[] } | undefined;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly runs: Runs,
    private readonly send: Send,
  ) {}

  isBusy({ run }: Status): boolean {
    return this.queues.has(run);
  }

  /** Returns the decision on a part that is not carried out yet. */
  pending({ run }: Status, part: Part): Verb | undefined {
    return this.queues.get(run)?.find((each) => covers(each, part))?.verb;
  }

  /** Whether the part is among those that were last accepted, and did not pass. */
  hasFailed({ run }: Status, part: Part): boolean {
    if (this.failed?.run.run !== run || !this.runs.isCurrent(this.failed.run)) return false;
    return this.failed.parts.some((each) => covers(each, part));
  }

  /** Waits until a run's decisions are carried out, and cancels the command if they were not. */
  async settled(run: string): Promise<void> {
    await this.draining.get(run)?.catch(() => {
      throw new vscode.CancellationError();
    });
  }

  async decide(verb: Verb, run: Status, parts: Part[]): Promise<void> {
    const fresh = parts.filter((part) => !this.pending(run, part));
    const waiting = this.queues.get(run.run);
    const queue = waiting ?? [];
    queue.push(...fresh.map((part) => ({ ...part, verb })));
    this.queues.set(run.run, queue);
    this.changed.fire();
    if (waiting) return;
    try {
      this.draining.set(run.run, this.drain(run, queue));
      await this.draining.get(run.run);
    } finally {
      this.queues.delete(run.run);
      this.draining.delete(run.run);
      this.changed.fire();
    }
  }

  private async drain(run: Status, queue: Decision[]): Promise<void> {
    for (let first = queue[0]; first; first = queue[0]) {
      const { verb } = first;
      const batch = queue.filter((each) => each.verb === verb);
      if (verb === "accept" && !(await confirmApprovals(this.runs.whole(run)))) {
        throw new vscode.CancellationError();
      }
      const selection = {
        paths: batch.flatMap(({ path, hunk }) => (hunk ? [] : path)),
        hunks: batch.flatMap(({ hunk }) => hunk ?? []),
      };
      const after = await this.runs.nextStop(run.run, () => this.send(verb, run, selection));
      if (!after || !applies.review(after)) return;
      const waits = (part: Part) => isProposed(after, part);
      if (after.stop_code) this.failed = { run: after, parts: batch.filter(waits) };
      queue.splice(0, Infinity, ...queue.filter((each) => !batch.includes(each) && waits(each)));
      this.changed.fire();
    }
  }
}

function covers(whole: Part, part: Part): boolean {
  return whole.path === part.path && (whole.hunk === undefined || whole.hunk === part.hunk);
}

function isProposed({ changes }: Status, { path, hunk }: Part): boolean {
  const change = changes.find((each) => each.path === path);
  return change !== undefined && (!hunk || change.hunks.some(({ id }) => id === hunk));
}
