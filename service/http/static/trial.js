// Trying a row on one version of a model, or on two side by side.

import { addressOf, readAddress } from "./address.js";
import { brief, reasons } from "./answers.js";
import { call } from "./api.js";
import { byId, count, element, percent, show } from "./dom.js";
import { buildForm, forgetRow, keepRow, markFields, readRow } from "./form.js";
import { rolesOf } from "./live.js";
import { showSnippets } from "./snippets.js";

const TYPING_PAUSE_MS = 120;

let model = null; // its outline in the latest status
let shownFor = ""; // the outline and the address that the form was built for
let descriptions = []; // of the versions that answer
let isWorthRetrying = false;
let work = new AbortController(); // each new question gives up the one before

function startAfresh() {
  work.abort();
  work = new AbortController();
  isWorthRetrying = false;
  byId("answers").ariaBusy = true;
  return work.signal;
}

/** Called with every status. It does nothing unless the store or the address has changed. */
export async function showTrial(outline, address) {
  const wanted = JSON.stringify([outline, address]);
  if (wanted === shownFor) {
    if (isWorthRetrying) ask();
    return;
  }
  if (outline.model !== model?.model) for (const id of ["about", "fields", "briefs", "reasons"]) show(byId(id));
  model = outline;
  shownFor = wanted;
  descriptions = [];
  const signal = startAfresh();

  const isStored = (version) => model.versions.includes(Number(version));
  const first = isStored(address.version) ? address.version : (model.aliases.production ?? model.versions.at(-1));
  const versions = isStored(address.beside) ? [first, address.beside] : [first];
  const gone = [address.version, address.beside].find((version) => version && !isStored(version));
  showChoices(address);
  try {
    descriptions = await Promise.all(versions.map((version) => call(`models/${model.model}:${version}`, { signal })));
  } catch (error) {
    if (signal.aborted) return;
    shownFor = "";
    return showOutcomes(versions.map((version) => ({ version: Number(version), failure: error.message })));
  }
  show(byId("about"), ...about(descriptions[0]), gone && element("p.warning", `The store has no version ${gone} of this model.`));
  buildForm(descriptions);
  ask();
}

function showChoices(address) {
  const versions = () => model.versions.toReversed().map((version) => new Option([`Version ${version}`, ...rolesOf(model, version)].join(", "), version));
  byId("version").replaceChildren(new Option("Production", ""), ...versions());
  byId("beside").replaceChildren(new Option("No other version", ""), ...versions());
  for (const id of ["version", "beside"]) byId(id).value = model.versions.includes(Number(address[id])) ? address[id] : "";
}

function about({ version, schema, classes, metrics, questions, training_warnings: warnings }) {
  const measured = metrics.test ?? metrics.cv;
  const inputs = schema.sparse_width ? count(schema.sparse_width, "sparse feature") : count(schema.columns.length, "column");
  let summary = `Version ${version} predicts ${schema.target}, one of ${classes.length} classes, from ${inputs}.`;
  if (measured) {
    const guessing = Math.max(...measured.per_class.map(({ rows }) => rows)) / measured.rows;
    summary += ` It was right on ${percent(measured.accuracy)} of held-out rows, where guessing gets ${percent(guessing)}.`;
  }
  const lacking = questions.includes("predict_proba") ? "metrics" : "metrics, probabilities";
  const lack = `It was imported without labelled rows, so it has no ${lacking} or explanations. To get them, import it again with --data FILE.`;
  const cautions = questions.includes("explain") ? warnings : [lack, ...warnings];
  return [element("p", summary), ...cautions.map((caution) => element("p.warning", caution))];
}

async function ask(signal = startAfresh()) {
  if (!descriptions.length) return;
  const onSlow = () => showOutcomes(descriptions.map(({ version }) => ({ version, failure: "The server is taking long. Still waiting." })));
  const outcomes = await Promise.all(descriptions.map((description) => outcomeOf(description, { signal, onSlow })));
  if (signal.aborted) return;
  markFields({
    errors: outcomes.flatMap(({ problems }) => problems ?? []),
    cautions: outcomes.flatMap(({ reply }) => reply?.warnings ?? []),
  });
  isWorthRetrying = outcomes.some(({ isPassing }) => isPassing);
  showOutcomes(outcomes);
}

async function outcomeOf(description, options) {
  const { version } = description;
  const { row, problems } = readRow(description);
  if (problems.length) return { version, problems, failure: `${problems[0].column}: ${problems[0].message}` };
  if (description === descriptions[0]) showSnippets(byId("version").value ? `${model.model}:${version}` : model.model, row);
  try {
    return { version, reply: await call(`models/${model.model}:${version}/trial`, { body: { instances: [row] }, ...options }) };
  } catch (error) {
    return { version, problems: error.details, failure: error.message, isPassing: error.status !== 422 };
  }
}

function showOutcomes(outcomes) {
  const predictions = outcomes.filter(({ reply }) => reply).map(({ reply }) => String(reply.predictions[0]));
  const agreement = predictions[0] === predictions[1] ? element("p.note.both", "The two agree.") : element("p.caution.both", "The two disagree.");
  byId("trial").classList.toggle("paired", outcomes.length === 2);
  show(byId("briefs"), ...outcomes.map((outcome) => brief(outcome.version, rolesOf(model, outcome.version), outcome)), predictions.length === 2 && agreement);
  show(byId("reasons"), ...outcomes.map((outcome, at) => reasons(descriptions[at], outcome)));
  byId("answers").ariaBusy = false;
}

byId("fields").oninput = () => {
  keepRow();
  if (!descriptions.length) return; // they are on their way, and the row will be asked then
  const signal = startAfresh();
  setTimeout(() => signal.aborted || ask(signal), TYPING_PAUSE_MS);
};
byId("row").onsubmit = (event) => {
  event.preventDefault();
  if (descriptions.length) ask();
};
byId("typical").onclick = () => {
  if (!descriptions.length) return;
  forgetRow();
  buildForm(descriptions);
  ask();
};
for (const id of ["version", "beside"]) {
  byId(id).onchange = () => location.replace(addressOf({ ...readAddress(), [id]: byId(id).value }));
}
