import { element, iconButton } from "./dom";

const SLACK = 8;

/** A scrolling area that follows its growing content, until the user scrolls up. */
export class Scroller {
  readonly element: HTMLElement;
  private readonly viewport: HTMLElement;
  private readonly jump = iconButton("arrow-down", "Go to the latest", () => this.follow());
  private follows = true;
  private lastTop = 0;

  constructor(...children: HTMLElement[]) {
    const content = element("div", "content", ...children);
    this.viewport = element("div", "viewport", content);
    this.element = element("main", "scroller", this.viewport, this.jump);
    this.jump.classList.add("jump");
    this.jump.hidden = true;

    const sizes = new ResizeObserver(() => {
      if (this.follows) this.follow();
      else this.setFollows(this.atBottom);
    });
    sizes.observe(content);
    sizes.observe(this.viewport);
    this.viewport.addEventListener("scroll", () => this.scrolled(), { passive: true });
    // What the user unfolds must stay where it is.
    content.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("summary")) this.follows = false;
    });
  }

  follow(): void {
    this.setFollows(true);
    this.viewport.scrollTop = this.viewport.scrollHeight;
    this.lastTop = this.viewport.scrollTop;
  }

  private get atBottom(): boolean {
    const { scrollHeight, scrollTop, clientHeight } = this.viewport;
    return scrollHeight - scrollTop - clientHeight <= SLACK;
  }

  private scrolled(): void {
    const top = this.viewport.scrollTop;
    if (this.atBottom) this.setFollows(true);
    else if (top < this.lastTop) this.setFollows(false);
    this.lastTop = top;
  }

  private setFollows(follows: boolean): void {
    this.follows = follows;
    this.jump.hidden = follows;
  }
}
