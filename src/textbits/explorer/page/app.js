// The frame of the page. Whenever the address changes, the view is drawn afresh from it.

import { ask, documentRow, status } from "./api.js";
import { compare } from "./compare.js";
import { contexts } from "./contexts.js";
import { corpus, meet } from "./corpus.js";
import { course } from "./course.js";
import { h, nodes } from "./dom.js";
import { filterBar } from "./filter.js";
import { LANGUAGES, language, number, t } from "./i18n.js";
import { map } from "./map.js";
import { overview } from "./overview.js";
import { failure, notice, waiting } from "./panel.js";
import { reader } from "./reader.js";
import { chosen, get, go, href, whole } from "./state.js";
import { drawFigures } from "./svg.js";
import { trends } from "./trends.js";
import { words } from "./words.js";

const VIEWS = { overview, words, contexts, reader, trends, compare, map, course };
const STEPS = ["reading", "counting", "measuring", "indexing", "phrases"];
const LONGEST_PRESS = 1000; // milliseconds
const PATIENCE = 300; // milliseconds for which the old view stays, so that a quick answer does not flicker

const [header, main, tip] = ["header", "main", "#tip"].map((selector) => document.querySelector(selector));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const view = () => chosen("view", Object.keys(VIEWS));

let turn = 0; // a drawing that a later one overtook is dropped
let shown = null;
let released; // settles once the click that is under way has ended

function masthead(name, search) {
  const languages = LANGUAGES.map((lang) => {
    const link = { id: `lang-${lang}`, href: href({ lang }), lang, "aria-current": lang === language() && "true" };
    return h("a", link, lang.toUpperCase());
  });
  const brand = h("a.brand", { href: href({ view: null }) }, h("img", { src: "icon.svg", alt: "" }), "textbits");
  return h("div.masthead", {}, brand, h("h1", { dir: "auto" }, name), search, h("div.languages", {}, languages));
}

function searchBox() {
  const label = t("search");
  const box = h("input", {
    id: "q",
    type: "search",
    dir: "auto",
    value: get("q"),
    placeholder: label,
    "aria-label": label,
  });
  function onsubmit(event) {
    event.preventDefault();
    const stays = ["contexts", "reader", "trends", "compare"].includes(view()) || !box.value.trim();
    go({ ...(stays ? {} : { view: "contexts" }), q: box.value.trim(), term: null, rows: null });
  }
  return h("form.search", { role: "search", onsubmit }, box, h("kbd", { "aria-hidden": "true" }, "/"));
}

function tab(name) {
  const link = { id: `view-${name}`, href: href({ view: name }), "aria-current": name === view() && "page" };
  return h("a", link, t(`view_${name}`));
}

async function contents() {
  const [summary, row] = await Promise.allSettled([ask("summary"), whole("doc") != null && documentRow(whole("doc"))]);
  const bar = filterBar(summary.value, row.value);
  try {
    if (summary.reason) return [bar, failure(summary.reason)];
    if (summary.value.result.words) return [bar, await VIEWS[view()](summary.value.result)];
    return [bar, notice("noDocuments", null, h("a.button", { href: href({ where: null }) }, t("clearFilter")))];
  } catch (error) {
    return [bar, failure(error)];
  }
}

async function draw() {
  const mine = ++turn;
  const patience = pause(PATIENCE);
  document.body.setAttribute("aria-busy", "true");
  const [bar, body] = await contents();
  await Promise.race([Promise.all(waiting), patience]);
  // Leaving a text box applies it. The click that did so would be lost if its target were replaced.
  await released;
  if (mine !== turn) return;
  const scroll = replacePage(bar, body);
  scroll();
  const scrolled = scrollY;
  for (const each of waiting) each.then(drawFigures);
  await Promise.all(waiting);
  if (mine !== turn) return;
  if (scrollY === scrolled) scroll(); // a late panel may hold the place, unless the user has moved on
  document.body.removeAttribute("aria-busy");
}

