import * as vscode from "vscode";

import type { Connection } from "./connection";
import type { Status } from "./protocol";
import { prompt } from "./questions";
import type { Requests } from "./requests";
import type { Review } from "./review";
import { type Action, applies, isVerified, type Runs } from "./runs";
import { shorten, standing } from "./wording";

type Handler = (run: Status, value?: string) => Promise<unknown>;

/** The commands that act on one run. */
export function runActions(
  connection: Connection,
  requests: Requests,
  review: Review,
): Record<Action, Handler> {
  const about = (run: Status) => ({ run: run.run, uri: vscode.Uri.file(run.root).toString() });
  const send = <Result>(command: string, run: Status, more = {}) =>
    connection.execute<Result>(command, { ...about(run), ...more });
  return {
    cancel: (run) => send("cancel", run),
    reject: (run) => send("reject", run),
    resume: (run) => send("resume", run),
    step: (run) => send("step", run),
    undo: (run) => send("undo", run),
    revise: (run) => requests.ask("revise", about(run)),
    review: async (run, path) => review.open(await send("status", run), path),
    async accept(run) {
      if (applies.accept(run) && !(await consents(run))) return;
      await review.close();
      await send("accept", run, { unverified: !isVerified(run) });
    },
    async answer(run, chosen) {
      const value = chosen ?? (run.question && (await prompt(run.question)));
      if (typeof value === "string") await send("answer", run, { value });
    },
    async show(run) {
      const { uri } = await send<{ uri: string }>("show", run, { open: false });
      await vscode.window.showTextDocument(vscode.Uri.parse(uri));
    },
  };
}

/** The latest run if the action fits it. An older one is never taken without asking. */
export async function chooseRun(runs: Runs, action: Action): Promise<Status> {
  const fitting = runs.all.filter(applies[action]);
  const [newest] = fitting;
  if (!newest) {
    void vscode.window.showInformationMessage(`Stepstack has no run to ${action}.`);
    throw new vscode.CancellationError();
  }
  if (newest === runs.all.find((run) => run === newest || run.kind !== "check")) return newest;
  const items = fitting.map((run) => {
    const [description, icon] = standing(run);
    const detail = new Date(run.started * 1000).toLocaleString();
    return { label: `$(${icon}) ${shorten(run.request, 80)}`, description, detail, run };
  });
  const picked = await vscode.window.showQuickPick(items, { placeHolder: `The run to ${action}` });
  if (!picked) throw new vscode.CancellationError();
  return picked.run;
}

async function consents(run: Status): Promise<boolean> {
  if (isVerified(run) && run.approvals.length === 0) return true;
  const message = isVerified(run)
    ? "This change weakens the project's checks."
    : "This change has not passed the checks.";
  const detail = run.approvals.join("\n") || run.reason;
  const pressed = vscode.window.showWarningMessage(
    message,
    { modal: true, detail },
    "Accept Anyway",
  );
  return (await pressed) !== undefined;
}
