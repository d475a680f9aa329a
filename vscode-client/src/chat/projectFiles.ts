import { posix } from "node:path";

import * as vscode from "vscode";

import { count } from "../ui/format";
import { editorAttachment, fileAttachment, problemsIn } from "./attachments";
import type { Attachment } from "./messages";

const SKIPPED = "**/{.git,.hg,.venv,venv,.tox,node_modules,__pycache__,.*_cache,dist,target}/**";
const MOST_FILES = 100_000;
const MOST_CHOICES = 30;
const FRESH_MS = 10_000;

/** Finds a project's files: for `@` completion, and for the paths in a model's text. */
export class ProjectFiles {
  private listing: { folder: string; time: number; paths: Thenable<string[]> } | undefined;

  /** Returns what `@query` may mean, best first. */
  async complete(folder: vscode.Uri, query: string): Promise<Attachment[]> {
    const wanted = query.toLowerCase();
    const special: Attachment[] = [];
    const inEditor = editorAttachment();
    if (inEditor?.kind === "selection" && "selection".startsWith(wanted)) special.push(inEditor);
    const problems = "problems".startsWith(wanted) ? problemsIn(folder).length : 0;
    if (problems > 0) special.push({ kind: "problems", label: count(problems, "problem") });

    const open = new Set(
      vscode.window.tabGroups.all
        .flatMap((group) => group.tabs)
        .flatMap(({ input }) =>
          input instanceof vscode.TabInputText ? posix.relative(folder.path, input.uri.path) : [],
        ),
    );
    const files = (await this.list(folder))
      .map((path) => ({ path, rank: rank(path.toLowerCase(), wanted) - (open.has(path) ? 1 : 0) }))
      .filter((each) => Number.isFinite(each.rank))
      .sort((one, other) => one.rank - other.rank || one.path.length - other.path.length)
      .slice(0, MOST_CHOICES)
      .map(({ path }) => ({ ...fileAttachment(vscode.Uri.joinPath(folder, path)), mention: path }));
    return [...special, ...files];
  }

  /** Returns the project's file that a path names, in full or by an ending that only one has. */
  async find(folder: vscode.Uri, written: string): Promise<vscode.Uri | undefined> {
    const slashed = written.replaceAll("\\", "/");
    const path = posix.relative(folder.path, posix.resolve(folder.path, slashed));
    if (path.startsWith("../")) return undefined;
    const uri = vscode.Uri.joinPath(folder, path);
    const type = await vscode.workspace.fs.stat(uri).then(
      (found) => found.type,
      () => vscode.FileType.Unknown,
    );
    if (type & vscode.FileType.File) return uri;
    const ending = `/${path}`;
    const [only, ...others] = (await this.list(folder)).filter((each) => each.endsWith(ending));
    return only && others.length === 0 ? vscode.Uri.joinPath(folder, only) : undefined;
  }

  private list(folder: vscode.Uri): Thenable<string[]> {
    if (this.listing?.folder !== folder.path || Date.now() - this.listing.time > FRESH_MS) {
      const paths = vscode.workspace
        .findFiles(new vscode.RelativePattern(folder, "**/*"), SKIPPED, MOST_FILES)
        .then((uris) => uris.map((uri) => uri.path.slice(folder.path.length + 1)));
      this.listing = { folder: folder.path, time: Date.now(), paths };
    }
    return this.listing.paths;
  }
}

/** Returns how well a path matches what was typed. Lower is better, and Infinity is no match. */
function rank(path: string, wanted: string): number {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (name.startsWith(wanted)) return 0;
  if (name.includes(wanted)) return 2;
  if (path.includes(wanted)) return 4;
  let next = 0;
  for (const letter of wanted) {
    next = path.indexOf(letter, next) + 1;
    if (next === 0) return Infinity;
  }
  return 6;
}
