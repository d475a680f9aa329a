/** The server's messages, as docs/lsp.md describes them. */

export interface Step {
  id: number;
  parent: number | null;
  text: string;
  state: "pending" | "running" | "done" | "failed";
  note: string;
}

export interface Finding {
  path: string;
  line: number;
  column: number;
  severity: "error" | "warning" | "info";
  message: string;
}

/** Lines count from 1. With a count of 0, `start` is the line after the gap. */
export interface Lines {
  start: number;
  count: number;
}

export interface Hunk {
  id: string;
  before: Lines;
  after: Lines;
}

export interface Change {
  path: string;
  before: string | null;
  after: string | null;
  hunks: Hunk[];
}

export interface Question {
  text: string;
  choices: string[];
}

export interface Ask extends Question {
  run: string | null;
  default: string | null;
}

export interface Status {
  run: string;
  kind: "run" | "check" | "script";
  root: string;
  conversation: string;
  request: string;
  reason: string;
  activity: string;
  answer: string;
  status: "running" | "waiting" | "done" | "failed" | "cancelled";
  waiting_for: "review" | "plan" | "step" | "question" | null;
  question: Question | null;
  stop_code: "checks" | "budget" | "approval" | "conflict" | "endpoint" | "setup" | null;
  verdict: "passed" | "untested" | "partial" | "failed" | "inconclusive" | null;
  /** The verdict, findings and evidence are those of the part that was last accepted. */
  verdict_is_of_part?: boolean;
  resumable: boolean;
  undone: boolean;
  steps: Step[];
  findings: Finding[];
  changes: Change[];
  changed: string[];
  proposed: string[];
  approvals: string[];
  setup_commands?: string[];
  notes: string[];
  calls: number;
  usage: { prompt_tokens: number; completion_tokens: number; estimated: boolean };
  cost: number;
  started: number;
  diff: string;
  commit: string | null;
  elapsed?: number;
  /** Another process is at work on it, so no message will tell when it stops. */
  elsewhere?: boolean;
  fix?: { kind: string } | null;
  unsaved?: string[];
  evidence: { not_run: { path: string; line: number }[] };
  evidence_line?: string;
}

export interface Options {
  trusted: boolean;
  review: boolean;
  plugin: true;
  settings: Record<string, unknown>;
  folders: Record<string, { python: string }>;
}
