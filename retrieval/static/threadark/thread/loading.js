// Fetches the pieces of a thread's page, and puts them into it.

export const conversation = document.querySelector(".conversation");
const notice = document.getElementById("away");
const PATIENCE_MS = 20_000;
const TIME_TO_READ_MS = 3000;

export class Refusal extends Error {}

// Gives null if the server has nothing new.
export async function fetchPiece(path, parameters = {}) {
  const address = `${conversation.dataset.url}/${path}?${new URLSearchParams(parameters)}`;
  const reply = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!reply.ok) throw new Refusal(reply.status === 404 ? "it is not in the archive" : `error ${reply.status}`);
  if (reply.status === 204) return null;
  const template = document.createElement("template");
  template.innerHTML = await reply.text();
  return template.content;
}

let saidAt = 0;

function say(message) {
  saidAt = Date.now();
  notice.hidden = false;
  if (notice.textContent !== message) notice.textContent = message;
}

export function withdrawNotice() {
  if (Date.now() - saidAt > TIME_TO_READ_MS) notice.hidden = true;
}

function report(error) {
  if (error instanceof Refusal) say(`Threadark could not give that: ${error.message}.`);
  else say("Threadark is not answering. This page will catch up when it is back.");
}

let lastTask = Promise.resolve();

// Changes to the conversation take turns, so that no two of them can add the same events.
export function inTurn(task) {
  lastTask = lastTask.then(task).catch(report);
  return lastTask;
}

export function announceLoad() {
  conversation.dispatchEvent(new Event("loaded"));
}

// An id is "e" and an event's number, or for a fold "w" and the number of its first event.
export function numberOf(element) {
  return element.id.slice(1);
}

export async function fillFold(fold) {
  const steps = fold.querySelector(".steps");
  if (steps.childElementCount) return;
  steps.replaceChildren(await fetchPiece("steps", { first: numberOf(fold), last: fold.dataset.last }));
  announceLoad();
}

export async function showWhole(button) {
  if (!button.isConnected) return;
  const holder = button.closest("[id]");
  const hadFocus = button === document.activeElement;
  button.closest(".body").replaceWith(await fetchPiece(`event/${button.dataset.whole}`));
  if (hadFocus) focusOn(holder);
  announceLoad();
}

export function focusOn(element) {
  const target = element.matches("details") ? element.firstElementChild : element;
  target.focus({ preventScroll: true });
}

export function openIds() {
  return [...conversation.querySelectorAll("details[open]")].map((details) => details.id);
}

// The ids are in the page's order, so a fold is filled before its steps are looked for.
export async function reopen(ids, within = conversation) {
  for (const id of ids) {
    const details = within.querySelector(`details#${id}`);
    if (!details) continue;
    if (details.matches(".work")) await fillFold(details);
    details.open = true;
  }
}

export async function loadWindow(parameters) {
  const piece = await fetchPiece("events", parameters);
  await reopen(openIds(), piece);
  conversation.replaceChildren(piece);
  announceLoad();
}

// Takes the button for earlier events or the one for later ones. What the reader sees does not move.
export async function loadMore(button) {
  if (!button?.isConnected) return;
  const piece = await fetchPiece("events", button.dataset);
  const isEarlier = button.id === "earlier";
  const neighbour = isEarlier ? button.nextElementSibling : button.previousElementSibling;
  const top = neighbour?.getBoundingClientRect().top;
  const hadFocus = button === document.activeElement;
  button.replaceWith(piece);
  if (neighbour) scrollBy(0, neighbour.getBoundingClientRect().top - top);
  if (neighbour && hadFocus) focusOn(neighbour);
  announceLoad();
}
