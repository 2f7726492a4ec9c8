// The course: from the frequencies of letters to a model that writes, is surprised, and tells languages.

import { ask, narrowed } from "./api.js";
import { onlyDocument, ownText, segments, toolbar } from "./controls.js";
import { mainLanguage } from "./corpus.js";
import { h, s } from "./dom.js";
import { languageName, number, percent, rounded, t } from "./i18n.js";
import { roving } from "./input.js";
import { notice, panel, titled } from "./panel.js";
import { chosen, get, go, whole } from "./state.js";
import { BLUE, COLOURS, INK, MARGIN, axes, blend, circle, figure, mark, path, rect, scale, text, tick } from "./svg.js";

const LONGEST_TEXT = 100_000;
const LONGEST_MESSAGE = 5000;
const BLUES = ["#faf9f6", "#96bae0", BLUE, "#102a4e"];
const HEAT = ["#ffffff", "#fdecbe", "#f7b267", "#eb7860"];
const MESSAGE =
  "Le soir tombait sur la ville, et personne ne savait encore ce qui allait arriver. " +
  "She opened the window and looked out at the empty street for a long time. " +
  "Nadie quería volver a casa antes de que terminara la fiesta.";

export async function course() {
  const pasted = get("source") === "text";
  const scope = pasted ? { text: get("text", "") } : narrowed();
  const sources = ["corpus", "text"];
  const source = segments(t("learnFrom"), "source", chosen("source", sources), sources, (each) => t(`source_${each}`));
  const start = h(
    "div.start",
    {},
    toolbar(source, !pasted && onlyDocument()),
    pasted && textArea("text", t("pasteHere"), scope.text, LONGEST_TEXT),
  );
  if (pasted && !/\p{L}\P{L}*\p{L}/u.test(scope.text)) return [start, notice("noText")];

  const unit = chosen("unit", ["chars", "words"]);
  const orders = unit === "chars" ? [1, 2, 3, 4, 5, 6] : [1, 2, 3];
  const model = { unit: unit === "chars" ? unit : null, order: chosen("order", [unit === "chars" ? 4 : 2, ...orders]) };
  const modelControls = [
    segments(t("symbols"), "unit", unit, ["chars", "words"], t, { order: null }),
    segments(t("order"), "order", model.order, orders),
  ];
  const message = get("message") ?? (await usualMessage(pasted));
  return [
    start,
    letters(scope),
    matrix(scope),
    chain(scope),
    generation(scope, model, modelControls),
    surprisal(scope, model, message),
    languages(message),
  ];
}

function textArea(key, label, value, maxlength, ...buttons) {
  const look = { rows: 4, dir: "auto", "aria-label": label, placeholder: label };
  const box = h("textarea", { id: key, maxlength, ...look }, value);
  const apply = h("button.primary", { id: `${key}-apply`, onclick: () => go({ [key]: box.value }) }, t("useText"));
  return h("div.writing", {}, box, h("div.actions", {}, h("small", {}, t("atMost", maxlength)), buttons, apply));
}

function letters(scope) {
  const question = { name: "letters", given: { k: 40 }, scope, download: { k: null } };
  return panel({ ...titled("letters"), wide: true, ...question }, ({ total, entropy, table }) => {
    const draw = (width) => {
      const step = Math.min((width - MARGIN.left) / table.length, 60);
      const y = scale([0, table[0].frequency * 108], [216, MARGIN.top]);
      const column = ({ symbol, frequency, bits }, i) => {
        const [x, top] = [MARGIN.left + i * step, y(100 * frequency)];
        return mark(
          { tip: t("letterTip", symbol, rounded(100 * frequency), number(bits, 2)) },
          rect(x + step * 0.14, top, step * 0.72, y.from - top, BLUE),
          text(x + step / 2, y.from + 14, symbol, "middle", { "font-size": 14 }),
          step > 24 && tick(x + step / 2, y.from + 32, number(bits, 1), "middle", 10),
        );
      };
      const bitsRow = step > 24 && tick(MARGIN.left - 7, y.from + 32, "bits", "end", 10);
      const frame = axes({ from: MARGIN.left, to: width, ticks: [] }, y, "", t("percentOfLetters"));
      return [258, [frame, table.map(column), bitsRow]];
    };
    if (!total) return notice("noLetters");
    return [h("p.finding", {}, t("lettersFinding", number(entropy, 2), total)), figure("letters", t("letters"), draw)];
  });
}

