"use strict";

// An event that the address names is unfolded and shown. If it is outside the loaded window, the page is loaded there.
function showChosenEvent() {
  const number = location.hash.match(/^#e(\d+)$/)?.[1];
  if (!number || !document.querySelector(".conversation")) return;
  const event = document.getElementById(`e${number}`);
  if (!event) {
    if (new URLSearchParams(location.search).get("event") !== number) location.replace(`?event=${number}#e${number}`);
    return;
  }
  for (let fold = event.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
  document.querySelector(".chosen")?.classList.remove("chosen");
  event.classList.add("chosen");
  event.scrollIntoView();
}

function stayOnPage(click) {
  const link = click.target.closest("aside a[href^='?event=']");
  if (link && document.getElementById(link.hash.slice(1))) {
    click.preventDefault();
    location.hash = link.hash;
  }
}

// "/" goes to the search box; j and k, or the down arrow from that box, step through results and messages.
function useKeys(press) {
  if (press.ctrlKey || press.metaKey || press.altKey) return;
  const isTyping = press.target.matches("input, select, textarea");
  const leavesSearch = press.key === "ArrowDown" && press.target.matches("[type=search]");
  if (press.key === "/" && !isTyping) {
    const box = document.querySelector("[type=search]");
    if (box) box.select();
    else location.assign("/search");
  } else if (leavesSearch || (!isTyping && ["j", "k"].includes(press.key))) {
    const stops = [...document.querySelectorAll("[data-stop]")];
    const current = stops.indexOf(document.activeElement);
    const step = press.key === "k" ? -1 : 1;
    const firstInView = stops.find((stop) => stop.getBoundingClientRect().top >= 0);
    const next = current < 0 ? firstInView : stops[current + step];
    next?.focus();
  } else {
    return;
  }
  press.preventDefault();
}

// The clipboard is handed a promise, since Safari allows no write once the click has waited for the network.
async function copyText(click) {
  const button = click.target.closest("[data-copy-from]");
  if (!button) return;
  const text = fetch(button.dataset.copyFrom).then(async (reply) => {
    if (!reply.ok) throw new Error(reply.statusText);
    return new Blob([await reply.text()], { type: "text/plain" });
  });
  try {
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Could not copy";
  }
}

function setUpUpload(form) {
  const progress = form.querySelector("progress");
  const notice = form.querySelector(".notice");
  function fail(message) {
    progress.hidden = true;
    notice.hidden = false;
    notice.textContent = message;
  }
  function send(file) {
    if (!file) return;
    if (file.size > Number(form.dataset.limit)) {
      return fail("That file is over the limit. Use `threadark ingest PATH`.");
    }
    const request = new XMLHttpRequest();
    const body = new FormData();
    body.append("file", file);
    request.upload.onprogress = (sent) => {
      progress.hidden = false;
      progress.max = sent.total;
      progress.value = sent.loaded;
    };
    request.onload = () => {
      if (request.status === 202) location.reload();
      else fail(request.response?.detail ?? request.statusText);
    };
    request.onerror = () => fail("The upload was cut off. Is Threadark still running?");
    request.open("POST", "/api/upload");
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", form.elements.csrfmiddlewaretoken.value);
    request.send(body);
  }
  form.elements.file.addEventListener("change", (change) => send(change.target.files[0]));
  for (const name of ["dragover", "dragleave", "drop"]) {
    form.addEventListener(name, (drag) => {
      drag.preventDefault();
      form.classList.toggle("over", name === "dragover");
      if (name === "drop") send(drag.dataTransfer.files[0]);
    });
  }
}

addEventListener("hashchange", showChosenEvent);
addEventListener("click", stayOnPage);
addEventListener("click", copyText);
addEventListener("keydown", useKeys);
if (matchMedia("(max-width: 56rem)").matches) document.querySelector(".wide-open")?.removeAttribute("open");
document.querySelectorAll("#upload").forEach(setUpUpload);
showChosenEvent();
