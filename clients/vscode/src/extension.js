// Starts `rpc-server lsp`, and shows the results of its commands in a panel.

const fs = require("node:fs");
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");
const { resultPage } = require("./results");

const NAME = "rpc-server";
const IN_VENV = process.platform === "win32" ? ".venv/Scripts/rpc-server.exe" : ".venv/bin/rpc-server";

let client;
let panel;
let output;
// The number of the latest command. An earlier one that ends later does not replace its result.
let latest = 0;

function serverCommand(setting, folder) {
  if (setting) return /[\\/]/.test(setting) ? path.resolve(folder ?? "", setting) : setting;
  const own = folder && path.join(folder, IN_VENV);
  return own && fs.existsSync(own) ? own : NAME;
}

function show(result) {
  if (!panel) {
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    panel = vscode.window.createWebviewPanel(NAME, "dbt results", place, { enableFindWidget: true });
    panel.onDidDispose(() => (panel = undefined));
  }
  panel.webview.html = resultPage(result);
  panel.reveal(undefined, true);
}

/** A code lens gives the file. The command palette gives nothing, and means the active one. */
async function executeCommand(command, given) {
  const [uri = vscode.window.activeTextEditor?.document.uri.toString(), ...others] = given;
  const number = ++latest;
  const progress = { location: vscode.ProgressLocation.Window, title: "dbt" };
  const params = { command, arguments: [uri?.toString(), ...others] };
  const result = await vscode.window.withProgress(progress, () =>
    client.sendRequest("workspace/executeCommand", params).catch((error) => ({ title: "Failed", error: error.message })),
  );
  if (number === latest) show(result);
}

async function start() {
  const { path: setting, ...options } = JSON.parse(JSON.stringify(vscode.workspace.getConfiguration(NAME)));
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const command = serverCommand(setting, folder);
  client = new LanguageClient(
    NAME,
    NAME,
    { command, args: ["lsp", "--stdio"], options: { cwd: folder } },
    {
      documentSelector: [{ scheme: "file", pattern: "**/*.{sql,yml,yaml}" }],
      initializationOptions: { ...options, showResults: false },
      middleware: { executeCommand },
      outputChannel: output,
    },
  );
  try {
    await client.start();
  } catch {
    const advice = "Install it with pip install 'rpc-server[lsp]', or set rpc-server.path.";
    vscode.window.showErrorMessage(`The language server ${command} did not start. ${advice}`);
  }
}

const stop = () => (client?.isRunning() ? client.stop() : undefined);

async function restart() {
  await stop();
  await start();
}

exports.activate = (context) => {
  output = vscode.window.createOutputChannel(NAME);
  context.subscriptions.push(
    output,
    vscode.commands.registerCommand(`${NAME}.restart`, restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(NAME) && restart()),
  );
  return start();
};

exports.deactivate = stop;
