import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";

import * as vscode from "vscode";

import { selectedInterpreter } from "../server/python";
import { messageOf, shorten } from "../ui/format";

const WINDOWS = process.platform === "win32";
const PYTHONS = ["python3", "python", "py", "python3.13", "python3.12", "python3.11"];
const IS_SUITABLE = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";

type Run = (program: string, ...parameters: string[]) => Promise<void>;

export function executableName(name: string): string {
  return WINDOWS ? `${name}.exe` : name;
}

export function ownProgram(context: vscode.ExtensionContext, name: string): string {
  return join(environment(context), WINDOWS ? "Scripts" : "bin", executableName(name));
}

/** Checks our installation, which is outdated once the extension brings another wheel. */
export async function installation(
  context: vscode.ExtensionContext,
): Promise<"missing" | "outdated" | "current"> {
  const installed = await readFile(receipt(context), "utf8").catch(() => undefined);
  if (installed === undefined) return "missing";
  return installed === (await digest(await wheel(context))) ? "current" : "outdated";
}

export async function installServer(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): Promise<void> {
  const bundled = await wheel(context);
  const cwd = context.globalStorageUri.fsPath;
  await mkdir(cwd, { recursive: true });
  const location = vscode.ProgressLocation.Notification;
  const options = { location, title: "Installing the Stepstack server", cancellable: true };
  await vscode.window.withProgress(options, async (progress, token) => {
    const run = runner(cwd, token, (line) => {
      log.info(line);
      progress.report({ message: shorten(line, 40) });
    });
    try {
      await run(await findPython(run), "-m", "venv", environment(context));
      const pip = ["-m", "pip", "install", "--disable-pip-version-check", "--force-reinstall"];
      await run(ownProgram(context, "python"), ...pip, bundled);
    } catch (error) {
      if (token.isCancellationRequested) throw new vscode.CancellationError();
      throw new Error(`Could not install the Stepstack server. ${messageOf(error)}`, {
        cause: error,
      });
    }
  });
  await writeFile(receipt(context), await digest(bundled));
}

async function findPython(run: Run): Promise<string> {
  const selected = await selectedInterpreter();
  for (const python of selected ? [...PYTHONS, selected] : PYTHONS) {
    try {
      await run(python, "-c", IS_SUITABLE);
      return python;
    } catch {
      continue;
    }
  }
  throw new Error(
    "It needs Python 3.11 or later on PATH (on Debian and Ubuntu, with python3-venv).",
  );
}

/** Runs programs to their end. A failure carries the last line that the program wrote. */
function runner(cwd: string, token: vscode.CancellationToken, onLine: (line: string) => void): Run {
  const abort = new AbortController();
  token.onCancellationRequested(() => abort.abort());
  return (program, ...parameters) =>
    new Promise((resolve, reject) => {
      const child = spawn(program, parameters, { cwd, signal: abort.signal, windowsHide: true });
      child.stdin.end();
      let last = `${program} failed.`;
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on("line", (line) => {
          if (line.trim()) last = line;
          onLine(line);
        });
      }
      child.on("error", reject);
      child.on("close", (status) => (status === 0 ? resolve() : reject(new Error(last))));
    });
}

function environment(context: vscode.ExtensionContext): string {
  return join(context.globalStorageUri.fsPath, "server");
}

function receipt(context: vscode.ExtensionContext): string {
  return join(environment(context), "wheel.sha256");
}

async function wheel(context: vscode.ExtensionContext): Promise<string> {
  const folder = context.asAbsolutePath("dist");
  const name = (await readdir(folder)).find((each) => each.endsWith(".whl"));
  if (!name) throw new Error("This build has no bundled server. Build it with `npm run package`.");
  return join(folder, name);
}

async function digest(path: string): Promise<string> {
  return createHash("sha256")
    .update(await readFile(path))
    .digest("hex");
}
