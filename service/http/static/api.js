// Calls to the service, whose failures are put in plain words. The key lasts as long as the tab.

const PATIENCE_MS = 4_000;
const DEADLINE_MS = 70_000; // the server may take a minute to load a version
const KEY_ITEM = "svmserve-key";

export const key = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (value) => sessionStorage.setItem(KEY_ITEM, value),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
  isLacking: () => "needsKey" in document.body.dataset && !key.get(),
};

/** It has no `status` if no reply came. */
export class Failure extends Error {
  constructor(message, status, details = []) {
    super(message);
    this.status = status;
    this.details = details;
  }
}

/** `onSlow` is called if the reply is late, and `signal` gives the call up. */
export async function call(path, { body, signal, onSlow = () => {} } = {}) {
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  const options = { headers: authorization(), signal: signal ? AbortSignal.any([signal, deadline]) : deadline };
  if (body) {
    options.method = "POST";
    options.body = JSON.stringify(body);
  }
  const patience = setTimeout(onSlow, PATIENCE_MS);
  let reply;
  let text;
  try {
    reply = await fetch(path, options);
    text = await reply.text();
  } catch {
    throw new Failure(deadline.aborted ? "The server is not answering." : "The server cannot be reached.");
  } finally {
    clearTimeout(patience);
  }
  return contentOf(reply, text);
}

function contentOf(reply, text) {
  let content;
  try {
    content = JSON.parse(text, keepingLongIntegers);
  } catch {
    throw new Failure(`The server cannot be reached: something in front of it answered with status ${reply.status}.`, reply.status);
  }
  if (!reply.ok) throw new Failure(content.error ?? `The server answered with status ${reply.status}.`, reply.status, content.details);
  return content;
}

// A class may be an integer with more digits than JavaScript's numbers hold.
function keepingLongIntegers(_name, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(context?.source) ? context.source : value;
}

// A header holds bytes, so a key with any other character, such as a curly quote, goes as UTF-8.
function authorization() {
  if (!key.get()) return {};
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key.get()))}` };
}
