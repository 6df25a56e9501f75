export type Theme = "system" | "light" | "dark";

const KEY = "crewdock.theme";

export function savedTheme(): Theme {
  return (localStorage.getItem(KEY) as Theme | null) ?? "system";
}

export function applyTheme(theme: Theme) {
  localStorage.setItem(KEY, theme);
  document.documentElement.dataset.theme = theme;
}
