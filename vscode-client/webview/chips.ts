import type { Attachment } from "../src/chat/messages";
import { ATTACHMENT_ICONS } from "./completions";
import { announce, button, element, fill, icon, iconButton, withAttributes } from "./dom";

/** The attachments of the message being written, and the editor's file as a suggestion. */
export class Chips {
  readonly element = withAttributes(element("div", "chips"), {
    role: "group",
    "aria-label": "Attachments",
  });
  private attached: Attachment[] = [];
  private suggested: Attachment | null = null;

  /** `onChange` is called for the user's own changes, with the attachment that they removed. */
  constructor(private readonly onChange: (removed?: Attachment) => void) {}

  get all(): Attachment[] {
    return this.attached;
  }

  set(attachments: Attachment[]): void {
    this.attached = [...new Map(attachments.map((each) => [identity(each), each])).values()];
    this.render();
  }

  add(attachment: Attachment): void {
    this.set([...this.attached, attachment]);
    announce(`Attached ${attachment.label}`);
    this.onChange();
  }

  suggest(attachment: Attachment | null): void {
    const isSame = JSON.stringify(attachment) === JSON.stringify(this.suggested);
    this.suggested = attachment;
    if (!isSame) this.render();
  }

  private render(): void {
    const { suggested } = this;
    const isNew = suggested && !this.attached.some((each) => each.label === suggested.label);
    const chips = this.attached.map((each) => this.chip(each));
    fill(this.element, ...chips, isNew && this.suggestion(suggested));
  }

  private chip(attachment: Attachment): HTMLElement {
    const picture =
      attachment.kind === "image"
        ? withAttributes(element("img", ""), {
            src: `data:${attachment.mediaType};base64,${attachment.data}`,
            alt: "",
          })
        : icon(ATTACHMENT_ICONS[attachment.kind]);
    const remove = iconButton("close", `Remove ${attachment.label}`, () => {
      this.set(this.attached.filter((each) => each !== attachment));
      this.onChange(attachment);
    });
    return element("span", "chip", picture, element("span", "name", attachment.label), remove);
  }

  private suggestion(attachment: Attachment): HTMLElement {
    const name = element("span", "name", attachment.label);
    const label = `Attach ${attachment.label}`;
    const made = button("chip suggested", () => this.add(attachment), icon("add"), name);
    return withAttributes(made, { "aria-label": label, title: label });
  }
}

/** A request has one selection and one set of problems, so a second replaces the first. */
function identity(attachment: Attachment): string {
  if (attachment.kind === "file") return attachment.uri;
  return attachment.kind === "image" ? attachment.data : attachment.kind;
}
