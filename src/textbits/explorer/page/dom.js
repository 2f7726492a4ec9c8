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

/** Make many links one stop of the Tab key. The arrow keys then move among them. */
export function roving(container) {
  const links = [...container.querySelectorAll("a")];
  links.forEach((link, i) => link.setAttribute("tabindex", i ? -1 : 0));
  container.addEventListener("keydown", (event) => {
    const here = links.indexOf(event.target);
    const [next, previous] = [here + 1, here - 1];
    const moves = { ArrowDown: next, ArrowRight: next, ArrowUp: previous, ArrowLeft: previous };
    const link = links[{ ...moves, Home: 0, End: links.length - 1 }[event.key]];
    if (here < 0 || !link || event.altKey || event.metaKey) return;
    event.preventDefault();
    event.target.setAttribute("tabindex", -1);
    link.setAttribute("tabindex", 0);
    link.focus();
  });
  return container;
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
