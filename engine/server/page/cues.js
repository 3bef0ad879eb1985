// The list of cues: to jump by, and to edit. Edits are saved as they are typed.
// Only what changed is sent, so that two windows do not undo each other's work.

import { $, call, clock, fromTemplate, isOutage, jobUrl, say } from "./common.js";
import * as compare from "./compare.js";
import * as doubts from "./doubts.js";
import { complain, mended, on } from "./problems.js";

const PAUSE_BEFORE_SAVING_MS = 600;
const INTO_THE_FIRST_FRAME_SECONDS = 0.005;
const BOTH_KEPT = "a cue was also changed in another window. Both versions are kept; remove one.";
const OUT_OF_ORDER = "A cue must end after it starts";

/** Tells of each `edit`, and each `save`. */
export const events = new EventTarget();
// A sheet is a job with its `cues` as edited here, and their `base`: what the server last knew of them.
let sheet = null;
const unsaved = new Map();
// For each job's result, what each removal or loading `took` out and `gave`.
const histories = new Map();
const cueOf = new WeakMap();
let saving = Promise.resolve();
let timer = 0;

const key = ({ start, end, text }) => JSON.stringify([start, end, text]);
const historyName = (job) => job.id + job.summary.finished;
const historyOf = (job) => histories.get(historyName(job)) ?? [];
const overlap = (one, other) => one.start < other.end && other.start < one.end;

function without(cues, others) {
  const keys = new Set(others.map(key));
  return cues.filter((cue) => !keys.has(key(cue)));
}

export function open(job) {
  sheet = unsaved.get(job.id) ?? { job, cues: null, base: null, doubts: [], loading: false, status: "", problem: null };
  draw();
  load(sheet).catch(complain);
}

export const hasUnsaved = (job) => unsaved.has(job.id);

export async function loadFile(file) {
  const { job } = sheet;
  await save(job);
  const before = await call("GET", jobUrl(job, "/cues")).catch((error) => {
    if (error.status === 404) return [];
    throw error;
  });
  const loaded = await call("PUT", jobUrl(job, "/subtitles"), file);
  remember(job, without(before, loaded), without(loaded, before));
  events.dispatchEvent(new Event("save"));
  if (sheet.job.id !== job.id) return;
  take(sheet, loaded);
  report(sheet, "Saved");
}

function remember(job, took, gave) {
  histories.set(historyName(job), [...historyOf(job), structuredClone({ took, gave })]);
}

/** Tries again what has failed. */
export function resume() {
  if (sheet) load(sheet).catch(complain);
  for (const one of unsaved.values()) if (one.problem) saveLater(one);
}

/** Settles once all edits to the cues of `job` are on the server. */
export function save(job) {
  saving = saving.catch(() => {}).then(() => unsaved.has(job.id) && send(unsaved.get(job.id)));
  return saving;
}

async function load(one) {
  if (one.cues || one.loading) return;
  one.loading = true;
  try {
    const [cues, doubted] = await Promise.all(["/cues", "/doubts"].map((path) => call("GET", jobUrl(one.job, path))));
    one.doubts = doubted;
    take(one, cues);
  } catch (error) {
    if (error.status === 404) return take(one, []);
    one.loading = !isOutage(error);
    throw error;
  }
}

function take(one, cues) {
  Object.assign(one, { cues, base: structuredClone(cues) });
  if (one === sheet) draw();
}

function report(one, status) {
  one.status = status;
  if (one === sheet) drawStatus();
}

function drawStatus() {
  say($("saved"), $("cues").querySelector("[aria-invalid=true]") ? OUT_OF_ORDER : sheet.status);
  $("undo").hidden = !historyOf(sheet.job).length;
}

function edited() {
  unsaved.set(sheet.job.id, sheet);
  report(sheet, "Saving…");
  events.dispatchEvent(new Event("edit"));
  clearTimeout(timer);
  timer = setTimeout(() => unsaved.forEach(saveLater), PAUSE_BEFORE_SAVING_MS);
}

/** A refusal is shown once, however often it is repeated. */
function saveLater(one) {
  const known = one.problem;
  save(one.job).catch((error) => {
    if (isOutage(error)) return complain(error);
    if (error.message === known) return;
    complain(new Error(`${one.job.name}: the cues are not saved: ${error.message}`), `saving ${one.job.id}`);
  });
}

