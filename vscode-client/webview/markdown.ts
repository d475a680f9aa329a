/** Renders a model's Markdown. It has no raw HTML and no images, and links only to files and the web. */

import DOMPurify from "dompurify";
import MarkdownIt, { type Token } from "markdown-it";

import { codeBlock } from "./code";
import { element } from "./dom";
import { fileLink, withFileLinks } from "./fileLinks";

const WEB = /^(https?:\/\/|mailto:)/i;
// "cart.py:3" is a place in a file, although it reads like an address with a scheme.
const OTHER_ADDRESS = /^(\/\/|[a-z][a-z\d+.-]*:(?!\d+([-:]\d+)?$))/i;
const TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong ul";
const TABLE_TAGS = "table tbody td th thead tr";

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
// Otherwise "main.py" would be a link to a site in Paraguay.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
parser.validateLink = (address) => WEB.test(address) || !OTHER_ADDRESS.test(address);
const { escapeHtml } = parser.utils;
const { rules } = parser.renderer;
rules.image = (tokens, at) => {
  const address = tokens[at]?.attrGet("src") ?? "";
  return `<a href="${escapeHtml(address)}">${escapeHtml(tokens[at]?.content || address)}</a>`;
};
rules.th_open = rules.td_open = (tokens, at) => {
  const side = tokens[at]?.attrGet("style")?.replace("text-align:", "") ?? "left";
  return `<${tokens[at]?.tag ?? "td"} align="${side}">`;
};

/** A text that may grow. Only the blocks that changed are built again, so a selection stays. */
export class Markdown {
  readonly element = element("div", "markdown");
  private sources: string[] = [];

  show(text: string): void {
    const sources = blocksOf(parser.parse(text, {})).map((block) =>
      parser.renderer.render(block, parser.options, {}),
    );
    const shown = [...this.element.children];
    sources.forEach((source, at) => {
      if (source === this.sources[at]) return;
      const old = shown[at];
      if (old) old.replaceWith(build(source));
      else this.element.append(build(source));
    });
    for (const surplus of shown.slice(sources.length)) surplus.remove();
    this.sources = sources;
  }
}

/** Splits tokens into the top-level paragraphs, lists and so on. */
function blocksOf(tokens: Token[]): Token[][] {
  const blocks: Token[][] = [];
  for (const token of tokens) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1)?.push(token);
  }
  return blocks;
}

function build(html: string): HTMLElement {
  const clean = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: `${TAGS} ${TABLE_TAGS}`.split(" "),
    ALLOWED_ATTR: ["align", "class", "href", "start"],
    ALLOW_DATA_ATTR: false,
    // DOMPurify would drop "cart.py:3". No address but one of the web stays in an `href` below.
    ADD_URI_SAFE_ATTR: ["href"],
    RETURN_DOM_FRAGMENT: true,
  });
  const block = element("div", "", clean);
  for (const link of block.querySelectorAll("a")) {
    const address = link.getAttribute("href") ?? "";
    if (WEB.test(address)) link.title = address;
    else link.replaceWith(fileLink(parser.utils.lib.mdurl.decode(address), ...link.childNodes));
  }
  linkPaths(block);
  for (const pre of block.querySelectorAll("pre")) {
    const language = pre.firstElementChild?.className.replace("language-", "") ?? "";
    pre.replaceWith(codeBlock(pre.textContent, language));
  }
  return block;
}

function linkPaths(parent: Element): void {
  for (const child of [...parent.childNodes]) {
    if (child instanceof Text) child.replaceWith(...withFileLinks(child.data));
    else if (child instanceof Element && !child.matches("a, pre")) linkPaths(child);
  }
}
