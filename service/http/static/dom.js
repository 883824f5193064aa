// Small pieces of the page. Text only ever enters as text nodes, so no name or label can become markup.

export const byId = (id) => document.getElementById(id);

/** `name` is a tag, perhaps with classes: "p.note". Children that are empty are left out. */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

/** Leaves equal content alone, so that a selection lasts and a screen reader does not repeat itself. */
export function show(parent, ...children) {
  const wanted = element("div", ...children);
  if (wanted.innerHTML !== parent.innerHTML) parent.replaceChildren(...wanted.childNodes);
}

/** Says `text` in an element that is hidden while there is nothing to say. */
export function announce(id, text) {
  show(byId(id), text);
  byId(id).hidden = !text;
}

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const count = (amount, noun, plural = `${noun}s`) => `${amount.toLocaleString("en")} ${amount === 1 ? noun : plural}`;
export const badge = (role) => element(`span.badge.${["production", "canary"].includes(role) ? role : "other"}`, role);

// A long_name_like_this wraps at its underscores.
const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);

/** Rows of `{name, text, width}`. A bar with a `start` begins there; both are shares of the track. */
export function bars(rows) {
  const cells = rows.flatMap(({ name, text, width, start = 0, isAgainst = false }) => {
    const bar = element(isAgainst ? "span.against" : "span");
    bar.style.width = percent(width);
    bar.style.marginLeft = percent(start);
    return [element("span", ...breakable(String(name))), element("span.track", bar), element("span.value", text)];
  });
  return element("div.bars", ...cells);
}

export const shareBars = (shares) => bars(shares.map(([name, share]) => ({ name, width: share, text: percent(share) })));
