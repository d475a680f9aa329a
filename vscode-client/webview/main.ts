/** The chat's page. It puts the parts together, and hands them the extension's messages. */

import type { Draft, ToPage } from "../src/chat/messages";
import { Activity } from "./activity";
import { Composer } from "./composer";
import { announcements, element, fill, icon, iconButton, withAttributes } from "./dom";
import { confirmFiles, forgetFiles } from "./fileLinks";
import { post } from "./host";
import { userMessage } from "./items";
import { Scroller } from "./scroller";
import { Transcript } from "./transcript";
import { Welcome } from "./welcome";

const transcript = new Transcript();
const activity = new Activity();
const welcome = new Welcome((text) => composer.write(text));
/** The messages that are on their way to the server, oldest first. */
const outgoing = element("div", "outgoing");
const problem = withAttributes(element("div", "problem"), { role: "alert" });
const scroller = new Scroller(welcome.element, transcript.element, outgoing);
const composer = new Composer({
  sent: showOutgoing,
  problem: showProblem,
  lastRequest: () => transcript.requests.at(-1),
});
const title = element("span", "subject prose");
const header = element(
  "header",
  "row",
  title,
  iconButton("history", "Earlier conversations", () =>
    post({ type: "command", command: "chatHistory" }),
  ),
  iconButton("add", "New conversation", () => post({ type: "command", command: "newChat" })),
);

function showOutgoing({ text, attachments }: Draft): void {
  outgoing.append(userMessage({ text, attachments: attachments.map(({ label }) => label) }));
  showProblem("");
  showWelcome();
  scroller.follow();
}

function hideOldestOutgoing(): void {
  outgoing.querySelector(".user:not([hidden])")?.setAttribute("hidden", "");
}

function showProblem(text: string): void {
  const dismiss = iconButton("close", "Dismiss", () => {
    showProblem("");
    composer.box.focus();
  });
  fill(problem, ...(text ? [icon("error"), element("span", "", text), dismiss] : []));
}

function showWelcome(): void {
  welcome.element.hidden = transcript.element.hasChildNodes() || outgoing.hasChildNodes();
}

function showLatestRun(): void {
  const runs = [...transcript.runs.values()].sort((one, other) => one.started - other.started);
  const latest = runs.findLast((run) => run.commands.includes("cancel")) ?? runs.at(-1);
  title.textContent = title.title = runs[0]?.request ?? "New conversation";
  activity.show(latest);
  composer.setRun(latest);
}

function receive(message: ToPage): void {
  switch (message.type) {
    case "conversation":
      forgetFiles();
      transcript.reset(message.items, message.runs);
      if (message.items.length > 0) hideOldestOutgoing();
      showWelcome();
      showLatestRun();
      scroller.follow();
      break;
    case "updates":
      for (const update of message.updates) {
        transcript.apply(update);
        if ("item" in update && update.item.kind === "user") hideOldestOutgoing();
      }
      break;
    case "run":
      transcript.setRun(message.run);
      showLatestRun();
      break;
    case "sent":
      outgoing.firstElementChild?.remove();
      composer.confirm(message.error === null);
      if (message.error !== null) showProblem(`Your message was not sent. ${message.error}`);
      showWelcome();
      break;
    case "focus":
      for (const attachment of message.attach) composer.chips.add(attachment);
      composer.box.focus();
      break;
    case "problem":
      showProblem(message.text);
      break;
    case "recent":
      welcome.showRecent(message.conversations);
      break;
    case "model":
      composer.setModel(message.name);
      break;
    case "draft":
      composer.restore(message.draft);
      break;
    case "editor":
      composer.chips.suggest(message.attachment);
      break;
    case "completions":
      composer.completions.offer(message.query, message.choices);
      break;
    case "existing":
      confirmFiles(message.paths);
      break;
  }
}

document.body.append(
  header,
  scroller.element,
  element("footer", "", activity.element, problem, composer.element),
  announcements,
);
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => receive(data));
window.addEventListener("focus", () => {
  if (document.activeElement === document.body) composer.box.focus();
});
document.addEventListener("keydown", (event) => {
  const inBox = event.target === composer.box;
  if (event.key === "Escape" && !inBox) composer.box.focus();
  else if (event.key === "ArrowUp" && inBox && (event.ctrlKey || event.metaKey)) {
    transcript.focusLast();
  } else return;
  event.preventDefault();
  event.stopPropagation();
});
post({ type: "ready" });
