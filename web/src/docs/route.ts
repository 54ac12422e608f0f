// The address after `#` says which node is shown, and which of its columns is traced.

import { signal } from "@preact/signals";

export const address = (uniqueId: string, column?: string | null) =>
  `#/${encodeURIComponent(uniqueId)}${column ? `/${encodeURIComponent(column)}` : ""}`;

function read(): { uniqueId?: string; column?: string } {
  try {
    const [, first, second] = location.hash.split("/").map(decodeURIComponent);
    // Links to dbt's own site look like #!/model/model.shop.orders#columns.
    return location.hash.startsWith("#!")
      ? { uniqueId: second?.split(/[#?]/)[0] }
      : { uniqueId: first, column: second };
  } catch {
    return { uniqueId: location.hash };
  }
}

export const route = signal(read());
addEventListener("hashchange", () => {
  route.value = read();
});

export function visit(uniqueId: string, column?: string | null) {
  location.hash = address(uniqueId, column);
}
