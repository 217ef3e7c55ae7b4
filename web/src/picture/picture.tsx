// The cluster as a picture: machines as cards, replicas as chips, and the messages between them.

import { effect } from "@preact/signals";
import { Fragment, type JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { isPlaying, moving, take } from "../lab/state";
import { classes } from "../parts/format";
import { prefersStillness } from "../parts/motion";
import { type Size, useSize } from "../parts/use-size";
import { type Cast, cast } from "./cast";
import { Clients } from "./clients";
import { FailoverReport } from "./failovers";
import { Flights } from "./flights";
import { styleOf } from "./geometry";
import { type Layout, layOut, type RegionLayout } from "./layout";
import { Legend, showsRoutine } from "./legend";
import { BrokerCard, ControllerCard, Topics } from "./nodes";
import { Pick } from "./pick";
import { layOutRegions } from "./regional";
import { MirrorCard, RegionFrame, RegionPlate, WanLines, WanTag } from "./regions";
import { Routes } from "./routes";
import { Tags } from "./tags";
import { FaultLines, Wires } from "./wires";
import "./picture.css";
import "./cards.css";
import "./chips.css";
import "./wires.css";
import "./regions.css";

/** The heights of the legend and of a failover's report. */
const TRIMMINGS = 26 + 28;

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
      {region.frame && <RegionFrame id={region.cast.name} box={region.frame} />}
      {region.racks.map(({ id, box }) => (
        <div key={id} class="picture-rack" style={styleOf(box)} />
      ))}
    </>
  );
}

/** In the order of the Tab key: from left to right, as records go. */
function Region({ region }: { region: RegionLayout }): JSX.Element {
  const { name } = region.cast;
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset is for a form's controls.
    <div role="group" aria-label={region.plate ? `Region ${name}` : "Machines"}>
      {region.plate && <RegionPlate id={name} box={region.plate} />}
      <Clients side={region.writers} region={name} isWriters />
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
      <Clients side={region.readers} region={name} isWriters={false} />
    </div>
  );
}

/** What joins the regions. */
function Crossings({ layout }: { layout: Layout }): JSX.Element {
  return (
    <>
      {layout.wans.map((wan) => (
        <WanTag key={wan.id} {...wan} layout={layout} />
      ))}
      {layout.mirrors.map((mirror) => (
        <MirrorCard key={mirror.id} {...mirror} />
      ))}
    </>
  );
}

function layoutOf(cast: Cast, room: Size): Layout {
  const [first, second] = cast.regions;
  return first && !second ? layOut(first, room) : layOutRegions(cast, room);
}

/** Whether a picture of this size has room for them, and for a failover's report. */
export function showsAllRegions({ width, height }: Size): boolean {
  return cast.value.regions.length < 2 || layOutRegions(cast.value, { width, height: 0 }).height + TRIMMINGS <= height;
}

export function Picture(): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const room = useSize(scroller);
  const casts = cast.value;
  const routes = useMemo(() => new Routes(layoutOf(casts, room)), [casts, room.width, room.height]);
  const { width, height, isTight, regions } = routes.layout;
  return (
    <section class="picture" aria-label="Picture of the cluster">
      <FailoverReport />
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
            <WanLines layout={routes.layout} />
            {regions.map((region, place) => (
              <Fragment key={region.cast.name}>
                <Region region={region} />
                {place === 0 && <Crossings layout={routes.layout} />}
              </Fragment>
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
