// Files on their way to the server, one after another.

import { $, megabytes, say, upload } from "./common.js";
import { complain, mended } from "./problems.js";

let queue = Promise.resolve();
let waiting = 0;
let actions = 0;

/** Of the files that the server does not have yet. */
export const count = () => waiting;

/** `arrived` is called after each upload, with its job if it has one.
 * The first new job is opened, unless the user has turned to other work. */
export function add(files, mostBytes, arrived) {
  const [place, actionsThen] = [location.hash, actions];
  const send = async (file) => {
    mended(`upload ${file.name}`);
    const job = await shown(file, mostBytes).catch((error) => complain(named(error, file), `upload ${file.name}`));
    $("uploading").hidden = !--waiting;
    await arrived(job);
    if (job && location.hash === place && actions === actionsThen) location.hash = job.id;
  };
  for (const file of files) {
    waiting++;
    queue = queue.then(() => send(file)).catch(complain);
  }
}

const named = (error, { name }) => (error.message.startsWith(name) ? error : new Error(`${name}: ${error.message}`));

async function shown(file, mostBytes) {
  if (file.size > mostBytes) {
    throw new Error(`${file.name} has ${megabytes(file.size)}; the limit is ${megabytes(mostBytes)}.`);
  }
  const stop = new AbortController();
  $("upload-cancel").onclick = () => stop.abort();
  $("uploading").hidden = false;
  say($("upload-name"), `Uploading ${file.name}`);
  return upload(file, (share) => ($("upload-progress").value = share), stop.signal);
}

for (const type of ["keydown", "pointerdown", "input"]) $("job").addEventListener(type, () => actions++);
addEventListener("beforeunload", (event) => waiting && event.preventDefault());
