// The cues that are worth checking: they come first, and text that was not read shows as a picture.

import { $, jobUrl, say } from "./common.js";

// A cue keeps the rank that it came with, so that its row stays in place while it is mended.
const ranks = new WeakMap();

const during = (cue, doubts) => doubts.filter(({ start, end }) => start < middle(cue) && middle(cue) < end);
const middle = ({ start, end }) => (start + end) / 2;
const isStillAsRead = (cue) => (doubt) => doubt.text === cue.text;

export function ordered(cues, doubts) {
  for (const cue of cues.filter((one) => !ranks.has(one))) {
    ranks.set(cue, during(cue, doubts).find(isStillAsRead(cue))?.confidence ?? 1);
  }
  const count = cues.filter((cue) => ranks.get(cue) < 1).length;
  $("doubts").hidden = !count;
  say($("doubt-count"), `${count} to check first`);
  return $("doubts-first").checked ? cues.toSorted((one, other) => ranks.get(one) - ranks.get(other)) : cues;
}

/** Gives a call that brings the row up to date with the cue's text. */
export function attach(item, cue, { job, doubts }) {
  const own = during(cue, doubts);
  for (const number of own.flatMap(({ pictures }) => pictures)) {
    const src = jobUrl(job, `/unread/${number}?made=${Date.parse(job.summary.finished)}`);
    item.querySelector("textarea").before(Object.assign(new Image(), { loading: "lazy", alt: "Not read", src }));
  }
  const show = () => {
    const doubt = own.find(isStillAsRead(cue));
    say(item.querySelector(".doubt"), doubt ? (doubt.confidence ? "Unsure" : "Not read") : "");
  };
  show();
  return show;
}
