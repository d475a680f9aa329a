import type { RunView } from "../src/chat/messages";
import type { Item, Update } from "../src/chat/transcript";
import { announce, element, withAttributes } from "./dom";
import { ItemView } from "./items";

const FRAME_BUDGET_MS = 8;
const FOLLOW_THE_RUN = ["outcome", "question", "steps"];

/** The conversation's items. A change rebuilds only its own item, at most once a frame. */
export class Transcript {
  // Streamed text would make a screen reader stutter, so whole messages are announced instead.
  readonly element = withAttributes(element("div", "transcript"), {
    role: "log",
    "aria-live": "off",
    "aria-label": "Conversation",
  });
  readonly runs = new Map<string, RunView>();
  private readonly views = new Map<string, ItemView>();
  private readonly lastOutcomes = new Map<string, ItemView>();
  private readonly stale = new Set<ItemView>();
  private unannounced: ItemView | undefined;

  constructor() {
    this.element.addEventListener("keydown", (event) => this.moveFocus(event));
  }

  get requests(): string[] {
    return [...this.views.values()].flatMap(({ item }) => (item.kind === "user" ? item.text : []));
  }

  reset(items: Item[], runs: RunView[]): void {
    for (const each of [this.runs, this.views, this.lastOutcomes, this.stale]) each.clear();
    this.element.replaceChildren();
    this.unannounced = undefined;
    for (const run of runs) this.runs.set(run.run, run);
    for (const item of items) this.put(item);
  }

  apply(update: Update): void {
    if ("item" in update) {
      const isNew = !this.views.has(update.item.id);
      const view = this.put(update.item);
      if (isNew) this.speak(view);
      return;
    }
    const view = this.views.get(update.id);
    if (!view) return;
    if ("removed" in update) {
      view.element.remove();
      this.views.delete(update.id);
      if (view === this.unannounced) this.unannounced = undefined;
    } else if ("text" in view.item) {
      view.item.text += update.append;
      this.invalidate(view);
    }
  }

  setRun(run: RunView): void {
    const before = this.runs.get(run.run);
    this.runs.set(run.run, run);
    if (before?.status === "running" && run.status === "running") return;
    for (const view of this.views.values()) {
      if (view.item.run === run.run && FOLLOW_THE_RUN.includes(view.item.kind)) {
        this.invalidate(view);
      }
    }
  }

  focusLast(): void {
    (this.element.lastElementChild as HTMLElement | null)?.focus();
  }

  private put(item: Item): ItemView {
    let view = this.views.get(item.id);
    if (!view) {
      view = new ItemView(item);
      this.views.set(item.id, view);
      this.element.append(view.element);
      if (item.kind === "outcome") {
        const earlier = this.lastOutcomes.get(item.run);
        if (earlier) this.invalidate(earlier);
        this.lastOutcomes.set(item.run, view);
      }
    }
    view.item = item;
    this.invalidate(view);
    return view;
  }

  private invalidate(view: ItemView): void {
    if (this.stale.size === 0) requestAnimationFrame(() => this.renderStale());
    this.stale.add(view);
  }

  /** Renders the newest first, and leaves the rest of a long conversation to later frames. */
  private renderStale(): void {
    const end = performance.now() + FRAME_BUDGET_MS;
    for (const view of [...this.stale].reverse()) {
      if (performance.now() > end) break;
      this.stale.delete(view);
      const { kind, run } = view.item;
      const isPast = kind === "outcome" && this.lastOutcomes.get(run) !== view;
      try {
        view.render(isPast ? undefined : this.runs.get(run));
      } catch (error) {
        reportError(error);
      }
    }
    if (this.stale.size > 0) requestAnimationFrame(() => this.renderStale());
  }

  /** Announces the reply that a new item ends, and the item itself if it needs attention. */
  private speak(view: ItemView): void {
    const { item } = view;
    if (item.kind === "user" || item.kind === "steps") return;
    if (this.unannounced?.item.kind === "text") announce(this.unannounced.item.text);
    this.unannounced = item.kind === "text" && !item.reasoning ? view : undefined;
    if (item.kind === "tool") announce(item.label);
    else if (item.kind !== "text") announce(item.text);
  }

  private moveFocus(event: KeyboardEvent): void {
    const from = (event.target as HTMLElement).closest(".item");
    const to = {
      ArrowUp: from?.previousElementSibling,
      ArrowDown: from?.nextElementSibling,
      Home: this.element.firstElementChild,
      End: this.element.lastElementChild,
    }[event.key];
    if (!(to instanceof HTMLElement) || event.shiftKey) return;
    event.preventDefault();
    (to.querySelector<HTMLElement>("summary") ?? to).focus();
  }
}
