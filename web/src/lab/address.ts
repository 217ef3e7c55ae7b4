// A run as the part of an address after `#`, which the browser sends to no server.

import type { Opening } from "../protocol";
import { isSite } from "../site/mode";

const SETTING = "set.";

/** What an address without a run shows. */
export const HOME: Opening = isSite
  ? { kind: "free", topology: "standard", brokers: null, seed: "1", fastFailover: false, settings: [] }
  : { kind: "live" };

/** A switch is on by its name alone. */
function isOn(fields: URLSearchParams, name: string): boolean {
  const value = fields.get(name) ?? "false";
  if (!["", "true", "false"].includes(value)) throw new Error(`${name} is true or false, not "${value}"`);
  return value !== "false";
}

export function openingOf(hash: string): Opening {
  const fields = new URLSearchParams(hash.slice(1));
  const [link, id, topology, brokers] = ["run", "scenario", "free", "brokers"].map((name) => fields.get(name));
  if (link != null) return { kind: "link", link };
  if (id != null)
    return isOn(fields, "contrast") ? { kind: "contrast", name: id, base64: null } : { kind: "scenario", id };
  if (topology == null) return HOME;
  if (brokers != null && !/^\d{1,6}$/.test(brokers)) throw new Error(`"${brokers}" is not a number of brokers`);
  return {
    kind: "free",
    topology,
    brokers: brokers == null ? null : Number(brokers),
    seed: fields.get("seed") ?? "1",
    fastFailover: isOn(fields, "fast-failover"),
    settings: [...fields]
      .filter(([name]) => name.startsWith(SETTING))
      .map(([name, value]) => [name.slice(SETTING.length), value]),
  };
}

/** A file has no address of its own. */
export function hashOf(opening: Opening): string {
  switch (opening.kind) {
    case "link":
      return `#run=${opening.link}`;
    case "scenario":
      return `#scenario=${opening.id}`;
    case "contrast":
      return opening.base64 === null ? `#scenario=${opening.name}&contrast` : "";
    case "free": {
      const fields = new URLSearchParams({ free: opening.topology, seed: opening.seed });
      if (opening.brokers !== null) fields.set("brokers", String(opening.brokers));
      if (opening.fastFailover) fields.set("fast-failover", "true");
      for (const [name, value] of opening.settings) fields.append(SETTING + name, value);
      return `#${fields}`;
    }
    default:
      return "";
  }
}

/** Whether the address is that of a stop on the tour. */
export function isTour(hash: string): boolean {
  return isOn(new URLSearchParams(hash.slice(1)), "tour");
}

export function addressOf(opening: Opening, isOnTour = false): string {
  const hash = hashOf(opening);
  return location.href.replace(/#.*/, "") + hash + (isOnTour && hash.startsWith("#scenario=") ? "&tour" : "");
}
