// The frame in which an overlay shows, with a box round each overlay in it.

import { $, jobUrl, placed } from "./common.js";

const size = ({ place }) => place.width * place.height;
let wanted = "";

/** `click` is called with the overlay of a box. */
export function show(job, overlays, chosen, click) {
  const time = chosen?.clearest ?? job.media.duration / 2;
  const boxes = overlays
    .filter((overlay) => overlay === chosen || (overlay.start <= time && time < overlay.end))
    .sort((one, other) => size(other) - size(one)) // Small ones on top.
    .map((overlay) => {
      const box = placed(overlay.place, overlay.verdict + (overlay === chosen ? " chosen" : ""));
      return Object.assign(box, { title: `Click to ${opposite(overlay)} this`, onclick: () => click(overlay) });
    });
  $("outlines").replaceChildren(...boxes);
  wanted = jobUrl(job, `/frame?time=${time}`);
  load();
}

export function clear() {
  wanted = "";
  $("frame").removeAttribute("src");
  $("outlines").replaceChildren();
}

export const opposite = ({ verdict }) => (verdict === "erase" ? "keep" : "erase");

/** Asks again for a frame that did not come. */
export function resume() {
  if (wanted && $("frame").complete && !$("frame").naturalWidth) $("frame").src = wanted;
}

/** One request at a time, as a held key asks faster than a video is decoded. */
function load() {
  const image = $("frame");
  if (wanted && image.complete && image.getAttribute("src") !== wanted) image.src = wanted;
  $("scene").ariaBusy = !image.complete;
}

$("frame").onload = $("frame").onerror = load;
