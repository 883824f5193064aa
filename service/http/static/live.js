// A card for each version of a model that has a role or has had traffic.

import { badge, count, element, percent, shareBars } from "./dom.js";

const LISTED_CLASSES = 3;
const NO_TRAFFIC = { counts: {}, within_seconds: {}, classes: {}, rate: 0 };

/** A version's aliases, and "canary" if it is that. */
export function rolesOf({ aliases, canary }, version) {
  const roles = Object.keys(aliases).filter((alias) => aliases[alias] === version);
  return canary?.version === version ? [...roles, "canary"] : roles;
}

export function liveVersions(model, traffic) {
  const { production, shadow } = model.aliases;
  const busy = traffic.filter(({ counts, role }) => counts.requests || role).map(({ version }) => version);
  const versions = new Set([production, model.canary?.version, shadow, ...busy.sort((a, b) => b - a)].filter(Boolean));
  const cards = [...versions].map((version) => card(model, version, traffic.find((each) => each.version === version) ?? NO_TRAFFIC));
  return [model.error && element("p.warning", model.error), ...cards];
}

function card(model, version, traffic) {
  const roles = rolesOf(model, version);
  const { requests = 0, shadow_rows: compared = 0, shadow_errors: refused = 0 } = traffic.counts;
  return element(
    "article.card",
    element("h3", `Version ${version}`, ...roles.map(badge)),
    element("p.note", duty(model, version, roles, traffic)),
    compared + refused > 0 && shadowFigures(traffic.counts),
    requests > 0 && figures(traffic),
    requests + compared + refused === 0 && element("p.note", "No requests in this time."),
    classShares(traffic.classes),
  );
}

function duty(model, version, roles, { role }) {
  const canary = model.canary?.percent ?? 0;
  if (roles.includes("production")) return canary ? `It answers ${Number((100 - canary).toFixed(6))}% of callers.` : "It answers callers who name no version.";
  if (role === "production") return "It still answers as production, until the new version has loaded.";
  if (roles.includes("canary")) return `It answers ${canary}% of callers, on trial.`;
  if (roles.includes("shadow")) return "It scores copies of production's requests.";
  return model.versions.includes(version) ? "It answers only callers who name it." : "It has been deleted.";
}

function figure(title, value, note, isBad = false) {
  return element("div", element("dt", title), element(isBad ? "dd.error" : "dd", value), element("dd.note", note));
}

function figures({ counts, within_seconds: within, rate }) {
  const { requests, errors = 0 } = counts;
  return element(
    "dl",
    figure("Requests", requests.toLocaleString("en"), `${Number(rate.toPrecision(2)).toLocaleString("en")}/s now`),
    figure("Median time", latency(within, 0.5 * requests), `99%: ${latency(within, 0.99 * requests)}`),
    figure("Errors", errors.toLocaleString("en"), percent(errors / requests), errors > 0),
  );
}

function shadowFigures({ shadow_rows: rows = 0, shadow_disagreements: disagreements = 0, shadow_errors: errors = 0 }) {
  return element(
    "dl",
    figure("Compared", rows.toLocaleString("en"), "rows"),
    figure("Agrees", rows ? percent(1 - disagreements / rows) : "–", `${disagreements.toLocaleString("en")} differ`),
    figure("Refused", errors.toLocaleString("en"), "rows", errors > 0),
  );
}

/** The time within which this many requests were answered, as closely as the buckets tell. */
function latency(within, requests) {
  const bounds = Object.keys(within).sort((a, b) => a - b);
  const bound = bounds.find((seconds) => within[seconds] >= requests);
  const written = (seconds) => (seconds < 1 ? `${Number((1000 * seconds).toPrecision(3))}\u00a0ms` : `${Number(seconds)}\u00a0s`);
  return bound ? `≤\u00a0${written(bound)}` : `>\u00a0${written(bounds.at(-1))}`;
}

function classShares(classes) {
  const ranked = Object.entries(classes).filter(([, rows]) => rows).sort((a, b) => b[1] - a[1]);
  const sum = (entries) => entries.reduce((total, [, rows]) => total + rows, 0);
  if (!ranked.length) return null;
  // A few classes stand in one order on every card, so that versions are easy to compare.
  const listed = ranked.length > LISTED_CLASSES + 1 ? ranked.slice(0, LISTED_CLASSES) : ranked.toSorted();
  const rest = ranked.slice(listed.length);
  const rows = rest.length ? [...listed, [count(rest.length, "other class", "other classes"), sum(rest)]] : listed;
  return element("div", element("h4", `Its answers to ${count(sum(ranked), "row")}`), shareBars(rows.map(([name, own]) => [name, own / sum(ranked)])));
}
