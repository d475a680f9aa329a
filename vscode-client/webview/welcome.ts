import type { Summary } from "../src/chat/transcript";
import { button, element, fill, icon } from "./dom";
import { age } from "./format";
import { post } from "./host";
import type { IconName } from "./icons";

const EXAMPLES = [
  ["comment", "Explain how this project is laid out"],
  ["beaker", "Make the failing tests pass"],
  ["search", "Find a bug, and prove it with a test"],
] as const;

const STATE_ICONS: Record<Summary["status"]["status"], [icon: IconName, label: string]> = {
  running: ["running", "running"],
  waiting: ["review", "waits for you"],
  done: ["comment", ""],
  failed: ["error", "stopped"],
  cancelled: ["cancelled", "cancelled"],
};

/** What an empty conversation shows: what Stepstack does, some requests to try, and recent work. */
export class Welcome {
  readonly element: HTMLElement;
  private readonly recent = element("nav", "recent");

  constructor(write: (text: string) => void) {
    const key = (text: string) => element("kbd", "", text);
    const modifier = navigator.userAgent.includes("Macintosh") ? "Cmd" : "Ctrl";
    const examples = EXAMPLES.map(([symbol, text]) =>
      button("example", () => write(text), icon(symbol), text),
    );
    this.element = element(
      "div",
      "welcome",
      icon("stack"),
      element("h1", "", "What should change?"),
      element(
        "p",
        "",
        "Stepstack works in a private copy of your project, and offers only edits that passed your checks.",
      ),
      element("div", "examples", ...examples),
      element(
        "p",
        "hint",
        key("@"),
        " attaches a file, ",
        key(`${modifier}+K L`),
        " the selection.",
      ),
      this.recent,
    );
    this.element.hidden = true;
  }

  showRecent(conversations: Summary[]): void {
    const rows = conversations.map((conversation) =>
      button(
        "row",
        () => post({ type: "show", conversation }),
        icon(...STATE_ICONS[conversation.status.status]),
        element("span", "subject prose", conversation.title),
        element("span", "totals", age(conversation.updated)),
      ),
    );
    fill(this.recent, rows.length > 0 && element("h2", "", "Recent"), ...rows);
  }
}
