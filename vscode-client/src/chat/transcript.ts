/** A conversation as the server sends it. docs/lsp.md describes the fields. */

import type { Finding, Status, Step } from "../server/protocol";

interface Base<Kind> {
  id: string;
  run: string;
  kind: Kind;
  text: string;
}

export interface UserItem extends Base<"user"> {
  attachments: string[];
}

export interface TextItem extends Base<"text"> {
  reasoning: boolean;
}

export interface ToolItem extends Base<"tool"> {
  name: string;
  label: string;
  arguments: string;
  path: string | null;
  state: "running" | "done" | "failed";
}

export interface StepsItem extends Omit<Base<"steps">, "text"> {
  steps: Step[];
}

export interface ChecksItem extends Base<"checks"> {
  outcome: NonNullable<Status["verdict"]>;
  findings: Finding[];
}

export interface QuestionItem extends Base<"question"> {
  choices: string[];
  question_kind: string;
  answer: string | null;
}

export interface ChangedFile {
  path: string;
  added: number;
  removed: number;
}

export interface OutcomeItem
  extends
    Base<"outcome">,
    Pick<Status, "status" | "waiting_for" | "stop_code" | "verdict" | "calls" | "cost"> {
  evidence: string;
  files: ChangedFile[];
  seconds: number;
}

export type Item =
  | UserItem
  | TextItem
  | ToolItem
  | StepsItem
  | ChecksItem
  | QuestionItem
  | Base<"notice">
  | OutcomeItem;

export type Update =
  { item: Item } | { id: string; append: string } | { id: string; removed: true };

export interface ConversationId {
  conversation: string;
  root: string;
}

export interface ChatChanged extends ConversationId {
  sequence: number;
  updates: Update[];
}

export interface Snapshot extends ConversationId {
  sequence: number;
  items: Item[];
  runs: Status[];
}

export interface Summary extends ConversationId {
  title: string;
  updated: number;
  status: Status;
}
