/** What the extension and the chat's page tell each other. */

import type { Status } from "../server/protocol";
import type { Item, Summary, Update } from "./transcript";

export interface Span {
  start: { line: number; character: number };
  end: { line: number; character: number };
}

export type Attachment = { label: string } & (
  | { kind: "file"; uri: string; mention?: string }
  | { kind: "selection"; uri: string; range: Span; text: string }
  | { kind: "problems" }
  | { kind: "image"; mediaType: string; data: string }
);

/** A message that has not reached the server. */
export interface Draft {
  text: string;
  attachments: Attachment[];
  /** The model may only answer, and not change anything. */
  ask: boolean;
}

/** The commands that the page may run on one of its runs. */
export const RUN_COMMANDS = [
  ...["accept", "answer", "askForTest", "cancel", "commit", "fix"],
  ...["reject", "resume", "review", "step", "undo"],
] as const;

export type RunCommand = (typeof RUN_COMMANDS)[number];

/** A status without the files' texts. */
export interface RunView extends Omit<Status, "changes" | "diff" | "fix"> {
  /** The commands that apply to the run now. */
  commands: RunCommand[];
  /** Its state in a few words. */
  state: string;
  fix: { label: string; advice: string } | undefined;
}

export type ToPage =
  | { type: "conversation"; items: Item[]; runs: RunView[] }
  | { type: "updates"; updates: Update[] }
  | { type: "run"; run: RunView }
  | { type: "recent"; conversations: Summary[] }
  | { type: "model"; name: string }
  | { type: "draft"; draft: Draft }
  | { type: "editor"; attachment: Attachment | null }
  | { type: "focus"; attach: Attachment[] }
  | { type: "sent"; error: string | null }
  | { type: "problem"; text: string }
  | { type: "completions"; query: string; choices: Attachment[] }
  | { type: "existing"; paths: string[] };

export type FromPage =
  | { type: "ready" }
  | { type: "draft"; draft: Partial<Draft> }
  | { type: "send"; draft: Draft }
  | { type: "act"; command: RunCommand; run: string; path?: string; value?: string }
  | { type: "command"; command: "newChat" | "chatHistory" | "chooseModel" }
  | { type: "show"; conversation: Summary }
  | { type: "complete"; query: string }
  | { type: "find"; paths: string[] }
  | { type: "open"; path: string; line: number; last: number }
  | { type: "copy"; text: string };