async function send(one) {
  const sent = structuredClone(one.cues);
  const changes = { remove: without(one.base, sent), add: without(sent, one.base) };
  let stored;
  try {
    stored = await call("PATCH", jobUrl(one.job, "/cues"), changes);
  } catch (error) {
    if (error.status === 404) unsaved.delete(one.job.id);
    one.problem = error.message;
    report(one, "Not saved");
    throw error;
  }
  Object.assign(one, { base: sent, problem: null });
  mended(`saving ${one.job.id}`);
  const theirs = without(stored, sent);
  if (theirs.some((cue) => changes.add.some((mine) => overlap(cue, mine)))) {
    complain(new Error(`${one.job.name}: ${BOTH_KEPT}`));
  }
  if (one.cues.map(key).join() !== sent.map(key).join()) return; // Typed meanwhile, so another save follows.
  const gone = new Set(without(one.cues, stored));
  take(one, theirs.reduce(inserted, one.cues.filter((cue) => !gone.has(cue))));
  unsaved.delete(one.job.id);
  report(one, "Saved");
  events.dispatchEvent(new Event("save"));
}

function inserted(cues, cue) {
  return cues.toSpliced(cues.findLastIndex(({ start }) => start <= cue.start) + 1, 0, cue);
}

/** Rows that stay are not touched, as someone may be typing in one. */
function draw() {
  const [list, cues] = [$("cues"), new Set(doubts.ordered(sheet.cues ?? [], sheet.doubts))];
  for (const item of [...list.children]) if (!cues.has(cueOf.get(item))) item.remove();
  const rows = new Map([...list.children].map((item) => [cueOf.get(item), item]));
  let next = list.firstElementChild;
  for (const cue of cues) {
    if (cueOf.get(next) === cue) next = next.nextElementSibling;
    else list.insertBefore(rows.get(cue) ?? row(cue), next);
  }
  markShowing(false);
  drawStatus();
}

function row(cue) {
  const item = fromTemplate("cue-row");
  cueOf.set(item, cue);
  const [jump, remove] = item.querySelectorAll("button");
  const [start, end] = item.querySelectorAll("input");
  const text = Object.assign(item.querySelector("textarea"), { value: cue.text });
  const showTimes = () => {
    Object.assign(jump, { textContent: clock(cue.start), ariaLabel: `Jump to ${clock(cue.start)}` });
    for (const input of [start, end]) input.value = (Math.floor(cue[input.name] * 1000 + 1e-3) / 1000).toFixed(3);
  };
  showTimes();
  const showDoubt = doubts.attach(item, cue, sheet);
  item.onclick = () => {
    if (!item.classList.contains("showing") || document.activeElement === jump) {
      compare.seek(cue.start + INTO_THE_FIRST_FRAME_SECONDS);
    }
  };
  text.oninput = () => {
    cue.text = text.value;
    showDoubt();
    edited();
  };
  start.onchange = end.onchange = () => {
    const inOrder = start.valueAsNumber >= 0 && end.valueAsNumber > start.valueAsNumber;
    start.ariaInvalid = end.ariaInvalid = !inOrder;
    if (!inOrder) return drawStatus();
    Object.assign(cue, { start: start.valueAsNumber, end: end.valueAsNumber });
    showTimes();
    edited();
  };
  remove.onclick = (event) => {
    event.stopPropagation();
    (item.nextElementSibling?.querySelector("button") ?? $("add-cue")).focus();
    remember(sheet.job, sheet.cues.splice(sheet.cues.indexOf(cue), 1), []);
    item.remove();
    edited();
  };
  return item;
}

function markShowing(follow) {
  const [now, list] = [compare.time(), $("cues")];
  [...list.children].forEach((item) => {
    const showing = cueOf.get(item).start <= now && now < cueOf.get(item).end;
    if (showing === item.classList.contains("showing")) return;
    item.classList.toggle("showing", showing);
    if (showing && follow && !list.matches(":hover, :focus-within")) {
      list.scrollTop += item.getBoundingClientRect().top - list.getBoundingClientRect().top - list.clientHeight / 3;
    }
  });
}

compare.events.addEventListener("time", () => markShowing(compare.time() > 0));
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

on("doubts-first", "change", draw);
on("add-cue", "click", () => {
  if (!sheet.cues) return;
  const cue = { start: compare.time(), end: compare.time() + 2, text: "" };
  sheet.cues = inserted(sheet.cues, cue);
  draw();
  [...$("cues").children].find((item) => cueOf.get(item) === cue).querySelector("textarea").focus();
  edited();
});
on("download-cues", "click", async () => {
  const { job } = sheet;
  await save(job);
  const href = jobUrl(job, `/subtitles?format=${$("format").value}`);
  Object.assign(document.createElement("a"), { href, download: "" }).click();
});
on("import", "click", () => $("cue-file").click());
on("cue-file", "change", () => {
  const [file] = $("cue-file").files;
  $("cue-file").value = "";
  return loadFile(file);
});
on("undo", "click", () => {
  if (!sheet.cues) return;
  const { took, gave } = historyOf(sheet.job).pop();
  const kept = without(sheet.cues, gave);
  sheet.cues = [...kept, ...without(took, kept)].sort((one, other) => one.start - other.start);
  draw();
  edited();
  if ($("undo").hidden) $("import").focus();
});
