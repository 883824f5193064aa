import { call, key } from "./api.js";

// The console asks for the key, and then comes back here.
const askForKey = () => location.replace("./?docs");

async function showDocs() {
  try {
    const docs = SwaggerUIBundle({
      spec: await call("docs.json"),
      dom_id: "#docs",
      validatorUrl: null,
      defaultModelsExpandDepth: 0,
      onComplete: () => key.get() && docs.preauthorizeApiKey("key", key.get()),
    });
  } catch (error) {
    if (error.status === 401) askForKey();
    else document.getElementById("docs").textContent = `${error.message} Reload the page to try again.`;
  }
}

if (key.isLacking()) askForKey();
else showDocs();
