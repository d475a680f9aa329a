import type { RunView } from "../src/chat/messages";
import { element, icon } from "./dom";
import { totals } from "./format";
import { visibleSteps } from "./items";

/** The line that says what a run is doing, and for how long it has been at work. */
export class Activity {
  private readonly step = element("div", "current-step");
  private readonly doing = element("span", "subject prose");
  private readonly spent = element("span", "totals");
  readonly element = element(
    "div",
    "activity",
    this.step,
    element("div", "row", icon("running"), this.doing, this.spent),
  );
  private timer: number | undefined;

  constructor() {
    this.show(undefined);
  }

  show(run: RunView | undefined): void {
    clearInterval(this.timer);
    this.element.hidden = run?.status !== "running";
    if (run?.status !== "running") return;
    const steps = visibleSteps(run.steps).map(([step]) => step);
    const at = steps.findLastIndex((step) => step.state === "running");
    const current = steps[at];
    this.step.textContent = current ? `Step ${at + 1} of ${steps.length}: ${current.text}` : "";
    this.doing.textContent = run.state;
    const began = performance.now() / 1000 - (run.elapsed ?? 0);
    const tick = () => (this.spent.textContent = totals(run, performance.now() / 1000 - began));
    tick();
    this.timer = setInterval(tick, 500);
  }
}
