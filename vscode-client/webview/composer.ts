import type { Attachment, Draft, RunView } from "../src/chat/messages";
import { messageOf } from "../src/ui/format";
import { Chips } from "./chips";
import { Completions } from "./completions";
import { button, element, fill, icon, iconButton, withAttributes } from "./dom";
import { post } from "./host";
import { IMAGE_TYPES, readImage } from "./images";

interface Listeners {
  sent: (draft: Draft) => void;
  problem: (text: string) => void;
  /** Returns the conversation's last request. */
  lastRequest: () => string | undefined;
}

/** The box in which the user writes, with its attachments and buttons. */
export class Composer {
  readonly element: HTMLElement;
  readonly box = withAttributes(element("textarea", ""), { rows: "1", "aria-label": "Message" });
  readonly chips = new Chips((removed) => this.attachmentsChanged(removed));
  readonly completions = new Completions(this.box, (choice) => this.chips.add(choice));
  /** A hidden copy of the text, which gives the box its height. */
  private readonly copy = element("div", "");
  private readonly mode = button("pill", () => this.setAsk(!this.ask));
  private readonly model = button("pill model", () =>
    post({ type: "command", command: "chooseModel" }),
  );
  private readonly stop = iconButton("stop", "Stop", () => this.cancel());
  private readonly submit = iconButton("arrow-up", "Send", () => this.send());
  private ask = false;
  private run: RunView | undefined;
  /** Messages on their way. They stay in the saved draft until the server has them. */
  private readonly unconfirmed: Draft[] = [];

  constructor(private readonly listeners: Listeners) {
    this.submit.classList.add("primary");
    this.stop.classList.add("stop");
    const tools = [
      iconButton("mention", "Attach a file, the selection or problems", () => this.mention()),
      iconButton("image", "Attach an image", () => this.chooseImages()),
    ];
    this.element = element(
      "div",
      "composer",
      this.completions.element,
      this.chips.element,
      element("div", "box", this.copy, this.box),
      element("div", "toolbar", this.mode, this.model, ...tools, this.stop, this.submit),
    );
    this.box.addEventListener("input", () => this.textChanged());
    this.box.addEventListener("keydown", (event) => this.keyPressed(event));
    this.box.addEventListener("paste", (event) => {
      // Text copied from an office program comes with a picture of itself.
      if (!event.clipboardData?.getData("text/plain")) this.takeFiles(event, event.clipboardData);
    });
    this.element.addEventListener("dragover", (event) => event.preventDefault());
    this.element.addEventListener("drop", (event) => this.takeFiles(event, event.dataTransfer));
    this.setModel("");
    this.render();
  }

  /** Puts a draft before whatever the user has written since. */
  restore(draft: Draft): void {
    const { text, attachments } = joined([draft, this.draft]);
    this.box.value = text;
    this.ask = draft.ask;
    this.chips.set(attachments);
    this.render();
  }

  write(text: string): void {
    this.box.value = text;
    this.box.focus();
    this.textChanged();
  }

  /** Takes note that the oldest message on its way has arrived, or else brings it back. */
  confirm(arrived: boolean): void {
    const draft = this.unconfirmed.shift();
    if (draft && !arrived) this.restore(draft);
    this.save();
  }

  setModel(name: string): void {
    fill(this.model, element("span", "name", name || "Model"), icon("chevron-down"));
    withAttributes(this.model, { title: "Choose the endpoint and model" });
  }

  /** `run` is the conversation's latest. */
  setRun(run: RunView | undefined): void {
    this.run = run;
    this.render();
  }

  private get draft(): Draft {
    return { text: this.box.value, attachments: this.chips.all, ask: this.ask };
  }

