// Calls to the service. The key lasts as long as the tab.

export const needsKey = "needsKey" in document.body.dataset;

export const key = {
  get: () => sessionStorage.getItem("svmserve-key"),
  set: (value) => sessionStorage.setItem("svmserve-key", value),
};

export class Refusal extends Error {
  constructor(status, { error, details }) {
    super(error);
    Object.assign(this, { status, details });
  }
}

export async function call(path, body) {
  const headers = needsKey ? { Authorization: `Bearer ${key.get()}` } : {};
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const reply = await fetch(path, { headers, ...post });
  if (!reply.ok) throw new Refusal(reply.status, await reply.json());
  return reply.json();
}
