/** Builds elements. A string always becomes text, never markup. */

import { post } from "./host";
import { type IconName, ICONS } from "./icons";

const SVG = "http://www.w3.org/2000/svg";

export type Child = Node | string | false | null | undefined;
type Tags = HTMLElementTagNameMap;

export function element<Tag extends keyof Tags>(
  tag: Tag,
  classes: string,
  ...children: Child[]
): Tags[Tag] {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  fill(made, ...children);
  return made;
}

/** Replaces an element's children. Empty ones are left out. */
export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function withAttributes<Kind extends Element>(
  target: Kind,
  attributes: Record<string, string>,
): Kind {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

/** Returns an icon. Without a label, screen readers skip it. */
export function icon(name: IconName, label = ""): SVGElement {
  const made = document.createElementNS(SVG, "svg");
  made.append(withAttributes(document.createElementNS(SVG, "path"), { d: ICONS[name] }));
  return withAttributes(made, {
    class: `symbol symbol-${name}`,
    viewBox: "0 0 16 16",
    ...(label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" }),
  });
}

export function button(classes: string, press: () => void, ...content: Child[]) {
  const made = element("button", classes, ...content);
  made.type = "button";
  made.addEventListener("click", press);
  return made;
}

export function iconButton(name: IconName, label: string, press: () => void) {
  return withAttributes(button("icon", press, icon(name)), { "aria-label": label, title: label });
}

export function copyButton(label: string, text: () => string): HTMLButtonElement {
  const made = iconButton("copy", label, () => {
    post({ type: "copy", text: text() });
    announce("Copied");
    fill(made, icon("check"));
    setTimeout(() => fill(made, icon("copy")), 1500);
  });
  made.classList.add("copy");
  return made;
}

export const announcements = withAttributes(element("div", "unseen"), { "aria-live": "polite" });

/** Has a screen reader say something. */
export function announce(text: string): void {
  announcements.append(element("p", "", text));
  if (announcements.childElementCount > 5) announcements.firstElementChild?.remove();
}
