// The jobs, and which view of one is shown. The address holds the open job's id.

import * as areas from "./areas.js";
import * as batch from "./batch.js";
import {
  $, API, call, chosen, clock, fromTemplate, isActive, isLocked, jobUrl, megabytes, NO_ANSWER, say,
} from "./common.js";
import * as compare from "./compare.js";
import * as cues from "./cues.js";
import * as plan from "./plan.js";
import { attempt, complain, mended, on } from "./problems.js";
import * as uploads from "./uploads.js";

const BUSY_POLL_MS = 400;
const IDLE_POLL_MS = 5000;
const DOING = {
  clean: "Removing the subtitles",
  scan: "Looking for text",
  replace: "Burning the cues in",
  playable: "Making a preview",
};
const STATES = { uploaded: "Ready to start", queued: "Waiting", done: "Done", failed: "Failed", cancelled: "Cancelled" };
const PLAYABLE_SOUND = ["aac", "mp3", "opus", "vorbis", "flac"];
const REGIONS_UNUSED = "Your changes to “Look only here” need a new plan. Go on without them?";
const SUBTITLE_FILE = /\.(srt|vtt|ass|ssa|json)$/i;

let about = null;
let jobs = [];
let job = null;
let chosenView = null;
let cuesOf = null;
let timer = 0;
let asked = 0;
const unplayable = new Set();
const copiesAskedFor = new Set();

const percent = ({ progress }) => (progress === null ? "" : `${Math.floor(progress * 100)}%`);

async function refresh() {
  const mine = ++asked;
  try {
    const listed = await call("GET", `${API}/jobs`);
    if (mine !== asked) return;
    jobs = listed;
    $("sign-in").close(); // Another tab may have signed in.
    mended(NO_ANSWER);
    draw();
    cues.resume();
    if (about && (await batch.advance(jobs, about.queue))) await refresh();
  } finally {
    clearTimeout(timer);
    timer = setTimeout(() => refresh().catch(complain), jobs.some(isActive) ? BUSY_POLL_MS : IDLE_POLL_MS);
  }
}

async function begin(task, options) {
  const target = job;
  await Promise.all([cues.save(target), plan.settled()]);
  await call("POST", jobUrl(target, `/${task}`), options);
  if (options) areas.forget(target);
  if (options && target.id === job?.id) chosenView = null;
  await refresh();
}

/** Unless the user has chosen another, the view is that of the newest work. */
function drawViews() {
  const has = { setup: true, plan: Boolean(job.plan), result: Boolean(job.summary) && !isLocked(job) };
  let view = has.result ? "result" : "setup";
  if (isLocked(job)) view = job.options.plan ? "plan" : "setup";
  else if (has.plan && !(Date.parse(job.summary?.finished) >= Date.parse(job.plan.made))) view = "plan";
  if (has[chosenView]) view = chosenView;
  for (const input of $("views").querySelectorAll("input")) {
    input.parentElement.hidden = !has[input.value];
    input.checked = input.value === view;
    $(input.value).hidden = !input.checked;
  }
  $("views").hidden = !has.plan && !has.result;
  say($("doubtful"), job.plan?.doubtful ? `${job.plan.doubtful} doubtful` : "");
  return view;
}

function draw() {
  const previous = job;
  job = jobs.find(({ id }) => `#${id}` === location.hash) ?? null;
  const switched = job?.id !== previous?.id;
  if (switched) {
    chosenView = null;
    compare.close();
  }
  drawList();
  batch.draw(jobs);
  $("welcome").hidden = Boolean(job);
  $("job").hidden = !job;
  document.title = job ? `${job.name} · unburn` : "unburn";
  $("failure").hidden = !job?.error;
  say($("failure"), job?.error ?? "");
  if (!job) return;

  const focused = document.activeElement;
  const view = drawViews();
  drawState();
  if (view === "result") {
    drawResult(switched ? null : previous);
  } else {
    compare.close();
    (view === "plan" ? plan : areas).open(job);
  }
  if (switched || focused.matches(":disabled") || focused.closest("[hidden]")) $("name").focus();
}

/** Rows are kept, and so is the keyboard's place among them. */
function drawList() {
  const list = $("jobs");
  if (list.dataset.ids !== jobs.map(({ id }) => id).join()) {
    list.dataset.ids = jobs.map(({ id }) => id).join();
    list.replaceChildren(...jobs.map(() => fromTemplate("job-row")));
  }
  list.querySelectorAll("a").forEach((link, index) => {
    const listed = jobs[index];
    Object.assign(link, { href: `#${listed.id}`, title: listed.name, ariaCurrent: listed === job });
    say(link.firstElementChild, listed.name);
    say(link.lastElementChild, STATES[listed.state] ?? `Working ${percent(listed)}`);
  });
}

function drawState() {
  const { media, summary } = job;
  const facts = [`${media.width} × ${media.height}`, media.duration && clock(media.duration)];
  if (summary?.frames > 1) facts.push(`${summary.frames} frames`);
  say($("name"), job.name);
  say($("facts"), facts.filter(Boolean).join(" · "));
  $("job").style.setProperty("--shape", media.width / media.height);
  $("working").hidden = !isActive(job);
  say($("doing"), job.state === "queued" ? "Waiting for other jobs" : DOING[job.task]);
  say($("percent"), percent(job));
  if (job.progress === null) $("progress").removeAttribute("value");
  else $("progress").value = job.progress;
  for (const id of ["start", "scan", "obey", "burn", "make-playable"]) $(id).disabled = isActive(job);
}

