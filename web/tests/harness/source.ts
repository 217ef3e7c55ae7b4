// With KLAMM_PAGE_FROM_SOURCE set, the page comes from web/src and not from the binary, which then needs no rebuild.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { PreviewServer } from "vite";
import { type Lab, REPOSITORY } from "./lab";

const root = join(REPOSITORY, "web");

export class Pages {
  private bundle: string | undefined;
  private readonly servers = new Map<string, PreviewServer>();

  /** Where the page of this lab is. */
  async address(lab: Lab): Promise<string> {
    if (!process.env.KLAMM_PAGE_FROM_SOURCE) return `${lab.http}/`;
    const server = this.servers.get(lab.http) ?? (await this.serve(lab));
    this.servers.set(lab.http, server);
    const address = server.resolvedUrls?.local[0];
    if (address === undefined) throw new Error("Vite does not listen");
    return address;
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers.values()].map((server) => server.close()));
    if (this.bundle !== undefined) await rm(this.bundle, { recursive: true });
  }

  private async serve(lab: Lab): Promise<PreviewServer> {
    const { build, preview } = await import("vite");
    if (this.bundle === undefined) {
      this.bundle = await mkdtemp(join(tmpdir(), "klamm-page-"));
      await build({ root, logLevel: "error", build: { outDir: this.bundle, minify: false } });
    }
    const policy = (await fetch(lab.http)).headers.get("content-security-policy") ?? "";
    const proxy = { "/api": { target: lab.http, ws: true } };
    return preview({
      root,
      logLevel: "silent",
      build: { outDir: this.bundle },
      preview: { port: 0, proxy, headers: { "content-security-policy": policy } },
    });
  }
}
