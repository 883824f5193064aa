// Pieces of the page. Text only ever enters as text nodes, so no name or label can become markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
const short = (value) => String(Number(value.toPrecision(4)));
const signed = (value) => (value > 0 ? "+" : "") + value.toFixed(3);

const MOST_BARS = 8;

function bars(title, rows, format, isSigned) {
  const reach = isSigned ? Math.max(...rows.map(([, value]) => Math.abs(value)), 1e-9) : 1;
  const cells = rows.slice(0, MOST_BARS).flatMap(([name, value]) => {
    const bar = element("span", { className: value < 0 ? "against" : "" });
    const width = (Math.abs(value) / reach) * (isSigned ? 50 : 100);
    bar.style.width = `${width}%`;
    bar.style.marginLeft = isSigned ? `${value < 0 ? 50 - width : 50}%` : "0";
    return [
      element("span", { className: "name", title: name }, String(name)),
      element("span", { className: "track" }, bar),
      element("span", { className: "value" }, format(value)),
    ];
  });
  const more = rows.length > MOST_BARS && element("small", {}, `top ${MOST_BARS} of ${rows.length}`);
  return [element("h3", {}, title, more), element("div", { className: "bars" }, ...cells)];
}

export function answer({ predictions, classes, scores }, chances, explained) {
  const byClass = (values) => classes.map((name, at) => [name, values[at]]).sort((a, b) => b[1] - a[1]);
  const parts = [element("h2", {}, "Prediction"), element("p", { id: "prediction" }, String(predictions[0]))];
  if (explained) {
    const rank = explained.typicality[0];
    const text = rank < 1 ? "This row is unlike the training rows: treat the answer with care." : `This row is at least as typical as ${Math.floor(rank)}% of the training rows.`;
    parts.push(element("p", { className: rank < 1 ? "warning" : "note" }, text));
  }
  if (chances) parts.push(...bars("Probabilities", byClass(chances.probabilities[0]), percent));
  parts.push(...bars("Scores", byClass(scores[0]), signed, true));
  if (explained) {
    const rows = Object.entries(explained.contributions[0]).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
    const title = `Why ${predictions[0]} and not ${explained.rivals[0]}`;
    const sum = `These move the margin from ${signed(explained.baselines[0])}, for a typical row, to ${signed(explained.margins[0])}.`;
    const moving = rows.filter(([, value]) => Math.abs(value) >= 0.0005);
    const note = moving.length ? sum : "This is the typical row that others are compared with. Change a value to see what it contributes.";
    parts.push(...bars(title, moving, signed, true), element("p", { className: "note" }, note));
  }
  return parts;
}

export function field(column, value, at) {
  const isNumber = column.kind === "number";
  const input = element("input", { value: value ?? "", autocomplete: "off", inputMode: isNumber ? "decimal" : "text" });
  const message = element("small", { id: `message-${at}` });
  input.setAttribute("aria-describedby", message.id);
  const range = isNumber && column.low !== null && `${short(column.low)} to ${short(column.high)}`;
  const name = element("span", { title: range || column.name }, column.name);
  const box = element("div", { className: "field" }, element("label", {}, name, input), message);
  if (range) input.placeholder = range;
  if (column.values) {
    const options = column.values.slice(0, 500).map((each) => element("option", { value: each }));
    box.append(element("datalist", { id: `values-${at}` }, ...options));
    input.setAttribute("list", `values-${at}`);
    input.onfocus = () => input.select();
  }
  const say = (text, kind) => {
    Object.assign(message, { textContent: text, className: kind });
    input.setAttribute("aria-invalid", kind === "error");
  };
  return { column, box, input, say };
}

export function modelList(models, choose) {
  return models.map(({ model, aliases, versions }) => {
    const buttons = versions.toReversed().map(({ version, kernel, metrics, error }) => {
      const names = Object.keys(aliases).filter((alias) => aliases[alias] === version);
      const accuracy = (metrics?.test ?? metrics?.cv)?.accuracy;
      const about = error ? "damaged" : [kernel, accuracy && percent(accuracy)].filter(Boolean).join(" · ");
      const tags = names.map((alias) => element("em", {}, alias));
      const properties = { type: "button", value: `${model}:${version}`, disabled: Boolean(error), onclick: () => choose(`${model}:${version}`) };
      return element("button", properties, element("b", {}, `v${version}`), element("span", {}, about), ...tags);
    });
    return element("div", {}, element("h2", { title: model }, model), ...buttons);
  });
}

export function snippets(url, body, needsKey) {
  const json = JSON.stringify(body);
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  // JSON is Python too, once the words outside its strings are respelt.
  const words = { null: "None", true: "True", false: "False", ":": ": ", ",": ", " };
  const literal = json.replace(/"(?:[^"\\]|\\.)*"|null|true|false|[:,]/g, (token) => words[token] ?? token);
  const header = needsKey ? ' \\\n  -H "Authorization: Bearer $SVMSERVE_API_KEY"' : "";
  const headers = needsKey ? '\n    headers={"Authorization": "Bearer " + os.environ["SVMSERVE_API_KEY"]},' : "";
  return {
    curl: `curl ${quote(url)}${header} \\\n  -d ${quote(json)}`,
    python: `${needsKey ? "import os\n" : ""}import httpx\n\nreply = httpx.post(\n    ${JSON.stringify(url)},${headers}\n    json=${literal},\n)\nprint(reply.json())`,
  };
}
