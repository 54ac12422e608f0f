// How refs and incremental models resolve when a tab is compiled, checked or run.

import { computed } from "@preact/signals";

export const previewParams = computed(() => ({}));
