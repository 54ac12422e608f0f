// The bearer token. It is kept until this browser tab closes, and never put in an address.

import { signal } from "@preact/signals";
import { thisWindow } from "../../shared/storage";
import { Dialog } from "../dialog";

export const token = thisWindow.signal("token", "");
const waiting = signal<(() => void)[]>([]);

/** Resolves once there is a token to try, after the server has refused `refused`. */
export async function askForToken(refused: string) {
  if (refused !== token.peek()) return;
  await new Promise<void>((resolve) => {
    waiting.value = [...waiting.peek(), resolve];
  });
}

function submit(event: SubmitEvent) {
  event.preventDefault();
  const form = event.currentTarget as HTMLFormElement;
  token.value = form.querySelector("input")!.value.trim();
  form.reset();
  for (const resolve of waiting.value) resolve();
  waiting.value = [];
}

export function TokenDialog() {
  if (!waiting.value.length) return null;
  return (
    <Dialog title="This server needs its token">
      <form onSubmit={submit}>
        <p class="muted">
          It is the value of <code>--token</code>, or the one that the server printed when it started.
        </p>
        <input type="password" aria-label="Token" autocomplete="off" required />
        {token.value && (
          <p class="bad" role="alert">
            The server did not accept that token.
          </p>
        )}
        <button class="primary">Connect</button>
      </form>
    </Dialog>
  );
}
