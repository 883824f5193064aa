// The server counts from its start. What happened lately is the difference between two statuses.

const RECENT_SECONDS = 60;

let history = []; // of {time, traffic}, the oldest first

export function record({ time, traffic }) {
  const hasRestarted = history.length && allRequests(traffic) < allRequests(history.at(-1).traffic);
  history = hasRestarted ? [] : history.filter((earlier) => time - earlier.time <= RECENT_SECONDS);
  history.push({ time, traffic });
}

/** The traffic of a model's versions, each with its recent `rate` of requests a second. */
export function trafficOf(model, isRecent) {
  const [then, now] = [history[0], history.at(-1)];
  const ofModel = ({ traffic }) => traffic.filter((each) => each.model === model);
  return ofModel(now).map((total) => {
    const earlier = ofModel(then).find(({ version }) => version === total.version);
    const recent = { ...total };
    for (const part of ["counts", "within_seconds", "classes"]) recent[part] = growth(total[part], earlier?.[part]);
    const rate = (recent.counts.requests ?? 0) / (now.time - then.time) || 0;
    return { ...(isRecent ? recent : total), rate };
  });
}

const allRequests = (traffic) => traffic.reduce((sum, { counts }) => sum + (counts.requests ?? 0), 0);

function growth(totals, earlier = {}) {
  const before = new Map(Object.entries(earlier)); // a class may be named "constructor"
  return Object.fromEntries(Object.entries(totals).map(([name, total]) => [name, total - (before.get(name) ?? 0)]));
}
