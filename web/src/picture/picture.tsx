// The cluster as a picture: machines as cards, replicas as chips, and the messages between them.

import { effect } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { isPlaying, moving, take } from "../lab/state";
import { classes } from "../parts/format";
import { prefersStillness } from "../parts/motion";
import { useSize } from "../parts/use-size";
import { cast } from "./cast";
import { Clients } from "./clients";
import { Flights } from "./flights";
import { styleOf } from "./geometry";
import { layOut, type RegionLayout } from "./layout";
import { Legend, showsRoutine } from "./legend";
import { BrokerCard, ControllerCard, Topics } from "./nodes";
import { Pick } from "./pick";
import { Routes } from "./routes";
import { Tags } from "./tags";
import { FaultLines, Wires } from "./wires";
import "./picture.css";
import "./cards.css";
import "./chips.css";
import "./wires.css";

function Traffic({ routes }: { routes: Routes }): JSX.Element {
  const layer = useRef<SVGSVGElement>(null);
  const manner = { withRoutine: showsRoutine.value, isStill: prefersStillness.value };
  const isOn = isPlaying.value;
  useEffect(() => {
    if (!layer.current || !isOn) return undefined;
    const flights = new Flights(layer.current, routes, manner);
    const stop = effect(() => flights.show(moving.value));
    return () => {
      stop();
      flights.clear();
    };
  }, [routes, isOn, take.value, manner.withRoutine, manner.isStill]);
  return <svg ref={layer} class="picture-layer picture-traffic" aria-hidden="true" />;
}

/** What lies below the wires. */
function Ground({ region }: { region: RegionLayout }): JSX.Element {
  return (
    <>
      {region.frame && (
        <div class="picture-region" style={styleOf(region.frame)}>
          <span class="picture-plate label clip">{region.cast.name}</span>
        </div>
      )}
      {region.racks.map(({ id, box }) => (
        <div key={id} class="picture-rack" style={styleOf(box)} />
      ))}
    </>
  );
}

/** In the order of the Tab key: from left to right, as records go. */
function Region({ region }: { region: RegionLayout }): JSX.Element {
  return (
    <>
      <Clients side={region.writers} isWriters />
      {region.controllers.map((placed) => (
        <ControllerCard key={placed.id} {...placed} />
      ))}
      <Topics region={region} />
      {region.racks.map(({ id, box }) => (
        <div key={id} class="picture-rack-name" style={styleOf({ ...box, height: 0 })}>
          <Pick subject={{ kind: "rack", id }} class="picture-plate clip">
            rack {id}
          </Pick>
        </div>
      ))}
      {region.brokers.map((placed) => (
        <BrokerCard key={placed.id} {...placed} region={region} />
      ))}
      <Clients side={region.readers} isWriters={false} />
    </>
  );
}

export function Picture(): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const room = useSize(scroller);
  const casts = cast.value;
  const routes = useMemo(() => new Routes(layOut(casts, room)), [casts, room.width, room.height]);
  const { width, height, isTight, regions } = routes.layout;
  return (
    <section class="picture" aria-label="Picture of the cluster">
      <div ref={scroller} class="picture-scroller">
        {room.width > 0 && (
          <div
            class={classes("picture-sheet", isTight && "is-tight")}
            style={{ width: `${width}px`, height: `${height}px` }}
          >
            {regions.map((region) => (
              <Ground key={region.cast.name} region={region} />
            ))}
            <Wires routes={routes} />
            {regions.map((region) => (
              <Region key={region.cast.name} region={region} />
            ))}
            <FaultLines routes={routes} />
            <Traffic routes={routes} />
            <Tags routes={routes} />
          </div>
        )}
      </div>
      <Legend />
    </section>
  );
}
