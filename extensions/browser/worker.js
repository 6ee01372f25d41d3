// Notes the active tab in a queue, and empties the queue into Threadark.

import { send } from "./server.js";
import { changeQueue, isSkipped, isWebPage, read, write } from "./state.js";

const SETTLE_MS = 1500; // A tab that is only passed through is no visit, and a page sets its title late.
const MAX_QUEUE = 2000;
const MAX_LENGTH = 2000; // of an address or a title
const BATCH = 40; // The server takes 1 MB at a time.

let timer;

function lookSoon() {
  clearTimeout(timer);
  timer = setTimeout(() => navigator.locks.request("look", look).then(flush), SETTLE_MS);
}

async function look() {
  const [tab] = await chrome.tabs.query({ active: true, lastFocusedWindow: true });
  const { lastUrl } = await chrome.storage.session.get("lastUrl");
  if (tab?.status !== "complete" || tab.incognito || tab.url === lastUrl) return;
  const { address, token, paused, skipped } = await read();
  const isWanted = isWebPage(tab.url) && !isSkipped(tab.url, skipped) && new URL(tab.url).origin !== address;
  if (token && !paused && isWanted) {
    await changeQueue((queue) => [...queue, visitOf(tab)].slice(-MAX_QUEUE));
  }
  await chrome.storage.session.set({ lastUrl: tab.url });
}

function visitOf(tab) {
  // The server cleans the address. These parts are of no use to it, so they are not even queued.
  const url = Object.assign(new URL(tab.url), { username: "", password: "", hash: "" });
  const title = (tab.title ?? "").slice(0, MAX_LENGTH).toWellFormed();
  return { url: url.href.slice(0, MAX_LENGTH), title, at: Date.now() };
}

// A visit leaves the queue only when the server has confirmed it. The server knows one that comes twice.
function flush() {
  return navigator.locks.request("flush", async () => {
    for (let state = await read(); state.queue.length; state = await read()) {
      // Set first, since the worker may be stopped in the middle of the request.
      await chrome.alarms.create("retry", { periodInMinutes: 1 });
      const batch = state.queue.slice(0, BATCH);
      const problem = await send(state, batch);
      await write({ problem });
      if (problem) return;
      const sent = new Set(batch.map((visit) => visit.at));
      await changeQueue((queue) => queue.filter((visit) => !sent.has(visit.at)));
    }
    await chrome.alarms.clear("retry");
  });
}

async function showBadge() {
  const { token, paused, problem, queue } = await read();
  const needsAttention = !token || (problem && queue.length);
  const attention = needsAttention ? "!" : "";
  await chrome.action.setBadgeText({ text: paused ? "off" : attention });
}

chrome.tabs.onActivated.addListener(lookSoon);
chrome.tabs.onUpdated.addListener((id, change, tab) => {
  if (tab.active && (change.url || change.status)) lookSoon();
});
chrome.windows.onFocusChanged.addListener(lookSoon);
chrome.alarms.onAlarm.addListener(flush);
chrome.runtime.onStartup.addListener(lookSoon);
chrome.runtime.onInstalled.addListener(async () => {
  if (!(await read()).token) await chrome.runtime.openOptionsPage();
});
chrome.storage.local.onChanged.addListener((changes) => {
  showBadge();
  if (changes.token || changes.address) flush();
});

// Whatever woke the worker, it may have been stopped before it had looked or sent.
showBadge();
lookSoon();
