// Before and after, one over the other. The original leads and has the sound; the result follows its clock.

import { $, API, call, clock, say } from "./common.js";
import { on } from "./problems.js";

const SEEK_SECONDS = 2;
const MOST_DRIFT_SECONDS = 0.3;

export const events = new EventTarget();
let lead = null;
let follower = null;
let sources = "";

/** `unplayable` is called if the browser cannot show one of the two. */
export function show(kind, before, after, unplayable) {
  if (sources === before + after) return;
  const resumeAt = time();
  const element = (src) => Object.assign(document.createElement(kind === "image" ? "img" : "video"), { src });
  close();
  sources = before + after;
  const pair = [element(before), element(after)];
  $("before").replaceChildren(pair[0]);
  $("after").replaceChildren(pair[1]);
  $("transport").hidden = kind === "image";
  // A server that is down looks like a format that does not play. Once closed, the next `show` loads the files again.
  const failed = async (maybeFormat) => {
    const answers = await call("GET", `${API}/about`).catch(() => null);
    if (!pair[0].isConnected) return;
    if (!answers) close();
    else if (maybeFormat) unplayable();
  };
  if (kind === "image") {
    pair.forEach((image, index) => Object.assign(image, { alt: index ? "After" : "Before", onerror: () => failed(false) }));
    return;
  }

  [lead, follower] = pair;
  for (const video of pair) {
    Object.assign(video, { playsInline: true, preload: "auto" });
    video.onerror = () => failed(video.error.code !== MediaError.MEDIA_ERR_NETWORK);
    video.onloadedmetadata = () => {
      if (!video.videoWidth) return unplayable(); // It has sound that plays, and a picture that does not.
      if (resumeAt) video.currentTime = resumeAt;
    };
  }
  follower.muted = true;
  lead.muted = $("mute").ariaPressed === "true";
  lead.ontimeupdate = lead.ondurationchange = showTime;
  lead.onplay = () => say($("play"), "Pause");
  lead.onplaying = () => follower.play().then(keepInStep, () => {});
  lead.onwaiting = () => follower.pause();
  lead.onpause = () => {
    say($("play"), "Play");
    follower.pause();
    seek(lead.currentTime);
  };
  say($("play"), "Play");
}

export function close() {
  for (const video of lead ? [lead, follower] : []) {
    video.onerror = video.onpause = video.onplaying = video.onwaiting = video.ontimeupdate = null;
    video.removeAttribute("src");
    video.load(); // Lets go of the download.
  }
  lead = follower = null;
  sources = "";
  $("before").replaceChildren();
  $("after").replaceChildren();
}

export const time = () => lead?.currentTime ?? 0;

export function seek(seconds) {
  if (!lead) return;
  lead.currentTime = follower.currentTime = Math.max(0, seconds);
  showTime();
}

let nextStep = 0;

function keepInStep() {
  cancelAnimationFrame(nextStep);
  if (!lead || lead.paused) return;
  const behind = lead.currentTime - follower.currentTime;
  if (Math.abs(behind) <= MOST_DRIFT_SECONDS) follower.playbackRate = Math.abs(behind) < 0.01 ? 1 : 1 + 2.5 * behind;
  else if (!follower.seeking && !lead.seeking) follower.currentTime = lead.currentTime;
  nextStep = requestAnimationFrame(keepInStep);
}

function showTime() {
  if (!lead) return;
  const end = Number.isFinite(lead.duration) ? lead.duration : follower.duration || 0;
  Object.assign($("seek"), { max: end, value: time(), ariaValueText: clock(time()) });
  say($("clock"), `${clock(time())} / ${clock(end)}`);
  events.dispatchEvent(new Event("time"));
}

on("play", "click", () => (lead?.paused ? lead.play().catch(() => {}) : lead?.pause()));
on("seek", "input", () => seek($("seek").valueAsNumber));
on("seek", "keydown", (event) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!direction) return;
  event.preventDefault();
  seek(time() + direction * SEEK_SECONDS);
});
on("mute", "click", () => {
  const muted = $("mute").ariaPressed !== "true";
  $("mute").ariaPressed = muted;
  if (lead) lead.muted = muted;
});
on("divider", "input", () => $("compare").style.setProperty("--divider", `${$("divider").value}%`));
