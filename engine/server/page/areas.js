// What will be erased, and the areas with which a user corrects it. An area's sides are in percent.

import { $, call, chosen, clock, fromTemplate, isLocked, isOutage, jobUrl, placed, say } from "./common.js";
import { on } from "./problems.js";

const KINDS = { region: "Look only here", erase: "Always erase" };
const SIDES = ["x", "y", "width", "height"];
const within = (value, least, most) => Math.round(Math.min(most, Math.max(least, value)) * 10) / 10;

// Areas that no cleaning was started with are a draft, which holds until the job gets other options.
const draftName = (one) => `areas of ${one.id}`;
const basis = (one) => JSON.stringify([one.id, one.options, isLocked(one)]);

let job = null;
let areas = [];
let isDrawnOn = false;
let frames = [];
let shown = 0;
let looking = false;
let unanswered = false;

export function open(next) {
  const previous = job;
  job = next;
  if (previous && basis(previous) === basis(job)) return unanswered && look();
  const given = stored(job);
  isDrawnOn = false;
  areas = Object.keys(KINDS).flatMap((kind) => given[kind].map((text) => parsed(kind, text)));
  $("how").hidden = $("tool").disabled = $("add-area").disabled = $("canvas").ariaDisabled = isLocked(job);
  $("locked").hidden = !isLocked(job);
  if (previous?.id !== job.id) {
    frames = [];
    drawFrames();
  }
  draw();
}

export function forget(one) {
  localStorage.removeItem(draftName(one));
}

function stored(one) {
  const draft = JSON.parse(localStorage.getItem(draftName(one)));
  const { region, erase } = draft?.basis === basis(one) ? draft : one.options;
  return { region, erase };
}

/** The areas of any job, as they were last drawn. */
export const options = (one) => (isDrawnOn && basis(one) === basis(job) ? drawn() : stored(one));

function drawn() {
  const text = (area) => SIDES.map((side) => `${area[side]}%`).join(",") + (area.when ? `@${area.when}` : "");
  const ofKind = (kind) => areas.filter((area) => area.kind === kind).map(text);
  return { region: ofKind("region"), erase: ofKind("erase") };
}

function parsed(kind, text) {
  const whole = [job.media.width, job.media.height];
  const percent = (part, index) => parseFloat(part) * (part.includes("%") ? 1 : 100 / whole[index % 2]);
  const [place, when] = text.split("@");
  const [x, y, width, height] = place.split(",").map((part, index) => within(percent(part, index), 0, 100));
  return { kind, x, y, width, height, when };
}

function previewUrl() {
  const { keep, remove } = job.options; // Set through the API; a cleaning from the page obeys them too.
  const pairs = Object.entries({ ...drawn(), keep, remove }).flatMap(([name, all]) => all.map((one) => [name, one]));
  return jobUrl(job, `/preview?${new URLSearchParams(pairs)}`);
}

/** One request at a time; changes made meanwhile are asked about together. */
async function look() {
  say($("verdict"), "Looking for subtitles…");
  $("canvas").ariaBusy = "true";
  if (looking) return;
  looking = true;
  let url, answer;
  while (url !== previewUrl()) answer = await call("GET", (url = previewUrl())).catch((error) => error);
  looking = false;
  unanswered = answer instanceof Error && isOutage(answer);
  $("canvas").ariaBusy = "false";
  if (answer instanceof Error) return say($("verdict"), answer.message);
  frames = answer;
  drawFrames();
  const sampled = job.media.kind === "video" ? " in the frames that were sampled" : "";
  const found = frames.some((frame) => frame.mask);
  say($("verdict"), found ? "Everything that is tinted pink goes." : `No subtitles were found${sampled}.`);
}

function drawFrames() {
  const buttons = frames.map((frame, index) => {
    const button = Object.assign(document.createElement("button"), { textContent: clock(frame.time) });
    button.onclick = () => showFrame(index);
    return button;
  });
  $("frames").replaceChildren(...(job.media.kind === "video" ? buttons : []));
  showFrame(shown < frames.length ? shown : 0);
}

function showFrame(index) {
  const frame = frames[(shown = index)];
  [...$("frames").children].forEach((button, place) => (button.ariaPressed = place === index));
  $("still").hidden = !frame;
  $("mask").hidden = !frame?.mask || chosen("look") !== "mask";
  if (frame) $("still").src = chosen("look") === "after" ? frame.after : frame.before;
  if (frame?.mask) $("mask").src = frame.mask;
}

function drawBoxes() {
  $("boxes").replaceChildren(...areas.map((area) => placed(area, area.kind)));
}

function row(area) {
  const item = fromTemplate("area-row");
  item.ariaLabel = KINDS[area.kind];
  Object.assign(item.querySelector("strong"), { textContent: KINDS[area.kind], className: area.kind });
  item.querySelector("button").onclick = () => {
    areas = areas.filter((other) => other !== area);
    changed();
    $("add-area").focus();
  };
  for (const input of item.querySelectorAll("input")) {
    input.value = area[input.name];
    input.onchange = () => {
      input.value = area[input.name] = within(input.valueAsNumber || 0, input.min, input.max);
      keepDraft();
      drawBoxes();
      look();
    };
  }
  for (const control of item.querySelectorAll("input, button")) control.disabled = isLocked(job);
  return item;
}

function keepDraft() {
  isDrawnOn = true;
  if (!isLocked(job)) localStorage.setItem(draftName(job), JSON.stringify({ basis: basis(job), ...drawn() }));
}

function changed() {
  keepDraft();
  draw();
}

function draw() {
  $("areas").replaceChildren(...areas.map(row));
  drawBoxes();
  look();
}

function pointAt(event) {
  const { left, top, width, height } = $("canvas").getBoundingClientRect();
  return [((event.clientX - left) / width) * 100, ((event.clientY - top) / height) * 100].map((n) => within(n, 0, 100));
}

on("canvas", "pointerdown", (down) => {
  if (down.button || !down.isPrimary || isLocked(job)) return;
  const canvas = $("canvas");
  const [x0, y0] = pointAt(down);
  const area = { kind: chosen("tool"), x: x0, y: y0, width: 0, height: 0 };
  areas.push(area);
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (move) => {
    const [x1, y1] = pointAt(move);
    const [width, height] = [x1 - x0, y1 - y0].map((length) => within(Math.abs(length), 0, 100));
    Object.assign(area, { x: Math.min(x0, x1), y: Math.min(y0, y1), width, height });
    drawBoxes();
  };
  canvas.onpointerup = canvas.onpointercancel = () => {
    canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
    if (area.width >= 1 && area.height >= 1) return changed();
    areas.pop();
    drawBoxes();
  };
});

on("add-area", "click", () => {
  const kind = chosen("tool");
  areas.push(parsed(kind, kind === "region" ? "0,75%,100%,25%" : "80%,4%,16%,12%"));
  changed();
  $("areas").lastElementChild.querySelector("input").focus();
});
on("look", "change", () => showFrame(shown));
