// The topologies to start a run with, each with a sketch and a sentence.

import type { JSX } from "preact";
import { sentence } from "../parts/format";
import type { Site, TopologyChoice } from "../protocol";
import "./topologies.css";

const [WIDTH, HEIGHT] = [76, 60];
const GAP = 10;

/** A dot for each controller, and a bar for each broker. */
function SiteSketch({ site, y, height }: { site: Site; y: number; height: number }): JSX.Element {
  const pitch = Math.min(7, (height - 4) / Math.max(1, site.brokers));
  const middle = y + height / 2;
  const steps = (length: number): number[] => Array.from({ length }, (_, place) => place - (length - 1) / 2);
  return (
    <>
      <rect class="topology-frame" x={0.5} y={y + 0.5} width={WIDTH - 1} height={height - 1} rx={4} />
      {steps(site.controllers).map((step) => (
        <circle key={step} class="topology-controller" cx={15 + step * 7} cy={middle} r={2.4} />
      ))}
      {steps(site.brokers).map((step) => (
        <path
          key={step}
          class="topology-broker"
          d={
            site.controllers === 0 && site.name === ""
              ? `M16 ${middle + step * pitch}h44`
              : `M31 ${middle + step * pitch}h38`
          }
          stroke-width={Math.min(4, pitch - 1.5)}
        />
      ))}
    </>
  );
}

function Sketch({
  topology: { sites: named, flows, brokers, controllers },
}: {
  topology: TopologyChoice;
}): JSX.Element {
  const sites = named.length > 0 ? named : [{ name: "", cluster: null, brokers, controllers }];
  const gap = flows.length > 0 ? GAP + 2 : GAP / 2;
  const height = (HEIGHT - gap * (sites.length - 1)) / sites.length;
  return (
    <svg class="topology-sketch" width={WIDTH} height={HEIGHT} aria-hidden="true">
      {sites.map((site, place) => (
        <SiteSketch key={site.name} site={site} y={place * (height + gap)} height={height} />
      ))}
      {flows.length === 0 &&
        sites
          .slice(1)
          .map(({ name }, place) => (
            <path key={name} class="topology-link" d={`M${WIDTH / 2} ${place * (height + gap) + height}v${gap}`} />
          ))}
      {flows.map(([from]) => (
        <path
          key={from}
          class="topology-flow"
          d={from === sites[0]?.name ? `M54 ${height + 1}v9l-3-3m3 3l3-3` : `M22 ${height + 11}v-9l-3 3m3-3l3 3`}
        />
      ))}
    </svg>
  );
}

interface Props {
  topologies: readonly TopologyChoice[];
  chosen: TopologyChoice | undefined;
  choose(topology: TopologyChoice): void;
}

export function Topologies({ topologies, chosen, choose }: Props): JSX.Element {
  const columns = [
    ["One datacenter", topologies.filter(({ sites }) => sites.length === 0)],
    ["Several datacenters", topologies.filter(({ sites }) => sites.length > 0)],
  ] as const;
  return (
    <fieldset class="topologies">
      <legend class="unseen">Topology</legend>
      {columns.map(([heading, own]) => (
        <div key={heading}>
          <h3 class="label">{heading}</h3>
          {own.map((topology) => (
            <label key={topology.name} class="topology">
              <input
                type="radio"
                name="topology"
                value={topology.name}
                checked={topology === chosen}
                data-first={topology === chosen || undefined}
                onChange={() => choose(topology)}
              />
              <Sketch topology={topology} />
              <span>
                <b>{topology.title}</b> <code class="soft">{topology.name}</code>
                <span class="soft topology-about">{sentence(topology.about)}</span>
              </span>
            </label>
          ))}
        </div>
      ))}
    </fieldset>
  );
}
