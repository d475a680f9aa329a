import type { ToolItem } from "../src/chat/transcript";
import { codeBlock, highlighted } from "./code";
import { type Child, element, icon } from "./dom";
import { fileLink } from "./fileLinks";
import { Folded } from "./folded";
import { plainOutput } from "./format";
import type { IconName } from "./icons";

const TOOLS: Record<string, [verb: string, icon: IconName] | undefined> = {
  read: ["Read", "file"],
  search: ["Search", "search"],
  files: ["List", "list"],
  references: ["Find uses of", "search"],
  edit: ["Edit", "edit"],
  write: ["Write", "new-file"],
  patch: ["Patch", "edit"],
  rename: ["Rename", "edit"],
  move: ["Move", "arrow-right"],
  delete: ["Delete", "trash"],
  run: ["Run", "terminal"],
  check: ["Check", "beaker"],
  goal: ["Set goal", "target"],
  plan: ["Plan", "list"],
  ask: ["Ask", "question"],
  answer: ["Finish", "check"],
};
const TAIL_LINES = 6;
const LONGEST_OUTPUT = 50_000;

/** One tool call. While it runs, the end of its output shows even if the row is folded. */
export class ToolRow {
  private readonly fold = new Folded();
  private readonly tail = element("pre", "tail");
  private readonly output = element("pre", "output");
  private input: Child[] | undefined;
  private heading = "";
  readonly element = element("div", "", this.fold.element, this.tail);

  show(item: ToolItem): void {
    const heading = `${item.state} ${item.label}`;
    if (heading !== this.heading) this.fold.setSummary(...summary(item));
    this.heading = heading;
    this.element.className = `tool ${item.state}`;
    const live = item.state === "running" ? plainOutput(item.text.slice(-2000)) : "";
    this.tail.textContent = live.split("\n").slice(-TAIL_LINES).join("\n");
    this.fold.setBody(() => {
      this.input ??= describeInput(item);
      this.showOutput(item);
      return [...this.input, item.text && this.output];
    });
  }

  private showOutput({ text, state }: ToolItem): void {
    const { scrollTop, clientHeight, scrollHeight } = this.output;
    const follows = state === "running" && scrollTop + clientHeight >= scrollHeight - 4;
    const cut = text.length > LONGEST_OUTPUT ? "…\n" : "";
    this.output.textContent = cut + plainOutput(text.slice(-LONGEST_OUTPUT));
    if (follows) this.output.scrollTop = this.output.scrollHeight;
  }
}

function summary({ name, label, state }: ToolItem): Child[] {
  const [verb, symbol] = TOOLS[name] ?? [name.replace("__", ": "), "tool"];
  const subject = label.startsWith(name) ? label.slice(name.length).trim() : label;
  const target = element("span", "subject", subject);
  target.title = subject;
  const mark = state === "done" ? icon(symbol) : icon(state === "failed" ? "error" : state, state);
  return [mark, element("span", "verb", verb), target];
}

/** Shows a call's arguments in the form that suits them: a diff, a file, a command or JSON. */
function describeInput({ name, path, arguments: written }: ToolItem): Child[] {
  const given = parse(written);
  const text = (key: string) => (typeof given[key] === "string" ? given[key] : "");
  const language = path?.split(/[./]/).at(-1) ?? "";
  const file = path && element("div", "place", fileLink(path));
  switch (name) {
    case "edit":
      return [file, replacement(text("old"), text("new"), language)];
    case "write":
      return [file, codeBlock(text("content"), language)];
    case "patch":
      return [codeBlock(text("text"), "diff")];
    case "plan":
      return [codeBlock(text("code"), "plan")];
    case "run":
      return [codeBlock(text("command"), "bash")];
    case "read":
      return [file];
    default:
      return [
        file,
        Object.keys(given).length > 0 && codeBlock(JSON.stringify(given, null, 2), "json"),
      ];
  }
}

function replacement(before: string, after: string, language: string): HTMLElement {
  return element(
    "pre",
    "replacement",
    before && element("del", "", highlighted(before, language)),
    after && element("ins", "", highlighted(after, language)),
  );
}

function parse(written: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(written) as object) };
  } catch {
    return {};
  }
}
