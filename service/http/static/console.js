// The console asks the server for its status every few seconds, and shows what the address names.

import { addressOf, readAddress } from "./address.js";
import { call, key } from "./api.js";
import { announce, byId, element, show } from "./dom.js";
import { liveVersions } from "./live.js";
import { record, trafficOf } from "./traffic.js";
import { showTrial } from "./trial.js";

const POLL_MS = 2_000;
const REST_PER_WORK = 5; // a server with many models is asked less often
const LONGEST_REST_MS = 10_000;
const MANY_MODELS = 6;

let models = [];
let nextPoll;

async function poll() {
  clearTimeout(nextPoll);
  const started = performance.now();
  try {
    const onSlow = () => warnOfAge("The server is not answering.");
    const status = await call("status", { onSlow });
    if (new URLSearchParams(location.search).has("docs")) return location.replace("docs");
    models = status.models ?? models;
    record(status);
    announce("trouble", status.store_error);
    document.body.classList.remove("outdated");
    byId("login").hidden = true;
    byId("app").hidden = false;
    render();
  } catch (error) {
    if (error.status === 401) return askForKey();
    warnOfAge(error.message);
  }
  const rest = Math.min(REST_PER_WORK * (performance.now() - started), LONGEST_REST_MS);
  clearTimeout(nextPoll);
  if (!document.hidden) nextPoll = setTimeout(poll, Math.max(POLL_MS, rest));
}

function warnOfAge(cause) {
  announce("trouble", `${cause} This page keeps trying, and what it shows may be out of date.`);
  document.body.classList.add("outdated");
}

function askForKey() {
  const wasAccepted = !byId("app").hidden;
  const refusal = wasAccepted ? "The server's key has changed." : "That is not this server's key. Give it without quotes.";
  announce("key-error", key.get() && refusal);
  announce("trouble", "");
  key.forget();
  byId("app").hidden = true;
  byId("login").hidden = false;
  byId("key").value = "";
  byId("key").focus();
}

function render() {
  const address = readAddress();
  if (models.length === 1 && !location.hash) {
    address.model = models[0].model;
    history.replaceState(null, "", addressOf(address));
  }
  const chosen = models.find(({ model }) => model === address.model);
  document.title = chosen ? `${chosen.model} · svmserve` : "svmserve";
  show(byId("title"), chosen?.model ?? "What is live");
  byId("back").hidden = !chosen || models.length === 1;
  byId("about").hidden = !chosen;
  byId("trial").hidden = !chosen;
  byId("find-model").hidden = chosen || models.length <= MANY_MODELS;

  if (chosen) announce("notice", "");
  else if (!models.length) announce("notice", "The store has no models yet. Train one with svmserve train, and it will appear here.");
  else announce("notice", address.model && `The store has no model named ${address.model}.`);

  const wanted = byId("find-model").value.toLowerCase();
  showModels(chosen ? [chosen] : models.filter(({ model }) => model.toLowerCase().includes(wanted)), !chosen);
  if (chosen) showTrial(chosen, address);
}

// Sections are kept from one status to the next, so that a link does not lose the keyboard's focus.
function showModels(listed, withLinks) {
  const list = byId("models");
  const names = JSON.stringify([withLinks, listed.map(({ model }) => model)]);
  if (list.dataset.names !== names) {
    list.dataset.names = names;
    list.replaceChildren(...listed.map(({ model }) => element("section", withLinks && heading(model), element("div.versions"))));
  }
  const isRecent = byId("period").value === "recent";
  listed.forEach((model, at) => show(list.children[at].lastChild, ...liveVersions(model, trafficOf(model.model, isRecent))));
}

function heading(model) {
  const link = element("a", model, " ", element("small", "Try a row"));
  link.href = addressOf({ model });
  return element("h2", link);
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  key.set(byId("key").value.trim());
  poll();
};
byId("period").onchange = render;
byId("find-model").oninput = render;
onhashchange = () => {
  const title = byId("title").textContent;
  render();
  if (title !== byId("title").textContent) byId("title").focus();
};
document.onvisibilitychange = () => {
  if (!document.hidden && byId("login").hidden) poll();
};

if (key.isLacking()) askForKey();
else poll();
