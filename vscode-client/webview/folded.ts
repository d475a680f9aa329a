import { type Child, element, fill, icon } from "./dom";

/** A row that unfolds. Its body is built only while it is open. */
export class Folded {
  readonly element: HTMLDetailsElement;
  private readonly summary = element("summary", "row");
  private readonly body = element("div", "fold-body");
  private build: () => Child[] = () => [];

  constructor() {
    this.element = element("details", "fold", this.summary, this.body);
    this.element.addEventListener("toggle", () => this.fillBody());
  }

  setSummary(...content: Child[]): void {
    const arrow = icon("chevron-right");
    arrow.classList.add("arrow");
    fill(this.summary, ...content, arrow);
  }

  setBody(build: () => Child[]): void {
    this.build = build;
    this.fillBody();
  }

  private fillBody(): void {
    if (!this.element.open) return;
    const content = this.build().filter(Boolean);
    // Putting a child back would lose its scroll position and its focus.
    const isSame = (child: Child, at: number) => child === this.body.childNodes[at];
    if (content.length === this.body.childNodes.length && content.every(isSame)) return;
    fill(this.body, ...content);
  }
}
