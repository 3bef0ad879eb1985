// Errors, each shown until it is mended or dismissed. One that is about a job shows only with that job.

import { $, fromTemplate, NO_ANSWER, say } from "./common.js";

const problems = new Map();

/** A later error on the same `topic` takes this one's place. `place` is the address of the job that it is about. */
export function complain(error, topic = error.message, place = "") {
  if (error.status === 401) return;
  if (error.message === NO_ANSWER) [topic, place] = [NO_ANSWER, ""];
  if (!problems.has(topic)) problems.set(topic, { place, row: $("alert").appendChild(fromTemplate("problem-row")) });
  const { row } = problems.get(topic);
  row.querySelector("button").onclick = () => mended(topic);
  say(row.querySelector("p"), error.message);
  draw();
}

export function mended(topic) {
  problems.get(topic)?.row.remove();
  problems.delete(topic);
  draw();
}

function draw() {
  for (const { place, row } of problems.values()) row.hidden = Boolean(place) && place !== location.hash;
  $("alert").hidden = [...problems.values()].every(({ row }) => row.hidden);
}

/** Work on the open job, whose failure is shown until the same work is tried again. */
export async function attempt(name, work) {
  const place = location.hash;
  mended(name + place);
  try {
    await work();
  } catch (error) {
    complain(error, name + place, place);
  }
}

export function on(id, type, handler) {
  $(id).addEventListener(type, (event) => attempt(id, () => handler(event)));
}

addEventListener("hashchange", draw);
