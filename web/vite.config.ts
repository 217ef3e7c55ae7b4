import { defineConfig } from "vite";

// `npm run dev` serves the page from source, beside a lab that is already running.
const lab = process.env.KLAMM_HTTP ?? "http://127.0.0.1:8080";

export default defineConfig({
  base: "./",
  build: { assetsInlineLimit: 0, modulePreload: false },
  server: { host: "127.0.0.1", proxy: { "/api": { target: lab, ws: true } } },
});
