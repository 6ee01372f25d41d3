// Stepping through the events that hold some text, and through the calls that failed.

import { conversation, fetchPiece, inTurn, showWhole } from "./loading.js";
import { firstInView, goTo, isInView } from "./place.js";

export const findBox = document.querySelector("#find input");

// Its places are pairs of an event's position and its number, in the thread's order.
class Stepper {
  places = [];

  constructor(id, describe) {
    this.element = document.getElementById(id);
    this.describe = describe;
    for (const button of this.element.querySelectorAll("[data-step]")) {
      button.addEventListener("click", () => inTurn(() => this.step(Number(button.dataset.step))));
    }
  }

  showCount() {
    const chosen = conversation.querySelector(".chosen")?.id;
    const index = this.places.findIndex(([, number]) => `e${number}` === chosen);
    const total = this.describe(this.places.length);
    const output = this.element.querySelector("output");
    output.textContent = index < 0 ? total : `${(index + 1).toLocaleString("en")} of ${total}`;
    for (const button of this.element.querySelectorAll("[data-step]")) button.hidden = !this.places.length;
  }

  // It goes on from the chosen event, or from what is in view if the reader has scrolled away, and wraps around.
  async step(direction) {
    if (!this.places.length) return;
    const chosen = conversation.querySelector(".chosen");
    const justAboveView = Number(firstInView()?.dataset.position ?? 0) - 0.5;
    const here = chosen && isInView(chosen) ? Number(chosen.dataset.position) : justAboveView;
    const next = this.places.find(([position]) => position > here) ?? this.places[0];
    const previous = this.places.findLast(([position]) => position < here) ?? this.places.at(-1);
    const [, number] = direction > 0 ? next : previous;
    await choose(number);
  }
}

function countOfMatches(count) {
  if (!sought) return "";
  return count === 1 ? "1 event" : `${count.toLocaleString("en")} events`;
}

let sought = "";
export const matches = new Stepper("find", countOfMatches);
export const failures = new Stepper("failures", (count) => `${count.toLocaleString("en")} failed`);

export function readFailures() {
  failures.places = JSON.parse(document.getElementById("state").dataset.failures);
  failures.element.hidden = !failures.places.length;
  failures.showCount();
}

export async function choose(number) {
  const event = await goTo(number);
  matches.showCount();
  failures.showCount();
  if (!matches.places.some(([, match]) => match === Number(number))) return;
  const firstMark = () => event.querySelector(":scope > .body mark");
  const rest = event.querySelector(":scope > .body [data-whole]");
  if (rest && !firstMark()) await showWhole(rest);
  firstMark()?.scrollIntoView({ block: "nearest" });
}

export function isFindStale() {
  return findBox.value.trim() !== sought;
}

export async function find() {
  const text = findBox.value.trim();
  const list = document.getElementById("found");
  const piece = text ? await fetchPiece("find", { q: text }) : new DocumentFragment();
  matches.places = JSON.parse(piece.querySelector("[data-places]")?.dataset.places ?? "[]");
  list.replaceChildren(piece);
  sought = text;
  matches.showCount();
  markMatches();
}

export function markMatches() {
  const pattern = new RegExp(sought.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  for (const body of conversation.querySelectorAll(".body")) {
    if ((body.dataset.marked ?? "") === sought) continue;
    body.dataset.marked = sought;
    for (const mark of body.querySelectorAll("mark")) mark.replaceWith(...mark.childNodes);
    body.normalize();
    if (sought) markIn(body, pattern);
  }
}

// Highlighted code is cut into many nodes, and a match may run across several of them.
function markIn(body, pattern) {
  const spans = [...body.textContent.matchAll(pattern)].map((match) => [match.index, match.index + match[0].length]);
  const walker = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (spans.length && walker.nextNode()) nodes.push(walker.currentNode);
  // Going backwards leaves the offsets of what is still to be marked as they were.
  let nodeEnd = body.textContent.length;
  for (const node of nodes.reverse()) {
    const nodeStart = nodeEnd - node.length;
    while (spans.length && spans.at(-1)[1] > nodeStart) {
      const [start, end] = spans.at(-1);
      const range = new Range();
      range.setStart(node, Math.max(start - nodeStart, 0));
      range.setEnd(node, Math.min(end, nodeEnd) - nodeStart);
      range.surroundContents(document.createElement("mark"));
      if (start < nodeStart) break;
      spans.pop();
    }
    nodeEnd = nodeStart;
  }
}
