// A thread's page: what its clicks and keys do.

import { follow } from "./following.js";
import { conversation, fillFold, inTurn, loadMore, showWhole } from "./loading.js";
import {
  goToEnd,
  handPlaceOver,
  isInView,
  isUnfolded,
  markOutline,
  rememberPlace,
  rememberedPlace,
  returnTo,
  topOfView,
} from "./place.js";
import { choose, failures, find, findBox, isFindStale, markMatches, matches, readFailures } from "./stepping.js";

const SETTLING_MS = 250;
const aboutButton = document.getElementById("show-about");

function onceSettled(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, SETTLING_MS);
  };
}

// On a narrow screen the outline is a sheet over the conversation.
function showAbout(isShown) {
  aboutButton.setAttribute("aria-expanded", isShown);
}

function eventInAddress() {
  const inHash = location.hash.match(/^#e(\d+)$/)?.[1];
  return inHash ?? (location.hash ? null : new URLSearchParams(location.search).get("event"));
}

function useClick(click) {
  const target = click.target;
  const link = target.closest("#about a[href^='?event=']");
  const isPlain = !(click.ctrlKey || click.metaKey || click.shiftKey);
  // The sheet may cover its own button, and a phone has no Escape.
  if (!target.closest("#about, #show-about")) showAbout(false);
  if (link && isPlain) {
    click.preventDefault();
    showAbout(false);
    inTurn(() => choose(link.hash.slice("#e".length)));
  } else if (target.closest("a[href]")) {
    rememberPlace();
  } else if (target.matches(".more")) {
    inTurn(() => loadMore(target));
  } else if (target.matches("[data-whole]")) {
    inTurn(() => showWhole(target));
  } else if (target.id === "to-end") {
    inTurn(goToEnd);
  } else if (target === aboutButton) {
    showAbout(aboutButton.getAttribute("aria-expanded") === "false");
  }
}

// It goes on from the focus if that is in view, and otherwise from where the reader has scrolled to.
function nextStop(direction) {
  const stops = [...conversation.querySelectorAll("[data-stop]")].filter(isUnfolded);
  const current = stops.indexOf(document.activeElement);
  if (current >= 0 && isInView(stops[current])) return stops[current + direction];
  const startsInOrBelowView = (stop) => stop.getBoundingClientRect().top >= topOfView();
  return direction > 0 ? stops.find(startsInOrBelowView) : stops.findLast((stop) => !startsInOrBelowView(stop));
}

async function move(direction) {
  if (!nextStop(direction)) await loadMore(document.getElementById(direction > 0 ? "later" : "earlier"));
  const stop = nextStop(direction);
  stop?.focus({ preventScroll: true });
  stop?.scrollIntoView({ block: stop.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
}

const KEYS = new Map([
  ["j", () => move(1)],
  ["k", () => move(-1)],
  ["n", () => matches.step(1)],
  ["N", () => matches.step(-1)],
  ["f", () => failures.step(1)],
  ["F", () => failures.step(-1)],
  ["G", goToEnd],
]);

function useKey(press) {
  if (press.ctrlKey || press.metaKey || press.altKey) return;
  if (press.key === "Escape") {
    showAbout(false);
  } else if (press.target === findBox && press.key === "Enter") {
    inTurn(findIfStale);
    inTurn(() => matches.step(press.shiftKey ? -1 : 1));
  } else if (KEYS.has(press.key) && !press.target.matches("input, select, textarea")) {
    press.preventDefault();
    inTurn(KEYS.get(press.key));
  }
}

async function findIfStale() {
  if (isFindStale()) await find();
}

const laterWatcher = new IntersectionObserver((entries) => {
  for (const entry of entries.filter((candidate) => candidate.isIntersecting)) inTurn(() => loadMore(entry.target));
});

function watchForLater() {
  laterWatcher.disconnect();
  const button = document.getElementById("later");
  if (button) laterWatcher.observe(button);
}

function fillOpenedFold(toggle) {
  if (toggle.target.open && toggle.target.matches(".work")) inTurn(() => fillFold(toggle.target));
}

async function arrive() {
  const place = rememberedPlace();
  const number = eventInAddress();
  readFailures();
  if (place?.sought !== undefined) findBox.value = place.sought;
  if (place?.id) await returnTo(place);
  else if (number) await choose(number);
  else if (new URLSearchParams(location.search).has("end")) await goToEnd();
  if (!isFindStale()) return;
  await find();
  if (number && !place?.id) await choose(number);
}

function notePlace() {
  rememberPlace();
  markOutline();
}

history.scrollRestoration = "manual";
// These listen on the document, so that they come before the keys that every page has.
document.addEventListener("keydown", useKey);
document.addEventListener("click", useClick);
document.addEventListener("submit", handPlaceOver);
addEventListener("scroll", onceSettled(notePlace));
addEventListener("hashchange", () => eventInAddress() && inTurn(() => choose(eventInAddress())));
findBox.addEventListener("input", onceSettled(() => inTurn(findIfStale)));
conversation.addEventListener("toggle", fillOpenedFold, { capture: true });
conversation.addEventListener("toggle", onceSettled(rememberPlace), { capture: true });
conversation.addEventListener("loaded", markMatches);
conversation.addEventListener("loaded", watchForLater);
inTurn(arrive).then(watchForLater).then(markOutline).then(follow);
