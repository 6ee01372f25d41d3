// All that the extension knows is in storage, because Chrome stops its worker whenever it is idle.

const DEFAULTS = {
  address: "http://127.0.0.1:8787",
  token: "",
  paused: false,
  skipped: [], // hosts, each with all below it
  queue: [], // visits that the server has not confirmed
  problem: "",
};

export const read = () => chrome.storage.local.get(DEFAULTS);
export const write = (values) => chrome.storage.local.set(values);

export function changeQueue(change) {
  return navigator.locks.request("queue", async () => write({ queue: change((await read()).queue) }));
}

export const isWebPage = (url) => /^https?:\/\//.test(url ?? "");
export const hostOf = (url) => new URL(url).hostname.replace(/^www\.|\.$/g, "");
export const covers = (site, host) => host === site || host.endsWith(`.${site}`);
export const isSkipped = (url, skipped) => skipped.some((site) => covers(site, hostOf(url)));

/** Sets the sites to skip, and takes their visits out of the queue. */
export async function setSkipped(skipped) {
  await write({ skipped: [...new Set(skipped)].sort() });
  await changeQueue((queue) => queue.filter((visit) => !isSkipped(visit.url, skipped)));
}

export function summary({ token, paused, queue, problem }) {
  if (!token) return "Not paired yet.";
  const waiting = queue.length === 1 ? "1 visit is waiting." : `${queue.length.toLocaleString()} visits are waiting.`;
  const activity = paused ? "Paused." : "Recording.";
  return problem && queue.length ? `${activity} ${waiting} ${problem}` : activity;
}
