// What a version said of the row: in brief, and then its reasons.

import { badge, bars, element, percent, shareBars } from "./dom.js";

const MOST_CLASSES = 5;
const MOST_REASONS = 8;
const LEAST_REASON = 0.0005;
const UNFAMILIAR = 1; // the percentile of typicality under which a row is unlike the training rows

const signed = (value) => (value > 0 ? "+" : "") + value.toFixed(3);

/** `outcome` has a `reply`, or else a `failure`, which is a sentence. */
export function brief(version, roles, { reply, failure }) {
  const standing = roles.includes("production") ? roles : [...roles, "not in production"];
  const heading = element("h3", `Version ${version}`, ...standing.map(badge));
  if (!reply) return element("div", heading, element("p.error", `No answer. ${failure}`));
  const [prediction] = reply.predictions;
  const probability = reply.probabilities?.[0][reply.classes.indexOf(prediction)];
  const remarks = [probability !== undefined && `${percent(probability)} likely`, reply.unsure?.[0] && "unsure: one for a person"];
  return element("div", heading, element("p", element("b.prediction", String(prediction)), " ", element("small", remarks.filter(Boolean).join(", "))));
}

export function reasons(description, { reply }) {
  if (!reply) return element("div");
  const parts = reply.probabilities ? probabilities(reply) : scores(reply);
  if (reply.contributions) parts.push(...contributions(reply, description.schema), ...words(reply), typicality(reply));
  return element("div", element("h3", `Version ${reply.version}`), ...parts);
}

function bestClasses(classes, values) {
  const ranked = classes.map((name, at) => [name, values[at]]).sort((a, b) => b[1] - a[1]);
  const more = ranked.length > MOST_CLASSES && element("small", ` the top ${MOST_CLASSES} of ${ranked.length}`);
  return [ranked.slice(0, MOST_CLASSES), more];
}

function probabilities(reply) {
  const [best, more] = bestClasses(reply.classes, reply.probabilities[0]);
  const isOverruled = best[0][0] !== reply.predictions[0];
  return [
    element("h4", "Probabilities", more),
    shareBars(best),
    isOverruled && element("p.note", "The answer is not the likeliest class, because this version's decision rule favours another."),
  ];
}

function scores(reply) {
  const [best, more] = bestClasses(reply.classes, reply.scores[0]);
  return [element("h4", "Scores", more), signedBars(best), element("p.note", "The highest score wins.")];
}

function contributions(reply, { sparse_width: isSparse, first_index: first }) {
  const named = ([name, value]) => [isSparse ? `feature ${Number(name) + first}` : name, value];
  const moving = strongest(Object.entries(reply.contributions[0]).map(named));
  const [winner, rival] = [reply.predictions[0], reply.rivals[0]];
  const heading = element("h4", `Why ${winner} and not ${rival}`);
  if (!moving.length) return [heading, element("p.note", "This is the answer to the typical row, which others are compared with. Change a value to see what it does.")];
  const lead = `The lead of ${winner} goes from ${signed(reply.baselines[0])} for a typical row to ${signed(reply.margins[0])}.`;
  return [heading, signedBars(moving), element("p.note", `Blue speaks for ${winner}, and orange for ${rival}. ${lead}`)];
}

function words(reply) {
  return Object.entries(reply.words?.[0] ?? {}).flatMap(([column, byWord]) => {
    const moving = strongest(Object.entries(byWord));
    return moving.length ? [element("h4", `The words in “${column}”`), signedBars(moving)] : [];
  });
}

function typicality({ typicality: [rank] }) {
  if (rank < UNFAMILIAR) return element("p.warning", "This row is unlike those that the model knows, so treat the answer with care.");
  return element("p.note", `This row is at least as typical as ${Math.floor(rank)}% of those that the model knows.`);
}

function strongest(entries) {
  const moving = entries.filter(([, value]) => Math.abs(value) >= LEAST_REASON);
  return moving.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, MOST_REASONS);
}

function signedBars(entries) {
  const reach = 2 * Math.max(...entries.map(([, value]) => Math.abs(value)), LEAST_REASON);
  return bars(
    entries.map(([name, value]) => ({
      name,
      text: signed(value),
      width: Math.abs(value) / reach,
      start: 0.5 + Math.min(value, 0) / reach,
      isAgainst: value < 0,
    })),
  );
}
