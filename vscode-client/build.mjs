// Bundles the extension and its chat page. With --package, also builds the server's wheel and dist/stepstack.vsix.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";

import { build } from "esbuild";

const extension = import.meta.dirname;
const repository = dirname(extension);
const dist = join(extension, "dist");

/** The licences of the packages that went into the bundle. */
function notices(inputs) {
  const folders = inputs.flatMap(
    (input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  return [...new Set(folders)]
    .map((folder) => {
      const licence = readdirSync(join(repository, folder)).find((name) => /^licen/i.test(name));
      return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(join(repository, folder, licence), "utf8")}`;
    })
    .join("\n\n");
}

rmSync(dist, { recursive: true, force: true });
const common = { absWorkingDir: repository, bundle: true, minify: true, metafile: true };
const bundles = await Promise.all([
  build({
    ...common,
    entryPoints: [join(extension, "src", "extension.ts")],
    outdir: dist,
    platform: "node",
    target: "node20",
    external: ["vscode"],
  }),
  build({
    ...common,
    entryPoints: ["main.ts", "style.css"].map((name) => join(extension, "webview", name)),
    outdir: join(dist, "webview"),
    target: "es2022",
  }),
]);

if (process.argv.includes("--package")) {
  const python = process.env.PYTHON ?? (process.platform === "win32" ? "python" : "python3");
  const wheel = ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", dist, repository];
  execFileSync(python, wheel, { stdio: "inherit" });
  copyFileSync(join(repository, "LICENSE"), join(dist, "LICENSE.txt"));
  const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  writeFileSync(join(dist, "NOTICES.txt"), notices(inputs));
  mkdirSync(join(repository, "dist"), { recursive: true });
  const { createVSIX } = await import("@vscode/vsce");
  await createVSIX({
    cwd: extension,
    packagePath: join(repository, "dist", "stepstack.vsix"),
    dependencies: false,
    allowMissingRepository: true,
    skipLicense: true,
  });
}
