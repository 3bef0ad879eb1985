// The plan: each overlay, to keep or erase. A change shows once the server has it, so none can be lost.

import { $, call, chosen, clock, fromTemplate, isLocked, isOutage, jobUrl, say } from "./common.js";
import * as frame from "./frame.js";
import { attempt, complain, on } from "./problems.js";
import * as timeline from "./timeline.js";

const STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
const VERDICTS = { erase: "Erase", keep: "Keep" };

/** Tells of each `save`. */
export const events = new EventTarget();
let job = null;
let overlays = [];
let rows = [];
// The ids of the overlays that are listed, in their order, and of the chosen one.
let listed = [];
let current = null;
let history = [];
let loaded = "";
let queue = Promise.resolve();

const planName = (one) => one.id + one.plan.made;
const byId = (id) => overlays[id - 1];
const inTurn = (work) => (queue = queue.catch(() => {}).then(work));

export function open(next) {
  const isOther = !job || planName(job) !== planName(next);
  job = next;
  if (isOther) {
    [overlays, rows, listed, history, current] = [[], [], [], [], null];
    $("filter").value = $("search").value = "";
    $("plan").ariaBusy = true;
    frame.clear();
  }
  $("ruling").disabled = $("bulk").disabled = isLocked(job);
  $("timeline").hidden = job.media.kind === "image";
  $("areas-too").hidden = !job.options.erase.length;
  $("plan-file").href = jobUrl(job, "/plan");
  frame.resume();
  const version = planName(job) + job.plan.edits; // Another window may have changed it.
  if (loaded === version) return;
  loaded = version;
  inTurn(() => ask(next, "GET")).catch((error) => {
    if (isOutage(error)) loaded = "";
    complain(error);
  });
}

/** Settles once the changes that were made so far have been answered. */
export const settled = () => queue.catch(() => {});

async function ask(one, method, body) {
  const url = jobUrl(one, `/overlays?${new URLSearchParams({ made: one.plan.made })}`);
  const answer = await call(method, url, body);
  if (planName(one) === planName(job)) take(answer);
}

/** `wish` gives an overlay's new fields, when its turn has come. */
function rule(ids, wish) {
  const [one, past] = [job, history];
  return changed(async () => {
    if (planName(one) !== planName(job) || isLocked(job) || !ids.length) return;
    const before = ids.map(byId).map(({ id, verdict, kind }) => ({ id, verdict, kind }));
    await ask(one, "PATCH", before.map((overlay) => ({ id: overlay.id, ...wish(overlay) })));
    past.push(before);
  });
}

function changed(work) {
  return attempt("rule", () => inTurn(work).finally(drawChoice)).then(() => events.dispatchEvent(new Event("save")));
}

const toggle = ({ id }) => rule([choose(id)], (overlay) => ({ verdict: frame.opposite(overlay) }));

function take(all) {
  overlays = all;
  $("plan").ariaBusy = false;
  const isNew = !rows.length;
  if (isNew) rows = overlays.map(row);
  overlays.forEach(({ verdict, kind, doubtful, start }, index) => {
    const [, facts, button] = rows[index].children;
    say(facts, [clock(start), kind, doubtful && "doubtful"].filter(Boolean).join(" · "));
    say(Object.assign(button, { className: verdict }), VERDICTS[verdict]);
  });
  const erased = overlays.filter(({ verdict }) => verdict === "erase").length;
  say($("tally"), `${erased} to erase, ${overlays.length - erased} to keep`);
  timeline.show(overlays, job.media.duration);
  if (isNew) drawList();
  else drawChoice();
}

function row({ id, text, doubtful }) {
  const item = Object.assign(fromTemplate("overlay-row"), { id: `overlay-${id}`, onclick: () => choose(id) });
  item.classList.toggle("doubtful", doubtful);
  item.firstElementChild.textContent = text;
  item.lastElementChild.onclick = () => toggle({ id });
  return item;
}

/** Rows stay where they are while their verdicts change. */
function drawList() {
  const [filter, words] = [$("filter").value, $("search").value.trim().toLowerCase()];
  listed = overlays
    .filter(({ verdict, kind, doubtful }) => ["", verdict, kind, doubtful && "doubtful"].includes(filter))
    .filter(({ text }) => text.toLowerCase().includes(words))
    .sort((one, other) => other.doubtful - one.doubtful)
    .map(({ id }) => id);
  $("overlays").replaceChildren(...listed.map((id) => rows[id - 1]));
  for (const verdict in VERDICTS) say($(`${verdict}-all`), `${VERDICTS[verdict]} all ${listed.length}`);
  choose(listed.includes(current) ? current : listed[0]);
}

function choose(id) {
  if (current) rows[current - 1].ariaSelected = false;
  current = id;
  const item = rows[id - 1];
  if (item) item.ariaSelected = true;
  $("overlays").setAttribute("aria-activedescendant", item?.id ?? "");
  item?.scrollIntoView({ block: "nearest" });
  drawChoice();
  return id;
}

function drawChoice() {
  const overlay = byId(current);
  $("choice").hidden = !overlay;
  $("undo-ruling").hidden = !history.length;
  frame.show(job, overlays, overlay, toggle);
  if (!overlay) return;
  timeline.mark(overlay);
  $("verdict-of").querySelector(`[value=${overlay.verdict}]`).checked = true;
  $("kind").value = overlay.kind;
  say($("span"), job.media.kind === "video" ? `${clock(overlay.start)} to ${clock(overlay.end)}` : "");
  say($("reason"), overlay.reason);
}

timeline.events.addEventListener("pick", ({ detail }) => {
  choose(detail.id);
  $("overlays").focus({ preventScroll: true });
});
on("overlays", "keydown", (event) => {
  const step = STEPS[event.key];
  if (!current || !listed.length || !(step || event.key === " ")) return;
  event.preventDefault();
  if (!step) return toggle(byId(current));
  choose(listed[Math.max(0, Math.min(listed.length - 1, listed.indexOf(current) + step))]);
});
on("filter", "change", drawList);
on("search", "input", drawList);
on("ruling", "change", ({ target }) => {
  const wish = target === $("kind") ? { kind: target.value } : { verdict: chosen("verdict-of") };
  return rule([current], () => wish);
});
for (const verdict in VERDICTS) on(`${verdict}-all`, "click", () => rule(listed, () => ({ verdict })));
on("undo-ruling", "click", async () => {
  const [one, past] = [job, history];
  await changed(() => past.length && ask(one, "PATCH", past.at(-1)).then(() => past.pop()));
  if ($("undo-ruling").hidden) $("overlays").focus();
});
