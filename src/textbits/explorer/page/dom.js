// Elements are built, never parsed, so a user's text can only ever be text.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** Children may be nested in lists, and those that are false or missing are left out. */
export const nodes = (children) => [children].flat(Infinity).filter((child) => child != null && child !== false);

/** An HTML element. "p.note.wide" is a paragraph with two classes. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = filled(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

/** An SVG element. */
export const s = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
