import { Select } from "./controls";
import { lasting } from "./storage";

const THEMES = [
  ["", "System theme"],
  ["light", "Light"],
  ["dark", "Dark"],
] as const;

const theme = lasting.signal<string>("theme", "");
theme.subscribe((value) => {
  document.documentElement.dataset.theme = value;
});

export const ThemeSelect = () => <Select label="Theme" value={theme} choices={THEMES} />;