function matrix(scope) {
  const question = { name: "transitions", scope, download: {} };
  return panel({ ...titled("matrix"), ...question }, ({ entropy, table }) => {
    if (!table.length) return notice("noLetters");
    const symbols = table.map((row) => row.given);
    const draw = (width) => {
      const step = Math.min((width - 24) / symbols.length, 32);
      const left = (width - step * symbols.length + 24) / 2;
      const cell = (row, i) => (next, j) =>
        mark(
          { tip: t("transitionTip", row.given, next, percent(row[next])) },
          rect(left + j * step, 22 + i * step, step - 1, step - 1, blend(BLUES, row[next] ** 0.7)),
        );
      const names = symbols.map((symbol, i) => [
        text(left + (i + 0.5) * step, 9, symbol, "middle"),
        text(left - 12, 21 + (i + 0.5) * step, symbol, "middle"),
      ]);
      return [24 + step * symbols.length, [names, table.map((row, i) => symbols.map(cell(row, i)))]];
    };
    return [h("p.finding", {}, t("matrixFinding", number(entropy, 2))), figure("transitions", t("matrix"), draw)];
  });
}

function chain(scope) {
  const [size, arrows] = [chosen("nodes", [10, 6, 14]), chosen("arrows", [30, 15, 60])];
  const controls = toolbar(
    segments(t("lettersShown"), "nodes", size, [6, 10, 14]),
    segments(t("arrows"), "arrows", arrows, [15, 30, 60]),
  );
  return panel({ ...titled("chain"), name: "transitions", scope, controls }, ({ table }) =>
    figure("chain", t("chain"), (width) => {
      const [rows, height, NODE] = [table.slice(0, size), Math.min(width, 520), 18];
      const angle = (i) => (2 * Math.PI * i) / rows.length - Math.PI / 2;
      const moved = ([x, y], towards, by) => [x + by * Math.cos(towards), y + by * Math.sin(towards)];
      const centres = rows.map((_, i) => moved([width / 2, height / 2], angle(i), height / 2 - 52));

      function arrow(i, j, share) {
        const [a, b] = [centres[i], centres[j]];
        const direct = Math.atan2(b[1] - a[1], b[0] - a[0]);
        // The angles at which it leaves one node and reaches the other. A loop points outwards.
        const [out, back] = i === j ? [angle(i) - 0.6, angle(i) + 0.6] : [direct - 0.22, direct + Math.PI + 0.22];
        const reach = i === j ? 58 : Math.hypot(b[0] - a[0], b[1] - a[1]) / 2.6;
        const thick = 0.6 + 11 * share;
        const [tip, neck] = [moved(b, back, NODE + 2), moved(b, back, NODE + 9 + thick)];
        const wings = [-1, 1].map((side) => moved(neck, back + (side * Math.PI) / 2, 3 + thick * 0.7));
        const colour = blend(BLUES, 0.3 + share * 1.3);
        return mark(
          { tip: t("transitionTip", rows[i].given, rows[j].given, percent(share)) },
          path(`M${moved(a, out, NODE)}C${moved(a, out, reach)} ${moved(b, back, reach)} ${neck}`, colour, thick),
          s("polygon", { points: [tip, ...wings].join(" "), fill: colour }),
        );
      }

      const steps = rows
        .flatMap((row, i) => rows.map((next, j) => [i, j, row[next.given]]))
        .filter((step) => step[2] > 0);
      const node = ([cx, cy], i) => [
        circle(cx, cy, NODE, "#fff", { stroke: INK }),
        text(cx, cy + 1, rows[i].given, "middle", { "font-size": 17 }),
      ];
      const likeliest = steps.sort((p, q) => p[2] - q[2]).slice(-arrows);
      return [height, [likeliest.map((step) => arrow(...step)), centres.map(node)]];
    }),
  );
}

