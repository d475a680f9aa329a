import { count, describeDuration } from "../src/ui/format";

/** Returns a run's totals, such as "3 calls · $0.02 · 14 s". */
export function totals({ calls, cost }: { calls: number; cost: number }, seconds: number): string {
  const price = cost > 0 && `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
  return [calls > 0 && count(calls, "call"), price, describeDuration(seconds)]
    .filter(Boolean)
    .join(" · ");
}

export function age(time: number): string {
  const minutes = Math.floor((Date.now() / 1000 - time) / 60);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`;
}

/** Returns a command's output as a terminal would leave it: no colours, no overwritten lines. */
export function plainOutput(text: string): string {
  return (
    text
      // eslint-disable-next-line no-control-regex
      .replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "")
      .split("\n")
      .map((line) => line.split("\r").findLast(Boolean) ?? "")
      .join("\n")
      .trimEnd()
  );
}
