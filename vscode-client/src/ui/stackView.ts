import * as vscode from "vscode";

import { CHANGE_SCHEME } from "../review/review";
import { applies, evidenceLine, fileUri, type Runs } from "../runs";
import type { Finding, Status, Step } from "../server/protocol";
import { describeFix } from "../setup/fixes";
import { count, shorten, describeCost, describeState } from "./format";

const STEP_ICONS = {
  pending: "circle-large-outline",
  running: "loading~spin",
  done: "pass",
  failed: "error",
};

const COLORS: Record<string, string> = {
  pass: "testing.iconPassed",
  error: "testing.iconFailed",
  warning: "problemsWarningIcon.foreground",
  shield: "problemsWarningIcon.foreground",
  "circle-large-outline": "disabledForeground",
};

/** A row of the view. Menus pass it to their command, which reads `run` and `path`. */
class Row extends vscode.TreeItem {
  run?: string;
  path?: string;

  constructor(
    text: string,
    icon: string,
    readonly children: Row[] = [],
  ) {
    const { Expanded, None } = vscode.TreeItemCollapsibleState;
    super(shorten(text, 200), children.length > 0 ? Expanded : None);
    const color = COLORS[icon];
    this.iconPath = new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined);
    this.tooltip = text;
  }
}

export function createStackView(runs: Runs): vscode.Disposable {
  const view = vscode.window.createTreeView<Row>("stepstack.stack", {
    treeDataProvider: {
      onDidChangeTreeData: runs.onDidChange,
      getTreeItem: (row) => row,
      getChildren: (row) => row?.children ?? runs.all.map((run, place) => runRow(run, place === 0)),
    },
  });
  const badge = runs.onDidChange(() => {
    const value = runs.all.filter((run) => run.status === "waiting").length;
    view.badge = { value, tooltip: `${count(value, "run")} waiting for you` };
  });
  return vscode.Disposable.from(view, badge);
}

function runRow(run: Status, latest: boolean): Row {
  const [words, icon] = describeState(run);
  const evidence = evidenceLine(run);
  const reason = run.reason.replace(evidence, "").trim();
  const summary = run.status === "running" ? words : run.question?.text || reason || words;
  const fix = describeFix(run);
  const paths = run.proposed.length > 0 ? run.proposed : run.changed;
  const files = paths.map((path) => fileRow(run, path));
  const row = new Row(run.request, icon, [
    ...stepRows(run),
    ...(run.answer ? [new Row(run.answer, "comment")] : []),
    ...(evidence ? [new Row(evidence, "beaker")] : []),
    ...run.approvals.map((approval) => new Row(approval, "shield")),
    ...run.findings.map((finding) => findingRow(run, finding)),
    ...(files.length > 0
      ? [new Row(count(files.length, "changed file"), "diff-multiple", files)]
      : []),
    ...[
      summary,
      ...(fix ? [fix.advice] : []),
      ...run.notes,
      ...(run.calls > 0 ? [describeCost(run)] : []),
    ].map(noteRow),
  ]);
  // VS Code keeps the folding of a known id, so a run that is no longer the latest gets a new one.
  row.id = latest ? `${run.run} latest` : run.run;
  if (!latest) row.collapsibleState = vscode.TreeItemCollapsibleState.Collapsed;
  row.run = run.run;
  row.description = run.status === "running" ? "" : words;
  row.contextValue = Object.entries(applies)
    .flatMap(([action, fits]) => (fits(run) ? action : []))
    .join(" ");
  return row;
}

function stepRows(run: Status): Row[] {
  const children = new Map<number | null, Row[]>();
  for (const step of run.steps.toReversed()) {
    const siblings = children.get(step.parent) ?? [];
    siblings.push(stepRow(step, children.get(step.id)?.reverse()));
    children.set(step.parent, siblings);
  }
  const top = children.get(null)?.reverse() ?? [];
  // A lone top step is the request itself, which the run's row already shows.
  return top.length === 1 && top[0] && run.steps[0]?.text === run.request ? top[0].children : top;
}

function stepRow(step: Step, children?: Row[]): Row {
  const row = new Row(step.text, STEP_ICONS[step.state], children);
  row.tooltip = `${step.text}\n\n${step.note}`.trim();
  row.accessibilityInformation = { label: `${step.text}, ${step.state}` };
  return row;
}

/** Returns a row for a note. It is dimmed, so that it is not taken for a step. */
function noteRow(text: string): Row {
  const row = new Row("", "blank");
  row.description = row.tooltip = text;
  row.accessibilityInformation = { label: text };
  return row;
}

function findingRow(run: Status, { path, line, column, message, severity }: Finding): Row {
  const row = new Row(message, severity);
  if (path) {
    const at = new vscode.Position(Math.max(line - 1, 0), Math.max(column - 1, 0));
    row.description = line ? `${path}:${line}` : path;
    row.command = {
      title: "Open",
      command: "vscode.open",
      arguments: [fileUri(run, path), { selection: new vscode.Range(at, at) }],
    };
  }
  return row;
}

function fileRow(run: Status, path: string): Row {
  const row = new Row(path, "file");
  row.resourceUri = vscode.Uri.from({ scheme: CHANGE_SCHEME, path: `/${path}` });
  if (run.status === "running") return row;
  const target = { run: run.run, path };
  row.command = { title: "Review", command: "stepstack.ui.review", arguments: [target] };
  if (applies.review(run)) Object.assign(row, target, { contextValue: "proposedFile" });
  return row;
}
