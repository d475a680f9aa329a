/** Turns the paths in a text into links, once the extension has said that the files exist. */

import { element } from "./dom";
import { post } from "./host";

const PLACE = /^(?<path>.+?)(?:(?::|#L)(?<line>\d+)(?:-L?(?<last>\d+)|:\d+)?|::\S+)?$/s;
const IN_PROSE =
  /(?<![\p{L}\p{N}_./\\-])[\p{L}\p{N}_./\\-]{1,200}\.[a-z]\w{0,9}(?::\d+(?:[-:]\d+)?)?/giu;

const existing = new Set<string>();
const asked = new Set<string>();

/** Returns a link to a place such as "cart.py:3-9". It is plain text if there is no such file. */
export function fileLink(place: string, ...content: (Node | string)[]): HTMLAnchorElement {
  const { path = place, line = 0, last = 0 } = PLACE.exec(place)?.groups ?? {};
  const link = element("a", "", ...(content.length > 0 ? content : [place]));
  link.dataset.path = path;
  link.addEventListener("click", (event) => {
    if (!link.href) return;
    event.preventDefault();
    event.stopPropagation();
    post({ type: "open", path, line: Number(line), last: Number(last) });
  });
  if (existing.has(path)) enable(link);
  else ask(path);
  return link;
}

/** Returns the pieces of a plain text, with each word that looks like a path as a link. */
export function withFileLinks(text: string): (Node | string)[] {
  const pieces: (Node | string)[] = [];
  let done = 0;
  for (const { 0: place, index } of text.matchAll(IN_PROSE)) {
    pieces.push(text.slice(done, index), fileLink(place));
    done = index + place.length;
  }
  return [...pieces, text.slice(done)];
}

export function confirmFiles(paths: string[]): void {
  if (paths.length === 0) return;
  for (const path of paths) existing.add(path);
  for (const link of document.querySelectorAll<HTMLAnchorElement>("a[data-path]:not([href])")) {
    if (existing.has(link.dataset.path ?? "")) enable(link);
  }
}

export function forgetFiles(): void {
  existing.clear();
}

function enable(link: HTMLAnchorElement): void {
  link.href = "#";
  link.title = `Open ${link.dataset.path ?? ""}`;
}

function ask(path: string): void {
  if (asked.size === 0) {
    setTimeout(() => {
      post({ type: "find", paths: [...asked] });
      asked.clear();
    }, 50);
  }
  asked.add(path);
}
