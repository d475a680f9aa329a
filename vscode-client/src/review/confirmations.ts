/** Asks before a decision that the user may regret. */

import * as vscode from "vscode";

import { isPaused, isVerified } from "../runs";
import type { Status } from "../server/protocol";
import { shorten } from "../ui/format";

const ANYWAY = "Accept Anyway";
const approved = new WeakSet<Status>();

function warn(message: string, detail: string, ...buttons: string[]) {
  return vscode.window.showWarningMessage(message, { modal: true, detail }, ...buttons);
}

/** Asks before a plan's finished steps are dropped, since they were never offered as a change. */
export async function confirmRejection(run: Status): Promise<boolean> {
  if (!isPaused(run) || run.proposed.length === 0) return true;
  const pressed = await warn(
    `Drop the finished steps of the plan "${shorten(run.request, 60)}"?`,
    `Their changes to ${run.proposed.join(", ")} will be lost.`,
    "Drop the Steps",
  );
  return pressed !== undefined;
}

/** Asks, once for all of its parts, before a change that weakens the checks is accepted. */
export async function confirmApprovals(run: Status): Promise<boolean> {
  if (run.approvals.length === 0 || approved.has(run)) return true;
  const detail = run.approvals.join("\n");
  if (await warn("This change weakens the project's checks.", detail, ANYWAY)) approved.add(run);
  return approved.has(run);
}

/** Returns how all that waits is to be accepted, or undefined if the user backs out. */
export async function confirmAcceptance(
  run: Status,
  whole: Status,
): Promise<{ unverified: boolean } | undefined> {
  const waits = run.waiting_for === "review";
  // The server checks again what is left after a part, so that needs no warning.
  const isRed = waits ? run.stop_code === "checks" && !run.verdict_is_of_part : !isVerified(run);
  if (!isRed) {
    const isApproved = await confirmApprovals(run.approvals.length > 0 ? run : whole);
    return isApproved ? { unverified: false } : undefined;
  }
  const detail = [run.reason, ...run.approvals].join("\n");
  const buttons = waits ? ["Check Again", ANYWAY] : [ANYWAY];
  const pressed = await warn("This change has not passed the checks.", detail, ...buttons);
  return pressed ? { unverified: pressed === ANYWAY } : undefined;
}
