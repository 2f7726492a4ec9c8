// The frame of the page. Whenever the address changes, the view is drawn afresh from it.

import { ask, chosenRow, status } from "./api.js";
import { compare } from "./compare.js";
import { contexts } from "./contexts.js";
import { corpus, meet } from "./corpus.js";
import { course } from "./course.js";
import { h, nodes } from "./dom.js";
import { filterBar } from "./filter.js";
import { LANGUAGES, language, number, t } from "./i18n.js";
import { listen, released, tip } from "./input.js";
import { map } from "./map.js";
import { overview } from "./overview.js";
import { failure, notice, waiting } from "./panel.js";
import { reader } from "./reader.js";
import { chosen, get, go, href } from "./state.js";
import { drawFigures } from "./svg.js";
import { trends } from "./trends.js";
import { words } from "./words.js";

const VIEWS = { overview, words, contexts, reader, trends, compare, map, course };
const STEPS = ["reading", "counting", "measuring", "indexing", "phrases"];
const PATIENCE = 300; // milliseconds for which the old view stays, so that a quick answer does not flicker

const [header, main] = document.querySelectorAll("header, main");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const stops = () => [...main.querySelectorAll("[tabindex]")];
const remember = (state) => history.replaceState({ ...history.state, ...state }, "");
const view = () => chosen("view", Object.keys(VIEWS));

let turn = 0; // a drawing that a later one overtook is dropped
let shown = null;

function masthead(name, search) {
  const languages = LANGUAGES.map((lang) => {
    const link = { id: `lang-${lang}`, href: href({ lang }), lang, "aria-current": lang === language() && "true" };
    return h("a", link, lang.toUpperCase());
  });
  const brand = h("a.brand", { href: href({ view: null }) }, "textbits");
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
  const [summary, row] = await Promise.allSettled([ask("summary"), chosenRow()]);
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
  await released; // leaving a text box applies it, and a click may be what left it
  if (mine !== turn) return;
  const { scroll, focus } = replacePage(bar, body);
  scroll();
  const scrolled = scrollY;
  for (const each of waiting) each.then(drawFigures);
  await Promise.all(waiting);
  if (mine !== turn) return;
  if (scrollY === scrolled) scroll(); // a late panel may hold the place, unless the user has moved on
  if (document.activeElement === main) focus();
  document.body.removeAttribute("aria-busy");
}

/** Swap in the new view, and keep what the user was typing. The functions returned go to the user's place. */
function replacePage(bar, body) {
  const place = JSON.stringify([view(), { reader: [get("doc"), get("at")], contexts: get("q") }[view()]]);
  const { id: focused, selectionStart: caret } = document.activeElement;
  const drafts = [...document.querySelectorAll("textarea, input:focus")].filter(
    (box) => box.value !== box.defaultValue,
  );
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
  for (const { id, value, defaultValue, selectionStart } of drafts) {
    const box = selectionStart !== null && document.getElementById(id);
    if (box && (id === focused || box.defaultValue === defaultValue)) box.value = value;
  }

  function focus() {
    const successor = document.getElementById(focused) ?? stops()[history.state?.stop];
    (successor && !successor.disabled ? successor : main).focus({ preventScroll: true });
    if (caret != null) successor?.setSelectionRange?.(caret, caret);
  }

  function scroll() {
    scrollTo(0, top);
    if (!remembered) main.querySelector("mark.current")?.scrollIntoView({ block: "center" });
  }

  if (shown !== null) focus();
  shown = place;
  return { scroll, focus };
}

function loading({ name, step, documents, bytes }) {
  const now = STEPS.indexOf(step);
  const steps = STEPS.map((each, i) => h("li", { class: i < now ? "done" : i === now && "now" }, t(`step_${each}`)));
  const read = t("readSoFar", documents, number(bytes / 1e6));
  header.replaceChildren(masthead(name));
  if (!main.querySelector("ol")) main.replaceChildren(notice("opening", null, h("progress"), h("p"), h("ol.steps")));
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
    clearTimeout(settling);
    settling = setTimeout(() => remember({ top: scrollY }), 100);
  });
  const onLeaving = ({ key, target }) => key === "Enter" && remember({ top: scrollY, stop: stops().indexOf(target) });
  main.addEventListener("keydown", onLeaving, { capture: true }); // for Back
  addEventListener("hashchange", () => {
    clearTimeout(settling);
    document.querySelector("dialog")?.close();
    draw();
  });
  addEventListener("resize", drawFigures);
  listen();
  await draw();
}

start().catch((error) => main.replaceChildren(failure(error)));
