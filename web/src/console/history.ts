// The actions that were taken from the console since the page was loaded, oldest first.

const KEPT = 100;

export const history: string[] = [];

export function remember(action: string): void {
  if (history.at(-1) !== action) history.push(action);
  if (history.length > KEPT) history.shift();
}
