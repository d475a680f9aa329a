import type { Status } from "../server/protocol";

const WAITING = {
  review: ["Ready for review", "git-pull-request"],
  plan: ["Plan ready", "list-ordered"],
  step: ["Paused", "debug-pause"],
  question: ["Has a question", "question"],
} as const;

const ENDED = {
  done: ["Done", "pass"],
  failed: ["Stopped", "error"],
  cancelled: ["Cancelled", "circle-slash"],
} as const;

/** Returns a few words on a run's state, and the icon for it. */
export function describeState(run: Status): readonly [words: string, icon: string] {
  if (run.status === "running") return [run.activity || "Working", "loading~spin"];
  if (run.status === "waiting") return WAITING[run.waiting_for ?? "step"];
  if (run.undone) return ["Undone", "discard"];
  if (run.stop_code === "approval") return ["Needs your approval", "shield"];
  return ENDED[run.status];
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function describeCost({ calls, usage, cost }: Status): string {
  const tokens = count(usage.prompt_tokens + usage.completion_tokens, "token");
  const parts = [count(calls, "call"), usage.estimated ? `about ${tokens}` : tokens];
  if (cost > 0) parts.push(`$${cost.toFixed(cost < 0.1 ? 4 : 2)}`);
  return parts.join(" · ");
}

export function describeDuration(seconds: number): string {
  const whole = Math.floor(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export function shorten(text: string, width: number): string {
  const characters = Array.from(text.trim().replace(/\s+/g, " "));
  const cut = characters.length > width ? [...characters.slice(0, width - 1), "…"] : characters;
  return cut.join("");
}

/** Breaks up Markdown links, so that a model's words cannot put a command in a notification. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
