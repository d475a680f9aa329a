import type { FromPage } from "../src/chat/messages";

declare function acquireVsCodeApi(): { postMessage: (message: FromPage) => void };

const api = acquireVsCodeApi();

/** Sends a message to the extension. */
export function post(message: FromPage): void {
  api.postMessage(message);
}
