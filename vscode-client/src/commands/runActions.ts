import * as vscode from "vscode";

import { confirmAcceptance, confirmRejection } from "../review/confirmations";
import type { Decisions } from "../review/decisions";
import { testRequest } from "../review/evidence";
import type { Review } from "../review/review";
import { about, type Action, applies, type Runs, type Target } from "../runs";
import type { Connection } from "../server/connection";
import type { Status } from "../server/protocol";
import { describeFix } from "../setup/fixes";
import { prompt } from "../ui/questions";
import { saveDelivered } from "../ui/unsaved";
import type { Requests } from "./requests";

type Handler = (run: Status, target: Target, value?: string) => Promise<unknown>;

/** Returns the handlers of the commands that act on one run. */
export function runActions(
  context: vscode.ExtensionContext,
  runs: Runs,
  connection: Connection,
  requests: Requests,
  review: Review,
  decisions: Decisions,
): Record<Action, Handler> {
  const send = <Result>(command: string, run: Status, more = {}) =>
    connection.execute<Result>(command, { ...about(run), ...more });
  return {
    cancel: (run) => send("cancel", run),
    resume: (run) => send("resume", run),
    step: (run) => send("step", run),
    commit: (run) => send("commit", run),
    undo: (run) => send("undo", run),
    save: saveDelivered,
    revise: (run) => requests.ask(run.status === "failed" ? "hint" : "revise", about(run)),
    askForTest: (run, target) =>
      requests.send("revise", { ...about(run), request: testRequest(run, target) }),
    async fix(run) {
      const isFixed = (await describeFix(run)?.apply(context, run)) !== false;
      if (isFixed && applies.resume(run)) await send("resume", run);
    },
    review: async (run, { path }) => review.open(await send("status", run), path),
    async accept(run, { path, hunk }) {
      if (path) return decisions.decide("accept", run, [{ path, hunk }]);
      const how = applies.accept(run) ? await confirmAcceptance(run, runs.whole(run)) : {};
      if (!how) return;
      await review.close();
      await send("accept", run, how);
    },
    async reject(run, { path, hunk }) {
      if (path) return decisions.decide("reject", run, [{ path, hunk }]);
      if (await confirmRejection(run)) await send("reject", run);
    },
    async answer(run, _target, chosen) {
      const value = chosen ?? (run.question && (await prompt(run.question)));
      if (typeof value === "string") await send("answer", run, { value });
    },
    async show(run) {
      const { uri } = await send<{ uri: string }>("show", run, { open: false });
      await vscode.window.showTextDocument(vscode.Uri.parse(uri));
    },
  };
}
