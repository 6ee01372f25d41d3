"use strict";

// "/" goes to the search box; j and k, or the down arrow from that box, step through results.
function useKeys(press) {
  if (press.defaultPrevented || press.ctrlKey || press.metaKey || press.altKey) return;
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

// The top bar's Stats link leads back to the period that this tab last showed.
function keepStatsPeriod() {
  const link = [...document.querySelectorAll(".top a")].find((link) => link.pathname === "/stats");
  if (!link) return;
  if (document.querySelector("nav.periods")) {
    const bounds = [...new URLSearchParams(location.search)].filter(([name]) => ["since", "until"].includes(name));
    sessionStorage.setItem("stats period", new URLSearchParams(bounds));
  }
  link.search = sessionStorage.getItem("stats period") ?? "";
}

addEventListener("pageshow", keepStatsPeriod);
addEventListener("click", copyText);
addEventListener("keydown", useKeys);
document.querySelectorAll("#upload").forEach(setUpUpload);