  private render(): void {
    const canStop = this.run?.commands.includes("cancel") ?? false;
    if (!canStop && document.activeElement === this.stop) this.box.focus();
    this.stop.hidden = !canStop;
    this.submit.disabled = !this.box.value.trim();
    this.copy.textContent = `${this.box.value} `;
    this.box.placeholder = this.placeholder();
    if (this.mode.ariaPressed === String(this.ask)) return;
    const label = this.ask ? "Ask" : "Edit";
    fill(this.mode, icon(this.ask ? "comment" : "edit"), label);
    withAttributes(this.mode, {
      "aria-pressed": String(this.ask),
      "aria-label": "Ask only",
      title: this.ask
        ? "Stepstack only answers. Click to let it propose changes."
        : "Stepstack may propose changes. Click to only ask.",
    });
  }

  private placeholder(): string {
    if (this.run?.question?.choices.length === 0) return "Type your answer";
    if (this.run?.commands.includes("cancel")) return "Add to the request while it runs";
    if (this.ask) return "Ask about the code";
    if (this.run?.waiting_for === "review") return "Say what should be different";
    return this.run ? "Follow up" : "Describe a change, or ask";
  }

  private keyPressed(event: KeyboardEvent): void {
    if (event.isComposing) return;
    const isPlain = !event.shiftKey && !event.altKey;
    if (this.completions.takes(event)) event.stopPropagation();
    else if (event.key === "Enter" && isPlain) this.send();
    else if (
      event.key === "ArrowUp" &&
      isPlain &&
      !event.ctrlKey &&
      !event.metaKey &&
      !this.box.value
    ) {
      this.write(this.listeners.lastRequest() ?? "");
    } else return;
    event.preventDefault();
  }

  private send(): void {
    const draft = { ...this.draft, text: this.box.value.trim() };
    if (!draft.text) return;
    this.unconfirmed.push(draft);
    post({ type: "send", draft });
    this.listeners.sent(draft);
    this.chips.set([]);
    this.write("");
  }

  private cancel(): void {
    if (this.run) post({ type: "act", command: "cancel", run: this.run.run });
  }

  private setAsk(ask: boolean): void {
    this.ask = ask;
    this.render();
    post({ type: "draft", draft: { ask } });
  }

  private mention(): void {
    const { value, selectionEnd } = this.box;
    const mark = /\S/.test(value.charAt(selectionEnd - 1)) ? " @" : "@";
    this.box.focus();
    this.box.setRangeText(mark, selectionEnd, selectionEnd, "end");
    this.box.dispatchEvent(new Event("input"));
  }

  private chooseImages(): void {
    const chooser = withAttributes(element("input", ""), {
      type: "file",
      multiple: "",
      accept: IMAGE_TYPES.join(),
    });
    chooser.addEventListener("change", (event) => this.takeFiles(event, chooser));
    chooser.click();
  }

  private takeFiles(event: Event, source: { files: FileList | null } | null): void {
    for (const file of source?.files ?? []) {
      event.preventDefault();
      readImage(file).then(
        (image) => this.chips.add(image),
        (error: unknown) => this.listeners.problem(messageOf(error)),
      );
    }
  }

  /** A file that was attached with `@` goes when its mention is deleted. */
  private textChanged(): void {
    const kept = this.chips.all.filter((each) => this.box.value.includes(mentionOf(each)));
    this.render();
    if (kept.length < this.chips.all.length) {
      this.chips.set(kept);
      this.save();
    } else {
      post({ type: "draft", draft: { text: joined([...this.unconfirmed, this.draft]).text } });
    }
  }

  private attachmentsChanged(removed: Attachment | undefined): void {
    const mention = removed && mentionOf(removed);
    if (mention) this.box.value = `${this.box.value} `.replaceAll(`${mention} `, "").trimEnd();
    this.box.focus();
    this.render();
    this.save();
  }

  private save(): void {
    post({ type: "draft", draft: joined([...this.unconfirmed, this.draft]) });
  }
}

function mentionOf(attachment: Attachment): string {
  return attachment.kind === "file" && attachment.mention ? `@${attachment.mention}` : "";
}

function joined(drafts: Draft[]): Omit<Draft, "ask"> {
  const texts = drafts.map(({ text }) => text).filter(Boolean);
  return { text: texts.join("\n\n"), attachments: drafts.flatMap((each) => each.attachments) };
}
