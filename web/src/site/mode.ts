/** Whether this is the static site, whose runs are simulated in the browser and which has no live lab. */
export const isSite: boolean = import.meta.env.VITE_ENGINE !== undefined;