/** Swap in the new view, and keep the focus. The function returned scrolls to the user's place. */
function replacePage(bar, body) {
  const place = JSON.stringify([view(), { reader: [get("doc"), get("at")], contexts: get("q") }[view()]]);
  const { id: focused, value, defaultValue, selectionStart: caret } = document.activeElement;
  const remembered = history.state?.top;
  const top = remembered ?? (place === shown ? scrollY : 0);
  const scrollers = [...main.querySelectorAll(".scroller")].map(({ id, scrollTop }) => [id, scrollTop]);
  const skip = h("button.skip", { onclick: () => main.focus() }, t("skip"));
  document.documentElement.lang = language();
  document.title = [t(`view_${view()}`), get("q"), corpus.name, "textbits"].filter(Boolean).join(" · ");
  tip.hidden = true;
  header.replaceChildren(skip, masthead(corpus.name, searchBox()), h("nav", {}, Object.keys(VIEWS).map(tab)), bar);
  main.replaceChildren(...nodes(body));
  main.className = view();
  drawFigures();
  if (focused === "rows") for (const [id, scrolled] of scrollers) document.getElementById(id)?.scrollTo(0, scrolled);
  const successor = document.getElementById(focused);
  if (shown !== null) (successor ?? main).focus({ preventScroll: true });
  if (successor && caret != null) {
    if (value !== defaultValue) successor.value = value; // the user went on typing
    successor.setSelectionRange(caret, caret);
  }
  shown = place;
  return () => {
    scrollTo(0, top);
    if (!remembered) main.querySelector("mark.current")?.scrollIntoView({ block: "center" });
  };
}

function showTip({ target }) {
  const owner = target.closest?.("[data-tip]");
  tip.hidden = !owner;
  if (!owner) return;
  tip.textContent = owner.dataset.tip;
  const { left, width, top, bottom } = owner.getBoundingClientRect();
  const centred = left + width / 2 - tip.offsetWidth / 2;
  tip.style.left = `${Math.max(8, Math.min(centred, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${top > tip.offsetHeight + 12 ? top - tip.offsetHeight - 6 : bottom + 6}px`;
}

function onPress() {
  const click = new Promise((resolve) => addEventListener("pointerup", () => setTimeout(resolve), { once: true }));
  released = Promise.race([click, pause(LONGEST_PRESS)]);
}

function onKey(event) {
  if (event.key === "Escape") tip.hidden = true;
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  document.getElementById("q").select();
}

function loading({ name, step, documents, bytes }) {
  const now = STEPS.indexOf(step);
  const steps = STEPS.map((each, i) => h("li", { class: i < now ? "done" : i === now && "now" }, t(`step_${each}`)));
  const read = t("readSoFar", documents, number(bytes / 1e6));
  header.replaceChildren(masthead(name));
  if (!main.firstChild) main.append(notice("opening", null, h("progress"), h("p"), h("ol.steps")));
  main.querySelector("p").textContent = read;
  main.querySelector("ol").replaceChildren(...steps);
}

async function start() {
  document.documentElement.lang = language();
  let now;
  while ((now = await status()).step !== "ready") {
    loading(now);
    await pause(60);
  }
  await meet(now.name);
  corpus.notes = now.notes;
  let settling;
  history.scrollRestoration = "manual";
  addEventListener("scroll", () => {
    tip.hidden = true;
    clearTimeout(settling);
    settling = setTimeout(() => history.replaceState({ top: scrollY }, ""), 100);
  });
  addEventListener("hashchange", () => {
    clearTimeout(settling);
    document.querySelector("dialog")?.close();
    draw();
  });
  addEventListener("resize", drawFigures);
  addEventListener("pointerover", showTip);
  addEventListener("focusin", (event) => event.target.matches(":focus-visible") && showTip(event));
  addEventListener("pointerdown", (event) => event.target.closest("a, button, .check") && onPress());
  addEventListener("keydown", onKey);
  await draw();
}

start().catch((error) => main.replaceChildren(failure(error)));
