// Talking to the server, and small things that every part of the page needs. Text is only ever set as text.

// The cookie goes only to this path, which servers on this host's other ports cannot know.
const randomByte = () => crypto.getRandomValues(new Uint8Array(1))[0].toString(16).padStart(2, "0");
localStorage.via ??= Array.from({ length: 16 }, randomByte).join("");
export const API = `via/${localStorage.via}/api`;

export const NO_ANSWER = "The server does not answer. Is unburn serve still running?";
export const $ = (id) => document.getElementById(id);
export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);
export const chosen = (id) => $(id).querySelector(":checked").value;
export const jobUrl = (job, rest = "") => `${API}/jobs/${encodeURIComponent(job.id)}${rest}`;
export const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
export const isActive = (job) => job.state === "queued" || job.state === "running";
/** While it is, its areas and its plan cannot be changed. */
export const isLocked = (job) => isActive(job) && (job.task === "clean" || job.task === "scan");
/** After a restart, the server refuses the old cookie until the page has signed in again. */
export const isOutage = (error) => error.message === NO_ANSWER || error.status === 401;

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const lead = hours ? `${hours}:${`${minutes}`.padStart(2, "0")}` : minutes;
  return `${lead}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** A box to lay over a picture. Its sides are in percent. */
export function placed({ x, y, width, height }, className) {
  const box = Object.assign(document.createElement("div"), { className });
  Object.assign(box.style, { left: `${x}%`, top: `${y}%`, width: `${width}%`, height: `${height}%` });
  return box;
}

/** Only when it differs, so that a screen reader does not repeat it. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** `body` is a file, or anything that JSON holds. */
export async function call(method, url, body, headers = {}) {
  if (body !== undefined && !(body instanceof Blob)) {
    body = JSON.stringify(body);
    headers["Content-Type"] = "application/json";
  }
  const response = await fetch(url, { method, body, headers }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  if (response.status === 401 && !$("sign-in").open) $("sign-in").showModal();
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

/** Not with fetch, which tells nothing of an upload's progress. Gives null if `signal` stopped it. */
export function upload(file, progress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${API}/jobs?${new URLSearchParams({ name: file.name, start: false })}`);
    request.responseType = "json";
    request.upload.onprogress = (event) => progress(event.loaded / (event.total || 1));
    request.onabort = () => resolve(null);
    request.onloadend = () => {
      if (request.status === 201) resolve(request.response);
      else reject(new Error(request.response?.detail ?? `${file.name}: the upload broke off`));
    };
    signal.onabort = () => request.abort();
    request.send(file);
  });
}
