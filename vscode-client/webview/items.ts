/** Shows each kind of item in a transcript. */

import type { RunView } from "../src/chat/messages";
import type {
  ChecksItem,
  Item,
  QuestionItem,
  StepsItem,
  TextItem,
  UserItem,
} from "../src/chat/transcript";
import type { Finding, Step } from "../src/server/protocol";
import { button, copyButton, element, fill, icon, withAttributes } from "./dom";
import { fileLink, withFileLinks } from "./fileLinks";
import { Folded } from "./folded";
import { post } from "./host";
import { Markdown } from "./markdown";
import { outcome } from "./outcome";
import { ToolRow } from "./toolRow";

const STEP_ICONS = {
  pending: "pending",
  running: "running",
  done: "pass",
  failed: "error",
} as const;
const VERDICTS = {
  passed: ["Checks passed", "pass", "good"],
  untested: ["Not tested", "warning", "warning"],
  partial: ["Partly checked", "warning", "warning"],
  failed: ["Checks failed", "error", "bad"],
  inconclusive: ["Checks inconclusive", "question", "warning"],
} as const;

/** The place of one item on the page. It keeps its state, such as a fold, as the item changes. */
export class ItemView {
  readonly element = element("div", "item");
  private markdown: Markdown | undefined;
  private fold: Folded | undefined;
  private tool: ToolRow | undefined;

  constructor(public item: Item) {
    this.element.dataset.kind = item.kind;
    this.element.tabIndex = -1;
  }

  render(run: RunView | undefined): void {
    const content = this.content(this.item, run);
    if (content === this.element.firstChild) return;
    const hadFocus = this.element.contains(document.activeElement);
    fill(this.element, content);
    if (hadFocus && document.hasFocus()) this.element.focus({ preventScroll: true });
  }

  private content(item: Item, run: RunView | undefined): HTMLElement | undefined {
    switch (item.kind) {
      case "user":
        return userMessage(item);
      case "text":
        return item.reasoning ? this.thinking(item) : this.reply(item);
      case "tool":
        (this.tool ??= new ToolRow()).show(item);
        return this.tool.element;
      case "steps":
        return steps(item, run);
      case "checks":
        return this.checks(item);
      case "question":
        return question(item, run);
      case "notice":
        return element("div", "line", icon("info"), element("span", "", item.text));
      case "outcome":
        return outcome(item, run);
      default:
        return undefined;
    }
  }

  private reply({ text }: TextItem): HTMLElement {
    (this.markdown ??= new Markdown()).show(text);
    const copy = () => ("text" in this.item ? this.item.text : "");
    return (
      this.element.querySelector<HTMLElement>(".reply") ??
      element("div", "reply", this.markdown.element, copyButton("Copy the message", copy))
    );
  }

  private thinking({ text }: TextItem): HTMLElement {
    const markdown = (this.markdown ??= new Markdown());
    const fold = (this.fold ??= new Folded());
    const latest = text.slice(-400).trim().split("\n").at(-1)?.replaceAll("**", "");
    const verb = element("span", "verb", "Thinking");
    fold.setSummary(icon("lightbulb"), verb, element("span", "subject prose", latest));
    fold.setBody(() => {
      markdown.show(text);
      return [markdown.element];
    });
    return fold.element;
  }

  private checks({ outcome, text, findings }: ChecksItem): HTMLElement {
    const [words, symbol, tone] = VERDICTS[outcome];
    const fold = (this.fold ??= new Folded());
    fold.element.className = `fold ${tone}`;
    fold.setSummary(
      icon(symbol),
      element("span", "verb", words),
      element("span", "subject prose", text),
    );
    fold.setBody(() => [element("p", "", text), findingList(findings)]);
    return fold.element;
  }
}

export function userMessage({ text, attachments }: Pick<UserItem, "text" | "attachments">) {
  const chips = attachments.map((label) => element("span", "chip", ...withFileLinks(label)));
  return element(
    "div",
    "user",
    element("h2", "unseen", "You said"),
    element("div", "words", text),
    chips.length > 0 && element("div", "chips", ...chips),
  );
}

/** Returns the steps that are more than the request itself, each with its depth. */
export function visibleSteps(all: Step[]): [step: Step, depth: number][] {
  const tops = all.filter((step) => step.parent === null).length;
  const depths = new Map<number | null, number>([[null, tops === 1 ? -2 : -1]]);
  for (const step of all) depths.set(step.id, (depths.get(step.parent) ?? 0) + 1);
  return all
    .map((step): [Step, number] => [step, depths.get(step.id) ?? 0])
    .filter(([, depth]) => depth >= 0);
}

function steps(item: StepsItem, run: RunView | undefined): HTMLElement {
  const shown = visibleSteps(item.steps);
  const rows = shown.map(([{ state, text, note }, depth]) => {
    const isPaused = state === "running" && run?.status !== "running";
    const mark = isPaused ? icon("pause", "paused") : icon(STEP_ICONS[state], state);
    const row = element("li", `line ${state}`, mark, element("span", "", text));
    row.style.marginLeft = `${Math.min(depth, 4)}em`;
    return withAttributes(row, { title: note, "aria-level": String(depth + 1) });
  });
  const done = shown.filter(([step]) => step.state === "done").length;
  const progress = element("span", "progress", `${done} of ${shown.length}`);
  return element(
    "div",
    "card steps",
    element("div", "card-title", icon("stack"), element("span", "", "Stack"), progress),
    element("ol", "", ...rows),
  );
}

function findingList(findings: Finding[]): HTMLElement {
  const rows = findings.map(({ path, line, severity, message }) =>
    element(
      "li",
      `line ${severity === "error" ? "bad" : severity}`,
      icon(severity, severity),
      element("span", "", path && fileLink(line ? `${path}:${line}` : path), path && " ", message),
    ),
  );
  return element("ul", "findings", ...rows);
}

function question(item: QuestionItem, run: RunView | undefined): HTMLElement {
  const isApproval = item.question_kind !== "open";
  const symbol = isApproval ? "shield" : "question";
  if (item.answer !== null || !run?.question) {
    const answer = element("strong", "", item.answer || "Not answered");
    return element("div", "line", icon(symbol), element("span", "words", item.text, " → ", answer));
  }
  const title = isApproval ? "Approval needed" : "Question";
  const choices = item.choices.map((value, at) =>
    button(
      at === 0 ? "primary" : "plain",
      () => post({ type: "act", command: "answer", run: item.run, value }),
      value,
    ),
  );
  const card = element(
    "section",
    "card waiting",
    element("div", "card-title", icon(symbol), element("span", "", title)),
    element("p", "words", item.text),
    choices.length > 0
      ? element("div", "buttons", ...choices)
      : element("p", "hint", "Type your answer below."),
  );
  return withAttributes(card, { "aria-label": title });
}
