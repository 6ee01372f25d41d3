import { covers, hostOf, isSkipped, isWebPage, read, setSkipped, summary, write } from "./state.js";

const element = (id) => document.getElementById(id);
const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
const host = isWebPage(tab?.url) ? hostOf(tab.url) : "";

async function show() {
  const state = await read();
  element("summary").textContent = summary(state);
  element("paused").checked = state.paused;
  element("site").hidden = !host;
  element("host").textContent = state.skipped.find((site) => covers(site, host)) ?? host;
  element("skip").checked = Boolean(host) && isSkipped(tab.url, state.skipped);
}

element("paused").addEventListener("change", (event) => write({ paused: event.target.checked }));
element("skip").addEventListener("change", async (event) => {
  const isChecked = event.target.checked;
  const others = (await read()).skipped.filter((site) => !covers(site, host));
  await setSkipped(isChecked ? [...others, host] : others);
});
chrome.storage.local.onChanged.addListener(show);
show();
