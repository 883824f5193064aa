// The console's state: which version is shown, and the row in its form.

import { call, key, needsKey } from "./api.js";
import { answer, field, modelList, percent, snippets } from "./views.js";

const $ = (id) => document.getElementById(id);
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const MANY_COLUMNS = 30;

let shown = null;
let turn = 0; // a reply to an earlier turn is dropped

function guarded(action) {
  return async (event) => {
    event?.preventDefault?.();
    $("failure").hidden = true;
    try {
      await action(event);
    } catch (error) {
      $("login").hidden = error.status !== 401;
      $("failure").textContent = error.status === 401 ? "That is not this server's key." : error.message;
      $("failure").hidden = false;
    }
  };
}

async function start() {
  const { models, default: preferred } = await call("models");
  $("login").hidden = true;
  if (!models.length) throw new Error("The store has no models yet. Train one with `svmserve train`.");
  $("models").replaceChildren(...modelList(models, guarded(choose)));
  $("app").hidden = false;
  await choose(preferred ?? models[0].model);
}

async function choose(reference) {
  const mine = ++turn;
  const model = await call(`models/${reference}`);
  if (mine !== turn) return;
  const { columns, sparse_width: width, target } = model.schema;
  const [example] = model.example.instances;
  const fields = width
    ? [field({ name: "index:value pairs, from 0", kind: "sparse" }, "0:1", 0)]
    : columns.map((column, at) => field(column, example[column.name], at));
  shown = { tag: `${model.model}:${model.version}`, model, fields };

  for (const button of $("models").querySelectorAll("button")) button.ariaCurrent = button.value === shown.tag;
  const metrics = model.metrics.test ?? model.metrics.cv;
  const quality = metrics ? ` Accuracy ${percent(metrics.accuracy)}, balanced ${percent(metrics.balanced_accuracy)}.` : "";
  $("title").textContent = shown.tag;
  $("about").textContent = `${model.kernel === "rbf" ? "An RBF" : "A linear"} SVM that predicts ${target} (${model.classes.length} classes) from ${width ?? columns.length} columns.${quality}`;
  $("fields").replaceChildren(...fields.map(({ box }) => box));
  $("fields").className = fields.length > MANY_COLUMNS ? "many" : "";
  Object.assign($("filter"), { hidden: fields.length <= MANY_COLUMNS, value: "" });
  await predict();
}

function readCell({ column, input, say }) {
  const text = input.value.trim();
  say("", "");
  if (column.kind === "sparse") {
    const pairs = text.split(/\s+/).filter(Boolean).map((pair) => pair.split(":"));
    if (pairs.every((pair) => pair.length === 2 && pair.every((part) => NUMBER.test(part)))) {
      return { indices: pairs.map((pair) => Number(pair[0])), values: pairs.map((pair) => Number(pair[1])) };
    }
    return say("Write pairs such as 3:0.5 17:1.", "error");
  }
  if (!text || column.kind === "category") return text || null;
  if (NUMBER.test(text) && Number.isFinite(Number(text))) return Number(text);
  return say("Write a number such as 12.5, or leave it blank.", "error");
}

function tell(details, kind) {
  for (const { column, message } of details ?? []) {
    shown.fields.find((each) => each.column.name === column)?.say(message, kind);
  }
}

async function predict() {
  const mine = ++turn;
  const { tag, model, fields } = shown;
  const cells = fields.map(readCell);
  $("row-error").textContent = "";
  $("answer").classList.add("stale");
  if (cells.includes(undefined)) return fields[cells.indexOf(undefined)].input.focus();
  const row = model.schema.sparse_width ? cells[0] : Object.fromEntries(fields.map(({ column }, at) => [column.name, cells[at]]));
  const body = { instances: [row] };
  const code = snippets(new URL(`models/${tag}/predict`, location).href, body, needsKey);
  for (const [id, text] of Object.entries(code)) $(id).textContent = text;

  const ask = (question) => (model.questions.includes(question) ? call(`models/${tag}/${question}`, body) : null);
  try {
    const replies = await Promise.all(["decision_scores", "predict_proba", "explain"].map(ask));
    if (mine !== turn) return;
    tell(replies[0].warnings, "warning");
    $("answer").replaceChildren(...answer(...replies));
    $("answer").classList.remove("stale");
  } catch (error) {
    if (error.status !== 422) throw error;
    tell(error.details, "error");
    $("row-error").textContent = error.message;
  }
}

$("row").onsubmit = guarded(predict);
$("login").onsubmit = guarded(() => {
  key.set($("key").value.trim());
  return start();
});
$("filter").oninput = () => {
  const wanted = $("filter").value.toLowerCase();
  for (const { column, box } of shown.fields) box.hidden = !column.name.toLowerCase().includes(wanted);
};
for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = () => {
    // Selected too, since only a secure origin has a clipboard.
    getSelection().selectAllChildren($(button.dataset.copy));
    navigator.clipboard?.writeText($(button.dataset.copy).textContent);
  };
}

if (needsKey && !key.get()) $("login").hidden = false;
else guarded(start)();
