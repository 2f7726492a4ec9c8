// The keyboard and the pointer: arrow keys within a part of the page, tooltips, and clicks under way.

const LONGEST_PRESS = 1000; // milliseconds

export const tip = document.getElementById("tip");

/** Settles once the click that is under way has ended. It would be lost if its target moved before. */
export let released;

/**
 * Make many links or tooltips one stop of the Tab key. Left and Right go through them in turn, by
 * their `data-order` if they have one, Up and Down from line to line, and Enter clicks.
 */
export function roving(container, selector = "a, [data-tip]") {
  const items = [...container.querySelectorAll(selector)].sort((a, b) => a.dataset.order - b.dataset.order || 0);
  let stop = container.querySelector("mark.current") ?? items[0];
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;
  container.addEventListener("focusin", ({ target }) => {
    if (!items.includes(target)) return;
    stop.tabIndex = -1;
    (stop = target).tabIndex = 0;
  });
  container.addEventListener("keydown", (event) => {
    if (event.target !== stop || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (event.key === "Enter" && !stop.matches("a")) stop.click?.();
    const next = neighbour(items, stop, event.key);
    if (next) event.preventDefault();
    next?.focus();
  });
  return container;
}

function neighbour(items, item, key) {
  const [here, right] = [items.indexOf(item), item.parentNode.matches(":dir(rtl)") ? -1 : 1];
  if (key === "ArrowDown" || key === "ArrowUp") return onNextLine(items, item, key === "ArrowDown" ? 1 : -1);
  return items[{ ArrowRight: here + right, ArrowLeft: here - right, Home: 0, End: items.length - 1 }[key]];
}

/** The nearest item on the line below, or above if `down` is -1. */
function onNextLine(items, item, down) {
  function placed(element) {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { element, x: x + width / 2, y: down * (y + height / 2), reach: height / 2 };
  }
  const least = (places, measure) => places.sort((a, b) => measure(a) - measure(b))[0];
  const from = placed(item);
  const beyond = items.map(placed).filter(({ y, reach }) => y - from.y > Math.min(reach, from.reach));
  const first = least(beyond, ({ y }) => y);
  const line = beyond.filter(({ y }) => y - first.y <= first.reach);
  return least(line, ({ x }) => Math.abs(x - from.x))?.element;
}

function showTip(target) {
  const owner = target?.closest?.("[data-tip]");
  tip.hidden = !owner;
  if (!owner) return;
  tip.textContent = owner.dataset.tip;
  if (!owner.ariaLabel) owner.setAttribute("aria-description", owner.dataset.tip);
  const { left, width, top, bottom } = owner.getBoundingClientRect();
  const centred = left + width / 2 - tip.offsetWidth / 2;
  tip.style.left = `${Math.max(8, Math.min(centred, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${top > tip.offsetHeight + 12 ? top - tip.offsetHeight - 6 : bottom + 6}px`;
}

function onPress({ target }) {
  showTip(target); // a finger does not hover
  if (!target.closest("a, button, .check")) return;
  released = new Promise((resolve) => {
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_PRESS);
  });
}

function onKey(event) {
  if (event.key === "Escape") tip.hidden = true;
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  document.getElementById("q").select();
}

export function listen() {
  addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && showTip(target));
  addEventListener("scroll", () => showTip(document.querySelector(":focus-visible")), { capture: true });
  addEventListener("pointermove", ({ target }) => showTip(target));
  addEventListener("pointerdown", onPress);
  addEventListener("keydown", onKey);
}
