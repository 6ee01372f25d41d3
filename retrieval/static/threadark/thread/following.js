// Keeps the page up to date while its session goes on.

import {
  Refusal,
  announceLoad,
  conversation,
  fetchPiece,
  fillFold,
  focusOn,
  inTurn,
  loadWindow,
  numberOf,
  openIds,
  reopen,
  withdrawNotice,
} from "./loading.js";
import { currentPlace, returnTo } from "./place.js";
import { find, findBox, readFailures } from "./stepping.js";

const PAUSE_MS = 2000;
// New events can change the parts before them: a call gets its result, or a reply turns out to lead to more work.
const PARTS_THAT_MAY_CHANGE = 6;
const NEAR_THE_END_PX = 40;

export async function follow() {
  if (!document.hidden) await inTurn(catchUp);
  setTimeout(follow, PAUSE_MS);
}

async function catchUp() {
  const known = document.getElementById("state").dataset;
  const totals = await fetchPiece("totals", { seen: known.version });
  if (totals) {
    const wasRewritten = totals.getElementById("state").dataset.revisions !== known.revisions;
    if (wasRewritten || !(await renewEnd())) await renewAll();
    await renewOutline(wasRewritten);
    if (findBox.value) await find();
    // The version is taken last, so that whatever was cut short is tried again.
    document.getElementById("event-count").replaceWith(totals.getElementById("event-count"));
    renewChildren(totals.getElementById("children"));
    document.getElementById("state").replaceWith(totals.getElementById("state"));
    readFailures();
  }
  // A fold that was opened while the server was away is still empty.
  for (const fold of conversation.querySelectorAll(".work[open]")) await fillFold(fold);
  withdrawNotice();
}

// Gives null if the event that it was asked to start from is gone.
async function unlessGone(fetching) {
  try {
    return await fetching;
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

// Tells whether what is loaded still fits the thread.
async function renewEnd() {
  if (document.getElementById("later")) return true;
  const oldParts = [...conversation.querySelectorAll(":scope > [data-position]")].slice(-PARTS_THAT_MAY_CHANGE);
  if (!oldParts.length) return false;
  const piece = await unlessGone(fetchPiece("events", { start: numberOf(oldParts[0]) }));
  if (piece?.firstElementChild?.dataset.position !== oldParts[0].dataset.position) return false;
  while (oldParts.length && isSame(oldParts[0], piece.firstElementChild)) {
    oldParts.shift();
    piece.firstElementChild.remove();
  }
  await reopen(openIds(), piece);
  const isAtEnd = scrollY > 0 && scrollY + innerHeight > document.documentElement.scrollHeight - NEAR_THE_END_PX;
  const focusedId = document.activeElement.closest("[data-position]")?.id;
  const chosenId = conversation.querySelector(".chosen")?.id;
  const scrolled = scrollY;
  for (const part of oldParts) part.remove();
  conversation.append(piece);
  document.getElementById(chosenId)?.classList.add("chosen");
  const focused = document.getElementById(focusedId);
  if (focused && document.activeElement === document.body) focusOn(focused);
  scrollTo(0, isAtEnd ? document.documentElement.scrollHeight : scrolled);
  announceLoad();
  return true;
}

function isSame(oldPart, newPart) {
  return oldPart.id === newPart?.id && oldPart.dataset.version === newPart.dataset.version;
}

async function renewAll() {
  const place = currentPlace();
  try {
    await loadWindow(place.id ? { event: place.id.slice(1) } : {});
    await returnTo(place);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await loadWindow({ end: true });
  }
}

async function renewOutline(wasRewritten) {
  const outline = document.getElementById("outline");
  if (outline.querySelector("button") && !wasRewritten) return;
  const last = outline.querySelector("li:last-child a")?.hash.slice("#e".length);
  const later = last && !wasRewritten ? await unlessGone(fetchPiece("outline", { after: last })) : null;
  if (later) outline.append(later);
  else outline.replaceChildren(await fetchPiece("outline"));
  htmx.process(outline);
}

function renewChildren(children) {
  const shown = document.getElementById("children");
  if (shown.textContent === children.textContent) return;
  children.open = shown.open;
  shown.replaceWith(children);
}
