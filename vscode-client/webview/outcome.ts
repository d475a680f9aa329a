/** Shows how a job ended: its changed files, the evidence, and what the user can do next. */

import type { RunCommand, RunView } from "../src/chat/messages";
import type { ChangedFile, OutcomeItem } from "../src/chat/transcript";
import { count } from "../src/ui/format";
import { button, type Child, element, icon, iconButton, withAttributes } from "./dom";
import { withFileLinks } from "./fileLinks";
import { totals } from "./format";
import { post } from "./host";
import type { IconName } from "./icons";

/** `run` is the live status, which only a run's last outcome is given. */
export function outcome(item: OutcomeItem, run: RunView | undefined): HTMLElement {
  const spent = element("div", "totals", totals(item, item.seconds));
  const text = withoutEvidence(item.text, item.evidence);
  if (!run || run.status === "running") {
    return element("div", "line", icon("history"), element("span", "", text));
  }
  const isAnswer = item.status === "done" && item.files.length === 0 && !item.verdict;
  if (isAnswer) return spent;

  const [symbol, tone] = look(run);
  const actions = buttons(run);
  const card = element(
    "section",
    `card outcome ${tone}`,
    element("div", "card-title", icon(symbol), element("span", "", run.state)),
    element("p", "", ...withFileLinks(text)),
    run.fix && remark("lightbulb", run.fix.advice),
    item.evidence && remark("beaker", item.evidence, "evidence"),
    run.commands.includes("askForTest") && neverRan(run),
    ...run.approvals.map((each) => remark("shield", each, "warning")),
    ...run.notes.map((each) => remark("info", each)),
    item.files.length > 0 && fileList(item.files, run),
    actions.length > 0 && element("div", "buttons", ...actions),
  );
  return element("div", "", withAttributes(card, { "aria-label": run.state }), spent);
}

function withoutEvidence(reason: string, evidence: string): string {
  return reason.replace(evidence, "").trim();
}

function look(run: RunView): [icon: IconName, tone: string] {
  if (run.status === "failed") return ["error", "bad"];
  if (run.status === "cancelled") return ["cancelled", ""];
  if (run.undone) return ["undo", ""];
  if (run.waiting_for === "review") return ["review", "waiting"];
  if (run.status === "waiting") return ["pause", "waiting"];
  return run.verdict === "passed" ? ["pass", "good"] : ["check", ""];
}

function remark(symbol: IconName, text: string, classes = ""): HTMLElement {
  const words = element("span", "", ...withFileLinks(text));
  return element("div", `line ${classes}`, icon(symbol), words);
}

function neverRan(run: RunView): HTMLElement {
  const words = `${count(run.evidence.not_run.length, "changed line")} never ran. `;
  const ask = button("link", act("askForTest", run), "Ask for a test");
  return element("div", "line warning", icon("warning"), element("span", "", words, ask));
}

function act(command: RunCommand, { run }: RunView, path?: string): () => void {
  return () => post({ type: "act", command, run, path });
}

function buttons(run: RunView): HTMLElement[] {
  const inReview = run.waiting_for === "review";
  const several = run.proposed.length > 1 ? " All" : "";
  const accept: [RunCommand, string] = ["accept", inReview ? `Accept${several}` : "Accept Anyway…"];
  const offered: [RunCommand, string][] = [
    ["fix", run.fix?.label ?? ""],
    ["resume", run.waiting_for === "plan" ? "Run the Plan" : "Resume"],
    ...(run.status === "waiting" ? [["step", "Run One Step"] as [RunCommand, string]] : []),
    ...(inReview ? [accept] : []),
    ["review", "Review"],
    ...(inReview ? [] : [accept]),
    ["reject", `Reject${several}`],
    ["commit", "Commit"],
    ["undo", "Undo"],
  ];
  return offered
    .filter(([command]) => run.commands.includes(command))
    .map(([command, label], at) =>
      button(at === 0 && run.status !== "done" ? "primary" : "plain", act(command, run), label),
    );
}

function fileList(files: ChangedFile[], run: RunView): HTMLElement {
  const rows = files.map((file) => element("li", "", ...fileRow(file, run)));
  return withAttributes(element("ul", "files", ...rows), {
    "aria-label": count(files.length, "changed file"),
  });
}

function fileRow({ path, added, removed }: ChangedFile, run: RunView): Child[] {
  const cut = path.lastIndexOf("/");
  const waits = run.proposed.includes(path);
  const open = button(
    "file",
    act("review", run, path),
    element("span", "name", path.slice(cut + 1)),
    element("span", "folder", path.slice(0, Math.max(cut, 0))),
    added > 0 && element("span", "added", `+${added}`),
    removed > 0 && element("span", "removed", `−${removed}`),
  );
  open.disabled = !waits && (run.proposed.length > 0 || !run.changed.includes(path));
  const label = `Review ${path}: ${count(added, "line")} added, ${removed} removed`;
  withAttributes(open, { "aria-label": label, title: `Review ${path}` });
  if (!waits || run.waiting_for !== "review" || run.proposed.length < 2) return [open];
  return [
    open,
    iconButton("check", `Accept ${path}`, act("accept", run, path)),
    iconButton("close", `Reject ${path}`, act("reject", run, path)),
  ];
}
