// Starting all new files at once. Those that the server's queue has no room for wait here.

import * as areas from "./areas.js";
import { $, call, isOutage, jobUrl, say } from "./common.js";
import { complain } from "./problems.js";
import * as uploads from "./uploads.js";

const waiting = new Set();
let ready = [];
let followsUploads = false;
let starting = false;

export function draw(jobs) {
  for (const { id, state } of jobs) if (state !== "uploaded") waiting.delete(id);
  ready = jobs.filter(({ id, state }) => state === "uploaded" && !waiting.has(id));
  const held = jobs.filter(({ id }) => waiting.has(id)).length;
  followsUploads &&= uploads.count() > 0;
  const count = ready.length + (followsUploads ? 0 : uploads.count());
  $("start-all").hidden = count < 2;
  say($("start-all"), `Start all ${count}`);
  $("held").hidden = !held;
  say($("held"), `${held} more will start as the queue has room. Leave this page open.`);
}

/** The files that are still on their way start too. */
export function startAll() {
  for (const { id } of ready) waiting.add(id);
  followsUploads = true;
}

export function arrived(job) {
  if (followsUploads) waiting.add(job.id);
}

/** Tells whether any job was started. */
export async function advance(jobs, queue) {
  if (starting) return false;
  const room = Math.max(0, queue - jobs.filter(({ state }) => state === "queued").length);
  const next = jobs.filter(({ id }) => waiting.has(id)).reverse().slice(0, room);
  starting = true;
  let started = false;
  for (const job of next) {
    try {
      await call("POST", jobUrl(job, "/clean"), { ...job.options, ...areas.options(job), plan: Boolean(job.plan) });
      areas.forget(job);
      started = true;
    } catch (error) {
      if (error.status === 429 || isOutage(error)) break;
      complain(new Error(`${job.name}: not started: ${error.message}`));
    }
    waiting.delete(job.id);
  }
  starting = false;
  return started;
}

addEventListener("beforeunload", (event) => $("held").hidden || event.preventDefault());
