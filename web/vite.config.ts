import { defineConfig, type Plugin } from "vite";

// `npm run dev` serves the page from source, beside a lab that is already running.
const lab = process.env.KLAMM_HTTP ?? "http://127.0.0.1:8080";

/** The static site has no server of its own to send the policy. */
const policy: Plugin = {
  name: "policy",
  transformIndexHtml: () => {
    const content = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'";
    return [{ tag: "meta", attrs: { "http-equiv": "Content-Security-Policy", content } }];
  },
};

export default defineConfig({
  base: "./",
  // `cargo xtask site` sets it to the name of the engine's file.
  plugins: process.env.VITE_ENGINE === undefined ? [] : [policy],
  build: { assetsInlineLimit: 0, modulePreload: false },
  server: { host: "127.0.0.1", proxy: { "/api": { target: lab, ws: true } } },
});
