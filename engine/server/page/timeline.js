// Overlays along the time, in a lane for each kind: one strip for the whole video, and one around the chosen overlay.

import { $, clock, fromTemplate, say } from "./common.js";

const KINDS = ["subtitle", "title", "logo", "screen", "sign"];
const NEAR_SECONDS = 60;

/** Tells of each `pick`, with the overlay as its `detail`. */
export const events = new EventTarget();
let overlays = [];
let duration = 0;

export function show(all, seconds) {
  overlays = all;
  duration = overlays.reduce((most, { end }) => Math.max(most, end), seconds ?? 0);
  $("near").hidden = duration <= 2 * NEAR_SECONDS;
  fill($("whole"), 0, duration);
}

export function mark(overlay) {
  const strips = [[$("whole"), 0, duration]];
  if (!$("near").hidden) {
    const from = Math.max(0, Math.min(overlay.clearest - NEAR_SECONDS / 2, duration - NEAR_SECONDS));
    strips.push([$("near"), from, from + NEAR_SECONDS]);
    fill(...strips[1]);
  }
  for (const [strip, from, to] of strips) {
    strip.style.setProperty("--now", (overlay.clearest - from) / (to - from));
    strip.querySelector(".chosen")?.classList.remove("chosen");
    strip.querySelector(`[data-id="${overlay.id}"]`)?.classList.add("chosen");
  }
}

function fill(strip, from, to) {
  const lanes = KINDS.map((kind) => overlays.filter((overlay) => overlay.kind === kind)).filter((all) => all.length);
  strip.querySelector(".lanes").replaceChildren(...lanes.map((all) => lane(all, from, to)));
  strip.querySelectorAll("small").forEach((label, index) => say(label, clock(index ? to : from)));
}

function lane(all, from, to) {
  const row = fromTemplate("lane-row");
  const [name, track] = row.children;
  const within = all.filter(({ start, end }) => start < to && from < end);
  const share = (time) => `${(100 * time) / (to - from)}%`;
  name.textContent = `${all[0].kind}s`;
  for (const { id, start, end, verdict, doubtful } of within) {
    const bar = Object.assign(document.createElement("i"), { className: verdict + (doubtful ? " doubtful" : "") });
    Object.assign(bar.style, { left: share(start - from), width: share(end - start) });
    track.appendChild(bar).dataset.id = id;
  }
  // A bar may be too thin to hit.
  track.onclick = ({ clientX, target }) => {
    const { left, width } = track.getBoundingClientRect();
    const time = from + ((clientX - left) / width) * (to - from);
    const distance = ({ id, start, end }) => (`${id}` === target.dataset.id ? -1 : Math.max(0, start - time, time - end));
    const [detail] = within.toSorted((one, other) => distance(one) - distance(other));
    if (detail) events.dispatchEvent(new CustomEvent("pick", { detail }));
  };
  return row;
}
