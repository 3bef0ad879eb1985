// The jobs, and which view of one is shown. The address holds the open job's id.

import * as areas from "./areas.js";
import { $, API, call, chosen, clock, fromTemplate, isActive, jobUrl, megabytes, NO_ANSWER, say } from "./common.js";
import * as compare from "./compare.js";
import * as cues from "./cues.js";
import { attempt, complain, mended, on } from "./problems.js";
import * as uploads from "./uploads.js";

const BUSY_POLL_MS = 400;
const IDLE_POLL_MS = 5000;
const DOING = { clean: "Removing the subtitles", replace: "Burning the cues in", playable: "Making a preview" };
const STATES = { uploaded: "Ready to start", queued: "Waiting", done: "Done", failed: "Failed", cancelled: "Cancelled" };
const PLAYABLE_SOUND = ["aac", "mp3", "opus", "vorbis", "flac"];
const SUBTITLE_FILE = /\.(srt|vtt|ass|ssa|json)$/i;

let about = null;
let jobs = [];
let job = null;
let adjusting = false;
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
  } finally {
    clearTimeout(timer);
    timer = setTimeout(() => refresh().catch(complain), jobs.some(isActive) ? BUSY_POLL_MS : IDLE_POLL_MS);
  }
}

async function begin(task, body) {
  const target = job;
  await cues.save(target);
  await call("POST", jobUrl(target, `/${task}`), body);
  if (task === "clean") areas.forget(target);
  await refresh();
}

function draw() {
  const previous = job;
  job = jobs.find(({ id }) => `#${id}` === location.hash) ?? null;
  const switched = job?.id !== previous?.id;
  if (switched) {
    adjusting = false;
    compare.close();
  }
  drawList();
  $("welcome").hidden = Boolean(job);
  $("job").hidden = !job;
  document.title = job ? `${job.name} · unburn` : "unburn";
  $("failure").hidden = !job?.error;
  say($("failure"), job?.error ?? "");
  if (!job) return;

  const focused = document.activeElement;
  const hasResult = Boolean(job.summary) && !adjusting && !(isActive(job) && job.task === "clean");
  drawState();
  $("adjust").hidden = $("result").hidden = !hasResult;
  $("setup").hidden = hasResult;
  $("back").hidden = !job.summary || isActive(job);
  if (hasResult) {
    drawResult(switched ? null : previous);
  } else {
    compare.close();
    areas.open(job);
  }
  if (switched || focused.disabled || focused.closest("[hidden]")) $("name").focus();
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
  for (const id of ["start", "burn", "make-playable"]) $(id).disabled = isActive(job);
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

function add(files) {
  const translation = files.length === 1 && SUBTITLE_FILE.test(files[0].name) && job && !$("result").hidden;
  if (translation) attempt("cue-file", () => cues.loadFile(files[0]));
  else uploads.add(files, about.max_upload_bytes, refresh);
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
on("start", "click", async () => {
  if (job.summary && !confirm("This replaces the result and the cues, with your edits. Go on?")) return;
  adjusting = false;
  await begin("clean", { ...job.options, ...areas.options() });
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
for (const id of ["adjust", "back"]) {
  on(id, "click", () => {
    adjusting = id === "adjust";
    draw();
  });
}
on("version", "change", draw);
cues.events.addEventListener("edit", draw);
cues.events.addEventListener("save", () => refresh().catch(complain));
on("sign-in", "cancel", (event) => event.preventDefault());
on("sign-in-form", "submit", (event) => {
  event.preventDefault();
  return signIn($("token").value.trim().split(/\s/).at(-1)); // The whole header may be pasted.
});
addEventListener("hashchange", () => follow().catch(complain));
follow().catch(complain);
