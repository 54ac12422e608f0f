import { batch, computed, signal } from "@preact/signals";
import { hasOwnText, type ProjectNode } from "../server/project";

/** A tab as the browser stores it. Users' work is in these, so every release must read what earlier ones wrote. */
export interface StoredTab {
  id: number;
  title: string;
  text: string;
  caret: number;
  /** A tab that was opened from the project has the node, and the text that it had there. */
  node?: ProjectNode;
  original?: string;
  cte?: string;
}

// The editor holds every line break as one character.
const plainBreaks = (text: string) => text.replace(/\r\n?/g, "\n");

export class Tab {
  id = 0;
  caret = 0;
  title = signal("");
  text = signal("");
  node = signal<ProjectNode | undefined>(undefined);
  original = signal("");
  /** The CTE that Run previews, or "" for the whole query. */
  cte = signal("");
  /** Whether its text was changed in this window. */
  typedHere = false;
  /** Its text in storage, when this window last read or wrote it. */
  storedText = "";

  edited = computed(() => Boolean(this.node.value) && this.text.value !== this.original.value);
  /** The unique id of the model that its text is compiled as. */
  model = computed(() => (this.node.value && hasOwnText(this.node.value) ? this.node.value.unique_id : null));

  constructor(stored: StoredTab) {
    this.load(stored);
  }

  /** Whether closing it would lose something. */
  get hasWork(): boolean {
    return this.node.value ? this.edited.value : this.text.value.trim() !== "";
  }

  load(stored: StoredTab) {
    this.id = stored.id;
    this.caret = stored.caret ?? 0;
    this.storedText = stored.text;
    batch(() => {
      this.title.value = stored.title;
      this.node.value = stored.node;
      this.original.value = plainBreaks(stored.original ?? "");
      this.text.value = plainBreaks(stored.text);
      this.cte.value = stored.cte ?? "";
    });
  }

  toJSON(): StoredTab {
    const { id, caret, title, text, node, original, cte } = this;
    return {
      id,
      caret,
      title: title.value,
      text: text.value,
      node: node.value,
      original: original.value,
      cte: cte.value,
    };
  }
}
