import type { Attachment } from "../src/chat/messages";
import { announce, element, fill, icon, withAttributes } from "./dom";
import { post } from "./host";

export const ATTACHMENT_ICONS = {
  file: "file",
  selection: "list",
  problems: "warning",
  image: "image",
} as const;

/** The list that opens when the user types `@`. */
export class Completions {
  readonly element = withAttributes(element("ul", "completions"), {
    id: "completions",
    role: "listbox",
    "aria-label": "Things to attach",
  });
  private query: string | undefined;
  private choices: Attachment[] = [];
  private active = 0;
  /** The choices are those of an earlier query. */
  private isStale = false;
  private picksWhenFresh = false;

  constructor(
    private readonly box: HTMLTextAreaElement,
    private readonly onPick: (choice: Attachment) => void,
  ) {
    withAttributes(box, { "aria-controls": "completions", "aria-autocomplete": "list" });
    box.addEventListener("input", () => this.update());
    box.addEventListener("blur", () => this.close());
    box.addEventListener("click", () => this.close());
    // The box must keep the focus when a choice is clicked.
    this.element.addEventListener("mousedown", (event) => event.preventDefault());
    this.close();
  }

  /** Asks for the choices that fit the `@` word before the cursor. */
  update(): void {
    const before = this.box.value.slice(0, this.box.selectionStart);
    this.query = /(?:^|\s)@(\S*)$/.exec(before)?.[1];
    if (this.query === undefined) {
      this.close();
      return;
    }
    this.isStale = true;
    post({ type: "complete", query: this.query });
  }

  offer(query: string, choices: Attachment[]): void {
    if (query !== this.query) return;
    this.isStale = false;
    this.choices = choices;
    this.element.hidden = false;
    const none = withAttributes(element("li", "hint", "No file matches."), { role: "none" });
    fill(this.element, ...choices.map((each, at) => this.row(each, at)), !choices[0] && none);
    if (!choices[0]) announce("No file matches.");
    this.activate(0);
    if (this.picksWhenFresh) this.pick(0);
  }

  /** Returns whether the key was meant for the list. */
  takes({ key }: KeyboardEvent): boolean {
    if (this.query === undefined) return false;
    const total = this.choices.length;
    if (key === "Escape") this.close();
    else if (key === "ArrowDown" && total > 0) this.activate((this.active + 1) % total);
    else if (key === "ArrowUp" && total > 0) this.activate((this.active + total - 1) % total);
    else if ((key === "Enter" || key === "Tab") && this.isStale) this.picksWhenFresh = true;
    else if ((key === "Enter" || key === "Tab") && total > 0) this.pick(this.active);
    else {
      if (["ArrowLeft", "ArrowRight", "Home", "End", "Enter"].includes(key)) this.close();
      return false;
    }
    return true;
  }

  private row(choice: Attachment, at: number): HTMLElement {
    const path = choice.kind === "file" ? (choice.mention ?? "") : choice.kind;
    const row = element(
      "li",
      "",
      icon(ATTACHMENT_ICONS[choice.kind]),
      element("span", "name", choice.label),
      element("span", "folder", choice.kind === "file" ? path.replace(/\/?[^/]*$/, "") : path),
    );
    row.addEventListener("click", () => this.pick(at));
    return withAttributes(row, { role: "option", id: `choice-${at}` });
  }

  private activate(active: number): void {
    this.active = active;
    this.box.removeAttribute("aria-activedescendant");
    this.element.querySelectorAll("[role=option]").forEach((row, at) => {
      row.setAttribute("aria-selected", String(at === active));
      if (at !== active) return;
      this.box.setAttribute("aria-activedescendant", row.id);
      row.scrollIntoView({ block: "nearest" });
    });
  }

  private pick(at: number): void {
    const choice = this.choices[at];
    const end = this.box.selectionStart;
    const start = end - (this.query ?? "").length - 1;
    this.close();
    if (!choice) return;
    const mention = choice.kind === "file" ? `@${choice.mention ?? choice.label} ` : "";
    this.box.setRangeText(mention, start, end, "end");
    this.onPick(choice);
  }

  private close(): void {
    this.query = undefined;
    this.choices = [];
    this.picksWhenFresh = false;
    this.element.hidden = true;
    this.box.removeAttribute("aria-activedescendant");
  }
}
