import { send } from "./server.js";
import { hostOf, read, setSkipped, write } from "./state.js";

const element = (id) => document.getElementById(id);

/** `save` returns what to say, or throws what is wrong. */
function onSubmit(form, save) {
  element(form).addEventListener("submit", async (event) => {
    event.preventDefault();
    const outcome = element(`${form}-outcome`);
    outcome.value = "";
    try {
      outcome.value = await save();
      outcome.className = "good";
    } catch (error) {
      outcome.value = error.message;
      outcome.className = "bad";
    }
  });
}

function siteOf(line) {
  const address = `http://${line.replace(/^\w+:\/\//, "").replace(/^\*?\./, "")}`;
  const site = URL.canParse(address) ? hostOf(address) : "";
  if (!/^[\w.:[\]-]+$/.test(site)) throw new Error(`“${line}” is not a site. Nothing was saved.`);
  return site;
}

async function showSkipped() {
  element("skipped").value = (await read()).skipped.join("\n");
}

onSubmit("pairing", async () => {
  const address = element("address").value.trim().replace(/\/$/, "").replace("//localhost", "//127.0.0.1");
  if (!/^http:\/\/127\.0\.0\.1:\d+$/.test(address)) {
    throw new Error("The address must be on this machine, such as http://127.0.0.1:8787.");
  }
  const pairing = { address, token: element("token").value.trim() };
  const problem = await send(pairing, []);
  if (problem) throw new Error(problem);
  await write({ ...pairing, problem });
  return "Paired.";
});

onSubmit("skipping", async () => {
  const lines = element("skipped").value.split(/[\s,]+/).filter(Boolean);
  await setSkipped(lines.map(siteOf));
  await showSkipped();
  return "Saved.";
});

const { address, token } = await read();
element("address").value = address;
element("token").value = token;
await showSkipped();
// The popup adds sites too, and saving an outdated list would take them off again.
chrome.storage.local.onChanged.addListener((changes) => changes.skipped && showSkipped());
