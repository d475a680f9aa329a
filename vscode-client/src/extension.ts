import * as vscode from "vscode";

import { Chat } from "./chat/chat";
import { CHANGE_ACTIONS, chooseRun } from "./commands/chooseRun";
import { currentLocation, Requests } from "./commands/requests";
import { runActions } from "./commands/runActions";
import { commandsAtCursor } from "./review/atCursor";
import { Decisions } from "./review/decisions";
import { createEvidence } from "./review/evidence";
import { createLenses } from "./review/lenses";
import { Review } from "./review/review";
import { about, type Action, Runs, type Target } from "./runs";
import { Connection } from "./server/connection";
import type { Status } from "./server/protocol";
import { chooseModel } from "./setup/endpoint";
import { installServer } from "./setup/install";
import { withoutLinks, messageOf } from "./ui/format";
import { announce, hasFailed, offerSave, offerSetup } from "./ui/notifications";
import { createStackView } from "./ui/stackView";
import { createStatusBar } from "./ui/statusBar";

let stopServer: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Stepstack", { log: true });
  const runs = new Runs();
  const decisions = new Decisions(runs, (verb, run, selection) =>
    connection.execute(verb, { ...about(run), ...selection }),
  );
  const review = new Review(runs, decisions);
  const connection: Connection = new Connection(context, runs, log, (command, argument) =>
    reporting(() => runCodeAction(command, argument)),
  );
  const requests = new Requests(context, connection);
  const chat = new Chat(context, connection, runs);
  stopServer = () => connection.stop();

  async function reporting(work: () => unknown): Promise<unknown> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof vscode.CancellationError) return undefined;
      log.error(messageOf(error));
      void vscode.window
        .showErrorMessage(withoutLinks(messageOf(error)), "Show Log")
        .then((pressed) => {
          if (pressed) log.show();
        });
      return undefined;
    }
  }

  // The server's own commands take the plain `stepstack.` names.
  function register(name: string, work: (from?: Target, value?: unknown) => unknown) {
    const handler = (from?: object, value?: unknown) => reporting(() => work(from, value));
    context.subscriptions.push(vscode.commands.registerCommand(`stepstack.ui.${name}`, handler));
  }

  function runCodeAction(command: string, argument: { run?: string }): Thenable<unknown> {
    const run = runs.get(argument.run ?? "");
    // Plain editors are shown a waiting change as Markdown; here there is a diff editor.
    return command === "show" && run?.waiting_for === "review"
      ? vscode.commands.executeCommand("stepstack.ui.review", argument)
      : requests.send(command, argument);
  }

  function tell(run: Status): void {
    // The diff itself shows that a part was accepted or rejected.
    const isSeen =
      review.active?.run === run.run && run.waiting_for === "review" && !hasFailed(run);
    if (!isSeen && !chat.shows(run)) void announce(run, runs);
    void offerSetup(run, runs);
    void offerSave(run);
  }

  async function restart(): Promise<void> {
    await connection.stop();
    await connection.ready();
  }

  for (const command of ["run", "plan", "script"] as const) {
    register(command, async () => requests.ask(command, await currentLocation()));
  }
  const actions = runActions(context, runs, connection, requests, review, decisions);
  for (const [action, act] of Object.entries(actions)) {
    register(action, async (from, value) => {
      await connection.ready();
      // Accept All must not overtake the rejection of a hunk.
      if (CHANGE_ACTIONS.includes(action as Action) && !(from?.run && from.path)) {
        await decisions.settled(from?.run ?? review.active?.run ?? runs.all[0]?.run ?? "");
      }
      const run = from?.run
        ? (runs.get(from.run) ?? (await connection.execute<Status>("status", { run: from.run })))
        : await chooseRun(runs, action as Action, review.active?.run);
      // A title bar passes the URI of its document, whose `path` is not a target.
      await act(run, from?.run ? from : {}, typeof value === "string" ? value : undefined);
    });
  }
  const others = { ...chat.commands, ...commandsAtCursor(review, decisions) };
  for (const [name, work] of Object.entries(others)) register(name, work);
  register("check", async () => connection.execute("check", await currentLocation()));
  register("chooseModel", () => chooseModel(context));
  register("install", () => installServer(context, log).then(restart));
  register("restart", restart);
  register("log", () => log.show());

  const start = () => reporting(() => connection.start());
  const configure = () => reporting(() => connection.configure());
  context.subscriptions.push(
    log,
    review,
    createLenses(runs, review, decisions),
    createEvidence(runs, review),
    createStackView(runs),
    createStatusBar(runs),
    runs.onDidStop(tell),
    context.secrets.onDidChange(configure),
    vscode.workspace.onDidGrantWorkspaceTrust(start),
    vscode.workspace.onDidChangeWorkspaceFolders(configure),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration("stepstack.serverPath")) await connection.stop().then(start);
      else if (event.affectsConfiguration("stepstack")) await configure();
    }),
  );
  // The view shows its welcome only after a first refresh.
  runs.reset([]);
  void start();
}

export async function deactivate(): Promise<void> {
  await stopServer?.();
}
