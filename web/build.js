// Bundles the scratch tab and the docs site into rpc_server/static/.

import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const OUT = "../rpc_server/static";
const read = (path) => readFileSync(path, "utf8");

/** The script and the style sheet of the page in src/NAME, and the licences of the packages in them. */
async function bundle(name) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: process.cwd(),
    entryPoints: [`src/${name}/main.tsx`],
    outdir: OUT,
    bundle: true,
    minify: true,
    format: "esm",
    loader: { ".svg": "dataurl" },
    alias: { "@codemirror/lang-html": "./src/shared/no-html.ts" },
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const output = (ending) => outputFiles.find(({ path }) => path.endsWith(ending)).text;
  const inputs = Object.values(metafile.outputs).flatMap((file) => Object.keys(file.inputs));
  const packages = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  return { script: output(".js"), style: output(".css"), licences: [...packages].sort().map(licence).join("\n\n") };
}

function licence(folder) {
  const { name, version } = JSON.parse(read(`${folder}/package.json`));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  if (!file) throw new Error(`${name} has no licence file to ship.`);
  return `${name} ${version}\n\n${read(`${folder}/${file}`).trim()}\n`;
}

/** The docs site is one file, so its policy names the script and the style sheet by their hashes. */
function docsPage({ script, style, licences }) {
  const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  // Inside a script element, `<!--` changes how the browser looks for the element's end.
  const inline = script.replaceAll("<!--", "\\x3c!--");
  const icon = `data:image/svg+xml,${encodeURIComponent(read("src/shared/icon.svg"))}`;
  const parts = { script: inline, style, icon, scriptHash: hash(inline), styleHash: hash(style) };
  const page = read("src/docs/index.html").replace(/\{\{(\w+)\}\}/g, (_, part) => parts[part]);
  return `${page}<!--\n${licences.replaceAll("-->", "")}-->\n`;
}

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const [scratch, docs] = await Promise.all([bundle("scratch"), bundle("docs")]);
rmSync(OUT, { recursive: true, force: true });
mkdirSync(OUT);
writeFileSync(`${OUT}/docs.html`, docsPage(docs));
writeFileSync(`${OUT}/scratch.js`, scratch.script);
writeFileSync(`${OUT}/scratch.css`, scratch.style);
writeFileSync(`${OUT}/LICENSES.txt`, `# The scratch tab\n\n${scratch.licences}\n# The docs site\n\n${docs.licences}`);
copyFileSync("src/shared/icon.svg", `${OUT}/icon.svg`);
writeFileSync(`${OUT}/index.html`, read("src/scratch/index.html"));
