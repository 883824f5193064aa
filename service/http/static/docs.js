import { call, key, needsKey } from "./api.js";

if (needsKey && !key.get()) {
  location.replace("./"); // the console asks for it
} else {
  const docs = SwaggerUIBundle({
    spec: await call("docs.json"),
    dom_id: "#docs",
    validatorUrl: null,
    defaultModelsExpandDepth: 0,
    onComplete: () => needsKey && docs.preauthorizeApiKey("key", key.get()),
  });
}
