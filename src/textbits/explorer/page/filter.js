// The one filter that applies to every view, and the bar that shows it.

import { labelled, toDocument } from "./controls.js";
import {
  corpus,
  documentName,
  fieldName,
  groupName,
  isOrdered,
  quoted,
  range,
  titleField,
  usefulFields,
} from "./corpus.js";
import { h, nodes } from "./dom.js";
import { number, t } from "./i18n.js";
import { dialog, libraryNote, note } from "./panel.js";
import { conditions, go, href } from "./state.js";

/** `answer` has the summary of the documents that pass, and `chosen` the row of the chosen document. */
export function filterBar(answer, chosen) {
  const summary = answer?.result;
  function chip(content, changes) {
    const remove = h("a.remove", { href: href(changes), "aria-label": t("remove", content.textContent) }, "×");
    return h("span.chip", {}, content, remove);
  }
  const link = chosen && h("a", { href: toDocument(chosen["@number"]), dir: "auto" }, documentName(chosen));
  const others = (condition) => conditions().filter((each) => each !== condition);
  const total = corpus.summary.documents;
  const size =
    summary && (conditions().length ? t("someDocuments", summary.documents, number(total)) : t("nDocuments", total));
  return h(
    "div.filters",
    {},
    h("button", { id: "filter", onclick: askForCondition }, t("addFilter")),
    conditions().map((each) => chip(h("bdi", { title: each }, readable(each)), { where: others(each) })),
    size && h("span.size", { role: "status" }, size),
    chosen && h("span.chosen", {}, t("document"), chip(link, { doc: null, only: null, at: null })),
    answer?.notes.map(libraryNote),
  );
}

const readable = (condition) =>
  condition.replace(">=", "≥").replace("<=", "≤").replace("!=", "≠").replaceAll("|", " | ");

function askForCondition() {
  const fields = [...new Set([...usefulFields(), titleField(), "@file"])].filter(
    (field) => corpus.fields[field]?.size > 1,
  );
  const values = h("div.values");
  const options = [
    ...fields.map((field) => h("option", { value: field }, fieldName(field))),
    h("option", { value: "" }, t("written")),
  ];
  const menu = h("select", { autofocus: true, onchange: fill }, options);
  let read;

  function fill() {
    const field = menu.value;
    const [inputs, reader] = !field ? written() : isOrdered(field) ? bounds(field) : ticks(field);
    values.replaceChildren(...nodes(inputs));
    read = reader;
  }

  function onsubmit(event) {
    event.preventDefault();
    box.close();
    const replaced = (condition) => menu.value && condition.startsWith(`${menu.value} `);
    go({ where: [...new Set([...conditions().filter((each) => !replaced(each)), ...read()])] });
  }

  fill();
  const field = labelled(t("field"), menu);
  const form = h("form", { onsubmit }, field, values, h("div.actions", {}, h("button.primary", {}, t("apply"))));
  const box = dialog(t("filterTitle"), h("p.help", {}, t(usefulFields().length ? "filterHelp" : "noFieldsHelp")), form);
}

const valueAfter = (start) =>
  conditions()
    .find((each) => each.startsWith(start))
    ?.slice(start.length);

// Each kind of field gives its inputs, and a function that reads the conditions from them.

function ticks(field) {
  const { values, size } = corpus.fields[field];
  const now = `|${valueAfter(`${field} = `) ?? ""}|`;
  const boxes = values.map(({ group }) =>
    h("input", { type: "checkbox", value: quoted(group), checked: now.includes(`|${quoted(group)}|`) }),
  );
  const label = ({ group, documents }, i) =>
    h("label.check", {}, boxes[i], h("bdi", {}, groupName(field, group)), h("small", {}, number(documents)));
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const rest = size > values.length && note(t("firstValues", values.length));
  return [
    [h("div.ticks", {}, values.map(label)), rest],
    () => (ticked().length ? [`${field} = ${ticked().join("|")}`] : []),
  ];
}

function bounds(field) {
  const starts = [`${field} >= `, `${field} <= `];
  const boxes = starts.map((start, i) =>
    h("input", { type: "text", value: valueAfter(start), placeholder: range(field)[i] }),
  );
  const labels = ["from", "to"].map((key, i) => labelled(t(key), boxes[i]));
  const read = () => boxes.flatMap((box, i) => (box.value.trim() ? [starts[i] + box.value.trim()] : []));
  return [h("div.toolbar", {}, labels), read];
}

function written() {
  const box = h("input", { type: "text", placeholder: "@number < 10" });
  const label = labelled(t("condition"), box);
  return [[label, note(t("conditionHelp"))], () => (box.value.trim() ? [box.value.trim()] : [])];
}