function drawResult(previous) {
  const { files, media } = job;
  const justBurned = previous && previous.files.replaced?.made !== files.replaced?.made;
  const versions = ["clean", "replaced"].filter((role) => role in files);
  if (!previous || justBurned || !versions.includes(chosen("version"))) {
    $("version").querySelector(`[value=${versions.at(-1) ?? "clean"}]`).checked = true;
  }
  const role = versions.length ? chosen("version") : "input";
  const url = (name) => jobUrl(job, `/files/${name}?made=${Date.parse(files[name].made)}`);
  $("version").hidden = versions.length < 2;
  Object.assign($("download"), { href: url(role), hidden: !versions.length });
  say($("download"), `Download ${media.kind}`);
  $("outdated").hidden = role !== "replaced" || (job.cue_edits === job.burned_edits && !cues.hasUnsaved(job));
  $("disobeyed").hidden = !job.plan || job.plan.obeyed;
  say($("after-tag"), role === "replaced" ? "New cues" : "After");

  const hasCopies = ["input", role].every((name) => `${name}-playable` in files);
  const isSilent = media.sound && !PLAYABLE_SOUND.includes(media.sound); // Browsers play the picture and say nothing.
  const needsCopies = isSilent || unplayable.has(job.id) || "input-playable" in files;
  const wanted = needsCopies && !hasCopies;
  const shown = ["input", role].map((name) => url(hasCopies ? `${name}-playable` : name));
  if (wanted) compare.close();
  else compare.show(media.kind, ...shown, () => (hasCopies ? null : unplayable.add(job.id) && draw()));
  const note = hasCopies ? "This is a preview; the download has full quality." : "";
  say($("copy-note"), wanted ? "This browser cannot play the format." : note);
  $("make-playable").hidden = !wanted || isActive(job);
  if (wanted && job.state === "done" && !copiesAskedFor.has(url(role))) {
    copiesAskedFor.add(url(role));
    attempt("make-playable", () => begin("playable"));
  }

  if (cuesOf !== job.id + job.summary.finished) {
    cuesOf = job.id + job.summary.finished;
    cues.open(job);
  }
  say($("warnings"), job.warnings.join("\n"));
}

/** An analysis starts from nothing. */
function analyse(task) {
  const lost = [
    task === "clean" && job.summary && "the result and the cues, with your edits",
    job.plan?.edits && "the plan, with your choices",
  ].filter(Boolean);
  if (lost.length && !confirm(`This replaces ${lost.join(", and ")}. Go on?`)) return;
  return begin(task, { ...job.options, ...areas.options(job), plan: false });
}

function add(files) {
  const translation = files.length === 1 && SUBTITLE_FILE.test(files[0].name) && job && !$("result").hidden;
  if (translation) return attempt("cue-file", () => cues.loadFile(files[0]));
  uploads.add(files, about.max_upload_bytes, (arrived) => {
    if (arrived) batch.arrived(arrived);
    return refresh();
  });
  batch.draw(jobs);
}

async function enter() {
  about = await call("GET", `${API}/about`);
  say($("device"), about.device);
  say($("limit"), `Up to ${megabytes(about.max_upload_bytes)}. It is kept on this server until you delete it.`);
  await refresh();
}

async function signIn(token) {
  try {
    await call("POST", `${API}/session`, undefined, { Authorization: `Bearer ${token}` });
  } catch (error) {
    if (error.status !== 401) complain(error);
    return say($("sign-in-problem"), error.status === 401 ? "That is not the token." : error.message);
  }
  $("sign-in").close();
  $("token").value = $("sign-in-problem").textContent = "";
  await enter();
}

/** The link that the server prints has the token in the place of a job's id. */
async function follow() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return about ? draw() : enter();
  history.replaceState(null, "", `#${job?.id ?? ""}`);
  await signIn(token);
}

for (const id of ["choose", "choose-first"]) on(id, "click", () => $("file").click());
on("file", "change", () => {
  add([...$("file").files]);
  $("file").value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") add([...event.dataTransfer.files]);
  });
}
on("start", "click", () => analyse("clean"));
on("scan", "click", () => analyse("scan"));
on("obey", "click", () => {
  const { region, erase } = areas.options(job);
  if (`${region}` !== `${job.options.region}` && !confirm(REGIONS_UNUSED)) return;
  return begin("clean", { ...job.options, erase, plan: true });
});
on("start-all", "click", () => {
  batch.startAll();
  $("choose").focus();
  return refresh();
});
on("burn", "click", () => begin("replace"));
on("make-playable", "click", () => begin("playable"));
on("cancel", "click", () => call("POST", jobUrl(job, "/cancel")).then(refresh));
on("delete", "click", async () => {
  if (!confirm(`Delete ${job.name} and its results from the server?`)) return;
  const target = job;
  await cues.save(target).catch(() => {});
  compare.close();
  await call("DELETE", jobUrl(target));
  areas.forget(target);
  await refresh();
  $("choose").focus();
});
on("views", "change", () => {
  chosenView = chosen("views");
  draw();
});
on("version", "change", draw);
cues.events.addEventListener("edit", draw);
for (const { events } of [cues, plan]) events.addEventListener("save", () => refresh().catch(complain));
on("sign-in", "cancel", (event) => event.preventDefault());
on("sign-in-form", "submit", (event) => {
  event.preventDefault();
  return signIn($("token").value.trim().split(/\s/).at(-1)); // The whole header may be pasted.
});
addEventListener("hashchange", () => follow().catch(complain));
follow().catch(complain);
