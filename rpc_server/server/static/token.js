// The bearer token. It is kept until this browser tab closes, and never put in an address.

import { $ } from "./dom.js";
import { thisWindow } from "./storage.js";

const dialog = $("token-dialog");
let token = thisWindow.get("token");
const waiting = [];

export const currentToken = () => token;

/** Resolves once there is a token to try, after the server has refused `refused`. */
export async function askForToken(refused) {
  if (refused !== token) return;
  $("token-error").hidden = !refused;
  if (!dialog.open) dialog.showModal();
  await new Promise((resolve) => waiting.push(resolve));
}

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  token = $("token").value.trim();
  thisWindow.set("token", token);
  event.target.reset();
  dialog.close();
  for (const resolve of waiting.splice(0)) resolve();
});

// Nothing works without the token, so Escape does not dismiss the question.
dialog.addEventListener("close", () => waiting.length && !dialog.open && dialog.showModal());
