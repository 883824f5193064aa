// The row that is being tried. Each model's row lasts as long as the tab, whatever its version.

import { byId } from "./dom.js";
import { BadText, columnsOf, exampleText, makeField, readValue } from "./fields.js";

const MANY_COLUMNS = 30;

let storedAs = "";
let fields = new Map(); // by the column's name

/** Shows the columns of all of these versions of one model. */
export function buildForm(descriptions) {
  const [focusedName, focused] = [...fields].find(([, { input }]) => input === document.activeElement) ?? [];
  storedAs = `svmserve-row-${descriptions[0].model}`;
  const texts = storedTexts();
  fields = new Map();
  for (const column of descriptions.flatMap(columnsOf)) {
    const text = texts.get(column.name) ?? exampleText(column);
    if (!fields.has(column.name)) fields.set(column.name, makeField(column, text, `field-${fields.size}`));
  }
  byId("fields").replaceChildren(...[...fields.values()].map(({ box }) => box));
  byId("fields").classList.toggle("many", fields.size > MANY_COLUMNS);
  byId("find-column").hidden = fields.size <= MANY_COLUMNS;
  filterFields();
  keepRow();

  // A promotion may come while someone is typing.
  const successor = fields.get(focusedName)?.input;
  successor?.focus({ preventScroll: true });
  successor?.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
}

export function keepRow() {
  const texts = storedTexts();
  for (const [name, { input }] of fields) texts.set(name, input.value);
  sessionStorage.setItem(storedAs, JSON.stringify([...texts]));
}

export const forgetRow = () => sessionStorage.removeItem(storedAs);

const storedTexts = () => new Map(JSON.parse(sessionStorage.getItem(storedAs)));

/** The row as one version takes it, and the `problems` that keep it from being sent. */
export function readRow(description) {
  const problems = [];
  const entries = columnsOf(description).map((column) => {
    try {
      return [column.name, readValue(column, fields.get(column.name).input.value)];
    } catch (error) {
      if (!(error instanceof BadText)) throw error;
      problems.push({ column: column.name, message: error.message });
      return [column.name, null];
    }
  });
  return { row: description.schema.sparse_width ? entries[0][1] : Object.fromEntries(entries), problems };
}

/** Each of `errors` and `cautions` has a `column` and a `message`. Other fields show their hints. */
export function markFields({ errors, cautions }) {
  for (const field of fields.values()) field.say();
  for (const { column, message } of cautions) fields.get(column)?.say(message, "caution");
  for (const { column, message } of errors) fields.get(column)?.say(message, "error");
}

function filterFields() {
  const wanted = byId("find-column").hidden ? "" : byId("find-column").value.toLowerCase();
  for (const [name, { box }] of fields) box.hidden = !name.toLowerCase().includes(wanted);
}

byId("find-column").oninput = filterFields;
