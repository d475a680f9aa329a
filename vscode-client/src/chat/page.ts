import { randomUUID } from "node:crypto";

import * as vscode from "vscode";

import type { FromPage, ToPage } from "./messages";

const VIEW = "stepstack.chat";

/** The webview that holds the chat. It exists only once the user has opened the view. */
export class Page {
  private view: vscode.WebviewView | undefined;
  private isReady = false;
  /** Messages that wait for the page to load. */
  private readonly waiting: ToPage[] = [];
  private readonly registration: vscode.Disposable;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly receive: (message: FromPage) => void,
  ) {
    this.registration = vscode.window.registerWebviewViewProvider(
      VIEW,
      { resolveWebviewView: (view) => this.fill(view) },
      { webviewOptions: { retainContextWhenHidden: true } },
    );
  }

  get loaded(): boolean {
    return this.isReady;
  }

  get visible(): boolean {
    return this.isReady && this.view?.visible === true;
  }

  /** Sends a message, or drops it if there is no page: a new page is sent everything afresh. */
  post(message: ToPage): void {
    if (this.isReady) void this.view?.webview.postMessage(message);
  }

  /** Opens the view, and sends a message once it has loaded. */
  async reveal(message: ToPage): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    if (this.isReady) this.post(message);
    else this.waiting.push(message);
  }

  dispose(): void {
    this.registration.dispose();
  }

  private fill(view: vscode.WebviewView): void {
    const folder = vscode.Uri.joinPath(this.extension, "dist", "webview");
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [folder] };
    view.webview.onDidReceiveMessage((message: FromPage) => {
      this.isReady ||= message.type === "ready";
      this.receive(message);
      for (const each of this.waiting.splice(0)) this.post(each);
    });
    view.onDidDispose(() => {
      this.view = undefined;
      this.isReady = false;
    });
    view.webview.html = html(view.webview, folder);
  }
}

/** The policy allows our own script and style, and pasted images. Nothing else is loaded. */
function html(webview: vscode.Webview, folder: vscode.Uri): string {
  const address = (name: string) =>
    webview.asWebviewUri(vscode.Uri.joinPath(folder, name)).toString();
  const nonce = randomUUID();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}" />
    <title>Stepstack chat</title>
    <link rel="stylesheet" href="${address("style.css")}" />
  </head>
  <body>
    <script nonce="${nonce}" src="${address("main.js")}"></script>
  </body>
</html>`;
}
