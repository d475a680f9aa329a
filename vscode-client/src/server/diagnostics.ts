import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

const DELAY_MS = 300;

/** Tells the server what other extensions report, which LSP alone would hide from it. */
export class DiagnosticsForwarder {
  private client: LanguageClient | undefined;
  private timer: NodeJS.Timeout | undefined;
  private readonly stale = new Map<string, vscode.Uri>();
  private readonly listener = vscode.languages.onDidChangeDiagnostics(({ uris }) =>
    this.mark(uris),
  );

  connect(client: LanguageClient): void {
    this.client = client;
    this.mark(vscode.languages.getDiagnostics().map(([uri]) => uri));
  }

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const client = this.client;
    if (client?.isRunning()) {
      const convert = client.code2ProtocolConverter;
      for (const uri of this.stale.values()) {
        const problems = vscode.languages.getDiagnostics(uri).filter(isOthersProblem);
        void client.sendNotification("stepstack/diagnostics", {
          uri: convert.asUri(uri),
          diagnostics: problems.map((problem) => convert.asDiagnostic(problem)),
        });
      }
    }
    this.stale.clear();
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listener.dispose();
  }

  private mark(uris: readonly vscode.Uri[]): void {
    for (const uri of uris) {
      if (uri.scheme === "file") this.stale.set(uri.toString(), uri);
    }
    this.timer ??= setTimeout(() => this.flush(), DELAY_MS);
  }
}

function isOthersProblem({ source, severity }: vscode.Diagnostic): boolean {
  return source !== "stepstack" && severity <= vscode.DiagnosticSeverity.Warning;
}
