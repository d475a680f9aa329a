/** Turns what the editor shows into attachments, and attachments into a request's arguments. */

import { posix } from "node:path";

import * as vscode from "vscode";

import type { Attachment, Span } from "./messages";

const MOST_PROBLEMS = 100;

export function fileAttachment(uri: vscode.Uri): Attachment {
  return { kind: "file", label: posix.basename(uri.path), uri: uri.toString() };
}

/** Returns the active editor's selection, or else its file. */
export function editorAttachment(): Attachment | null {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return null;
  const { document, selection } = editor;
  if (selection.isEmpty) return fileAttachment(document.uri);
  const first = selection.start.line + 1;
  const last = selection.end.line + (selection.end.character === 0 ? 0 : 1);
  return {
    kind: "selection",
    label: `${posix.basename(document.uri.path)}:${first}${last > first ? `-${last}` : ""}`,
    uri: document.uri.toString(),
    range: spanOf(selection),
    text: document.getText(selection),
  };
}

/** Returns the errors and then the warnings of a folder, as LSP diagnostics with their `uri`. */
export function problemsIn(folder: vscode.Uri) {
  const inside = `${folder.toString().replace(/\/$/, "")}/`;
  return vscode.languages
    .getDiagnostics()
    .filter(([uri]) => `${uri.toString()}/`.startsWith(inside))
    .flatMap(([uri, problems]) =>
      problems
        .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
        .map(({ range, message, severity, source, code }) => ({
          uri: uri.toString(),
          range: spanOf(range),
          message,
          severity: severity + 1,
          source,
          code: typeof code === "object" ? code.value : code,
        })),
    )
    .sort((one, other) => one.severity - other.severity)
    .slice(0, MOST_PROBLEMS);
}

/** Returns the fields of `stepstack.chat` that carry the attachments. */
export async function attachmentArguments(attachments: Attachment[], folder: vscode.Uri) {
  const selection = attachments.find((each) => each.kind === "selection");
  return {
    files: attachments.flatMap((each) => (each.kind === "file" ? [each.uri] : [])),
    images: attachments.flatMap((each) =>
      each.kind === "image"
        ? [{ name: each.label, media_type: each.mediaType, data: each.data }]
        : [],
    ),
    diagnostics: attachments.some((each) => each.kind === "problems") ? problemsIn(folder) : [],
    ...(selection && { uri: selection.uri, range: await currentSpan(selection) }),
  };
}

/** Returns where the selected text is now, since the user may have typed above it. */
async function currentSpan({ uri, range, text }: Attachment & { kind: "selection" }) {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  const whole = document.getText();
  const was = document.offsetAt(new vscode.Position(range.start.line, range.start.character));
  const [nearest] = [whole.indexOf(text, was), whole.lastIndexOf(text, was)]
    .filter((offset) => offset >= 0)
    .sort((one, other) => Math.abs(one - was) - Math.abs(other - was));
  if (nearest === undefined) return range;
  const [start, end] = [document.positionAt(nearest), document.positionAt(nearest + text.length)];
  return spanOf(new vscode.Range(start, end));
}

function spanOf({ start, end }: vscode.Range): Span {
  const plain = ({ line, character }: vscode.Position) => ({ line, character });
  return { start: plain(start), end: plain(end) };
}
