/** Turns the errors of `vscode.lm` into ones that the server can act on or show. */

import { messageOf } from "../ui/format";

/**
 * With a status, the server treats it as any endpoint's error: it may wait, shorten the prompt or
 * leave something out. Without one, the run stops and the user reads the message as it is.
 */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }

  toJSON(): object {
    const kind = this.status ? { code: this.status } : { type: "editor_model" };
    return { error: { message: this.message, ...kind } };
  }
}

export function missing(model: string): Refusal {
  return new Refusal(
    `VS Code does not have the model ${model} now. ` +
      "Its extension may be disabled, signed out or still starting.",
  );
}

/** The names and wordings that are not in the API are those of GitHub Copilot. */
export function refusalOf(error: unknown, model: string): Refusal {
  if (error instanceof Refusal) return error;
  const said = messageOf(error);
  const { code, name } = Object(error) as { code?: unknown; name?: unknown };
  if (code === "NotFound") return missing(model);
  if (code === "NoPermissions") {
    return new Refusal(`Stepstack was not allowed to use ${model}. VS Code will ask again.`);
  }
  if (code === "Blocked" || name === "ChatQuotaExceeded") {
    return new Refusal(`The quota for ${model} is used up, or its provider blocks it: ${said}`);
  }
  if (name === "ChatRateLimited") return new Refusal(said, 429);
  if (/exceeds (the )?(token )?limit/i.test(said)) return new Refusal(said, 413);
  const status = Number(/(?:failed|status|http):? (4\d\d)\b/i.exec(said)?.[1] ?? 502);
  // The provider's own sign-in or credit has failed, which no key of ours would put right.
  return status >= 401 && status <= 403
    ? new Refusal(`The provider of ${model} refused the request: ${said}`)
    : new Refusal(said, status);
}
