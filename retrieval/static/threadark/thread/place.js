// Where the reader is, and how to take them somewhere else or bring them back.

import { conversation, focusOn, loadMore, loadWindow, numberOf, openIds, reopen } from "./loading.js";

const toolbar = document.querySelector(".toolbar");
const HANDED_OVER = `place in ${conversation.dataset.url}`;

export function topOfView() {
  return toolbar.getBoundingClientRect().bottom;
}

export function isUnfolded(element) {
  const start = element.matches("summary") ? element.parentElement : element;
  return !start.parentElement.closest("details:not([open])");
}

export function isInView(element) {
  const box = element.getBoundingClientRect();
  return isUnfolded(element) && box.bottom > topOfView() && box.top < innerHeight;
}

// An open fold is passed over for the step that is in view, unless its own first line is.
export function firstInView() {
  const candidates = [...conversation.querySelectorAll("[data-position]")];
  return candidates.find((element) => isInView(element.matches(".work") ? element.firstElementChild : element));
}

export function currentPlace() {
  const element = firstInView();
  const sought = toolbar.querySelector("input").value;
  return { id: element?.id, top: element?.getBoundingClientRect().top, open: openIds(), sought };
}

export async function returnTo(place) {
  if (!place.id) return;
  await reopen(place.open);
  if (!document.getElementById(place.id)) {
    await loadWindow({ event: place.id.slice(1) });
    await reopen(place.open);
  }
  const element = document.getElementById(place.id);
  if (!element) return;
  unfold(element.parentElement);
  // Near the end of what is loaded, the page may be too short to scroll so far.
  const pageBelow = conversation.getBoundingClientRect().bottom - element.getBoundingClientRect().top;
  if (place.top + pageBelow < innerHeight) {
    await loadMore(document.getElementById("later"));
    await reopen(place.open);
  }
  scrollBy(0, element.getBoundingClientRect().top - place.top);
}

function unfold(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
}

// Unfolds an event and scrolls to it, loading its part of the thread if need be.
export async function goTo(number) {
  if (!document.getElementById(`e${number}`)) await loadWindow({ event: number });
  const event = document.getElementById(`e${number}`);
  unfold(event);
  conversation.querySelector(".chosen")?.classList.remove("chosen");
  event.classList.add("chosen");
  (event.closest(".step") ?? event).scrollIntoView();
  if (!isInView(event)) event.scrollIntoView();
  if (!toolbar.contains(document.activeElement)) focusOn(event);
  const address = new URL(conversation.dataset.url, location);
  address.search = new URLSearchParams({ event: number });
  address.hash = event.id;
  history.replaceState(currentPlace(), "", address);
  return event;
}

export async function goToEnd() {
  if (document.getElementById("later")) await loadWindow({ end: true });
  scrollTo(0, document.documentElement.scrollHeight);
  if (conversation.lastElementChild) focusOn(conversation.lastElementChild);
}

// Back and Reload find the place in the history. A form leads to a new entry, so there it is handed over.
export function rememberPlace() {
  history.replaceState(currentPlace(), "");
}

export function handPlaceOver() {
  sessionStorage.setItem(HANDED_OVER, JSON.stringify(currentPlace()));
}

export function rememberedPlace() {
  const handedOver = JSON.parse(sessionStorage.getItem(HANDED_OVER));
  sessionStorage.removeItem(HANDED_OVER);
  // A form that was refused and given up leaves its place behind, which must not win over a link to somewhere else.
  return history.state ?? (location.hash ? null : handedOver);
}

export function markOutline() {
  const position = Number(firstInView()?.dataset.position);
  const prompts = [...conversation.querySelectorAll(".prompt")];
  const prompt = prompts.findLast((candidate) => Number(candidate.dataset.position) <= position) ?? prompts[0];
  const outline = document.getElementById("outline");
  const link = prompt && outline.querySelector(`a[href$="#e${numberOf(prompt)}"]`);
  if (link?.hasAttribute("aria-current")) return;
  outline.querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (!link) return;
  link.setAttribute("aria-current", "location");
  outline.scrollTop += link.getBoundingClientRect().top - outline.getBoundingClientRect().top - outline.clientHeight / 2;
}
