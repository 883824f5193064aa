// A field for each column, and how its text becomes a value in a request.

import { element } from "./dom.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const MOST_SELECTABLE = 50; // choices; a longer list suggests as one types
const MOST_SUGGESTED = 1000;

export class BadText extends Error {}

function readNumber(text, advice = "Write a number such as -12.5, or leave it blank.") {
  const plain = text.replaceAll("\u2212", "-"); // the minus sign that spreadsheets and phones may give
  if (!NUMBER.test(plain) || !Number.isFinite(Number(plain))) throw new BadText(advice);
  return Number(plain);
}

function readVector(text) {
  const parts = text.split(/[\s,[\]]+/).filter(Boolean);
  return parts.map((part) => readNumber(part, "Write numbers with commas or spaces between them."));
}

/** A line of a LIBSVM file, with or without its label. Requests count from 0, whatever the file does. */
function readSparse(text, { first, width }) {
  const advice = "Write pairs such as 3:0.5 17:1, or paste one line of a LIBSVM file.";
  const words = text.split("#")[0].split(/\s+/).filter((word) => word && !word.startsWith("qid:"));
  const pairs = words.slice(words[0]?.includes(":") ? 0 : 1).map((word) => word.split(":"));
  if (pairs.some((pair) => pair.length !== 2 || !/^\d+$/.test(pair[0]))) throw new BadText(advice);
  const indices = pairs.map(([index]) => index - first);
  if (indices.some((index) => index < 0 || index >= width)) throw new BadText(`Its features are numbered from ${first} to ${first + width - 1}.`);
  return { indices, values: pairs.map(([, value]) => readNumber(value, advice)) };
}

export function readValue(column, text) {
  if (column.json_type === "sparse") return readSparse(text, column);
  if (!text.trim()) return null;
  if (column.json_type === "number") return readNumber(text.trim());
  if (column.json_type === "array") return readVector(text);
  return text;
}

/** The columns of a version's description. Sparse features count as one. */
export function columnsOf({ fields, schema }) {
  const { sparse_width: width, first_index: first } = schema;
  if (!width) return fields;
  const summary = `pairs of index:value, numbered from ${first} as in its LIBSVM files`;
  return [{ name: "features", json_type: "sparse", is_long: true, choices: [], example: `${first}:1`, summary, first, width }];
}

export const exampleText = ({ example }) => (Array.isArray(example) ? example.join(", ") : String(example));

export function makeField(column, text, id) {
  const input = control(column, text);
  Object.assign(input, { id, value: text, autocomplete: "off", autocapitalize: "off", spellcheck: false });
  const label = element("label", column.name);
  label.htmlFor = id;
  const hint = column.choices.length ? "" : column.summary;
  const message = element("small", hint);
  message.id = `${id}-message`;
  input.setAttribute("aria-describedby", message.id);
  const box = element(column.is_long ? "div.field.long" : "div.field", label, input, message);

  if (column.choices.length > MOST_SELECTABLE) {
    const list = element("datalist", ...column.choices.slice(0, MOST_SUGGESTED).map((choice) => new Option(choice, choice)));
    list.id = `${id}-choices`;
    input.setAttribute("list", list.id);
    box.append(list);
  }

  /** `kind` is "error" or "caution". With no arguments, it shows the hint again. */
  function say(words = hint, kind = "") {
    message.textContent = words;
    message.className = kind;
    input.ariaInvalid = kind === "error";
  }
  return { box, input, say };
}

// A number gets a plain text field, since a phone's keypad for numbers has no minus.
function control({ choices, is_long: isLong }, text) {
  if (isLong) return element("textarea");
  if (!choices.length || choices.length > MOST_SELECTABLE) return element("input");
  const values = new Set([...choices, text, ""]);
  return element("select", ...[...values].map((value) => new Option(value || "(blank)", value)));
}