function generation(scope, model, modelControls) {
  const seed = whole("seed", 1);
  const again = h("button", { id: "seed", onclick: () => go({ seed: seed + 1 }) }, t("again"));
  const given = { ...model, length: model.unit ? 420 : 90, seed };
  const question = { name: "generation", given, scope, controls: toolbar(modelControls, again) };
  return panel({ ...titled("generation"), wide: true, ...question }, (found) => h("p.prose", ownText(), found.text));
}

/** The text, with `wrap` around each row's stretch. The library counts in code points. */
function marked(message, rows, wrap) {
  const points = [...message];
  let done = 0;
  const stretches = rows
    .filter((row) => row.end > row.start)
    .map((row) => {
      const [gap, own] = [points.slice(done, row.start), points.slice(Math.max(done, row.start), row.end)];
      done = Math.max(done, row.end);
      return [gap.join(""), wrap(row, own.join(""))];
    });
  return roving(h("p.prose", { dir: "auto" }, stretches, points.slice(done).join("")));
}

/** So many characters, from this share of the way through the chosen document, or else the longest. */
async function passage(share, length) {
  const longest = { fields: ["@number"], sort: "words", descending: true, k: 1 };
  const document = whole("doc") ?? (await ask("documents", longest)).result.table[0]["@number"];
  const page = (at) => ask("passage", { document, at, term: null }, {}).then(({ result }) => result);
  const { pieces } = await page(Math.floor(share * (await page(0)).length));
  return [...(pieces[0]?.text ?? "")].slice(0, length).join("");
}

/** A text to colour, in part of which the model is at home. */
async function usualMessage(pasted) {
  if (pasted || ["fr", "en", "es"].includes(mainLanguage())) return MESSAGE;
  return `${(await passage(0.5, 100)).replace(/\s+/g, " ")}…\n${MESSAGE}`;
}

function surprisal(scope, model, message) {
  const fromCorpus = async () => go({ message: await passage(Math.random(), 500) });
  const take = h("button", { id: "passage", onclick: fromCorpus }, t("takePassage"));
  const controls = textArea("message", t("messageHere"), message, LONGEST_MESSAGE, take);
  const question = { name: "surprisal", given: { text: message, ...model }, scope, download: {} };
  const most = model.unit ? 12 : 20;
  const shade = (cost) => ({ background: blend(HEAT, cost / most) });
  const shaded = (row, own) => h("span", { style: shade(row.bits), "data-tip": t("nBits", number(row.bits, 1)) }, own);
  return panel({ ...titled("surprisal"), controls, wide: true, ...question }, (found) => {
    const key = [0, 0.25, 0.5, 0.75, 1].map((share) => h("span", { style: shade(share * most) }, number(share * most)));
    const mean = h("span.mean", {}, t(model.unit ? "meanPerCharacter" : "meanPerWord", number(found.bits, 2)));
    return [marked(message, found.table, shaded), h("p.key", {}, h("span.shades", {}, key), "bits", mean)];
  });
}

function languages(message) {
  const question = { name: "languages", given: { text: message }, scope: {}, download: {} };
  return panel({ ...titled("languages"), wide: true, ...question }, (rows) => {
    const codes = [...new Set(rows.map((row) => row.language))];
    const tint = (code) => ({ "--tint": COLOURS[codes.indexOf(code) % COLOURS.length] });
    const tipOf = (row) => t("confidence", languageName(row.language), percent(row.confidence));
    const tinted = (row, own) =>
      h("span.tinted", { style: tint(row.language), lang: row.language, dir: "auto", "data-tip": tipOf(row) }, own);
    const key = codes.map((code) => h("span.tinted", { style: tint(code) }, languageName(code)));
    return [marked(message, rows, tinted), h("p.key", {}, key)];
  });
}
