// The row's request, as code to copy.

import { key } from "./api.js";
import { byId } from "./dom.js";

// JSON is Python too, once the words outside its strings are respelt.
const PYTHON_WORDS = { null: "None", true: "True", false: "False", ":": ": ", ",": ", " };
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|null|true|false|[:,]/g;

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function showSnippets(reference, row) {
  const url = new URL(`models/${reference}/predict`, location).href;
  const json = JSON.stringify({ instances: [row] });
  const hasKey = Boolean(key.get());
  const curl = [`curl ${shellWord(url)}`, hasKey && '  -H "Authorization: Bearer $SVMSERVE_API_KEY"', `  -d ${shellWord(json)}`];
  const python = [
    hasKey && "import os",
    "import httpx\n",
    "reply = httpx.post(",
    `    ${JSON.stringify(url)},`,
    hasKey && '    headers={"Authorization": "Bearer " + os.environ["SVMSERVE_API_KEY"]},',
    `    json=${json.replace(JSON_TOKEN, (token) => PYTHON_WORDS[token] ?? token)},`,
    ")",
    "print(reply.json())",
  ];
  byId("curl").textContent = curl.filter(Boolean).join(" \\\n");
  byId("python").textContent = python.filter(Boolean).join("\n");
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = () => {
    const code = byId(button.dataset.copy);
    getSelection().selectAllChildren(code); // since only a secure origin has a clipboard
    navigator.clipboard?.writeText(code.textContent);
  };
}
