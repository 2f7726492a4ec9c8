// A panel asks one question, and shows the wait, the answer or the refusal, with downloads and code.

import { Refusal, ask, csv, filtered } from "./api.js";
import { h, nodes, save } from "./dom.js";
import { maybe, t, translated } from "./i18n.js";
import { released } from "./input.js";
import { svgFile } from "./svg.js";

/** The panels that are still waiting, as promises. */
export const waiting = new Set();

/** An empty state: what there is not, and what to do about it, which is the key's Help. */
export function notice(key, value, ...details) {
  const help = maybe(`${key}Help`, value);
  return h("div.notice", { role: "status" }, h("h3", {}, t(key, value)), help && h("p", {}, help), details);
}

/** A panel's title, and the key's Help under it. */
export const titled = (key, value) => ({ title: t(key, value), help: t(`${key}Help`) });

export const note = (text) => h("p.note", {}, text);
export const libraryNote = (message) => said("p.note", message);

function said(selector, message) {
  const [text, lang] = translated(message);
  return h(selector, { lang }, text);
}

export function failure(error) {
  const gone = error instanceof TypeError && /fetch|network|load/i.test(error.message);
  if (!gone && !(error instanceof Refusal)) reportError(error);
  const detail = gone ? h("p", {}, t("goneHelp")) : said("p", error.message);
  return h("div.notice.failure", { role: "alert" }, h("h3", {}, t(gone ? "gone" : "refused")), detail);
}

/**
 * `name` and `given` make the question, and `draw` turns its result into elements.
 * A panel with a table has `download`: the arguments that change for its CSV file.
 */
export function panel({ title, help, name, given = {}, scope = filtered(), download, controls, wide }, draw) {
  const tools = h("div.tools");
  const skeleton = h("div.skeleton", { role: "status", "aria-label": t("loading") }, h("i"), h("i"), h("i"));
  const body = h("div.body", {}, skeleton);
  const section = h(
    "section.panel",
    { class: wide && "wide", "aria-busy": "true", "data-panel": name },
    h("div.heading", {}, h("h2", {}, title), tools),
    help && h("p.help", {}, help),
    controls,
    body,
  );

  async function saveTable() {
    try {
      save(await csv(name, { ...given, ...download }, scope), `${name}.csv`);
    } catch (error) {
      body.prepend(failure(error));
    }
  }

  function show({ result, notes, code }) {
    body.replaceChildren(...nodes([draw(result), name !== "summary" && notes.map(libraryNote)]));
    const figureButton = (figure, _, { length }) => {
      const onclick = () => save(svgFile(figure), `${figure.dataset.name}.svg`);
      return h("button", { title: t("saveFigure"), onclick }, "SVG", length > 1 && ` · ${t(figure.dataset.name)}`);
    };
    tools.append(
      ...nodes([
        download && !body.querySelector(".notice") && h("button", { title: t("saveTable"), onclick: saveTable }, "CSV"),
        [...body.querySelectorAll("figure")].map(figureButton),
        h("button", { title: t("showCode"), onclick: () => showCode(code) }, "Python"),
      ]),
    );
  }

  const done = ask(name, given, scope)
    .finally(() => released) // the answer moves all that lies below it
    .then(show)
    .catch((error) => body.replaceChildren(failure(error)))
    .finally(() => {
      section.removeAttribute("aria-busy");
      waiting.delete(done);
    });
  waiting.add(done);
  return section;
}

export function dialog(title, ...content) {
  const close = h("button.close", { "aria-label": t("close"), onclick: () => box.close() }, "×");
  const inside = h("div", {}, h("div.heading", {}, h("h2", {}, title), close), content);
  const onclick = (event) => event.target === box && box.close();
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove(), onclick }, inside);
  document.body.append(box);
  box.showModal();
  return box;
}

function showCode(code) {
  async function copy({ target }) {
    await navigator.clipboard.writeText(code);
    target.textContent = t("copied");
  }
  const button = h("button.primary", { autofocus: true, onclick: copy }, t("copy"));
  const source = h("pre", { tabindex: 0, dir: "ltr" }, code);
  dialog(t("showCode"), h("p.help", {}, t("codeHelp")), source, h("div.actions", {}, button)).classList.add("broad");
}
