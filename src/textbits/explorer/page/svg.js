// What the figures share. Their look is all in attributes, so a saved file is the figure as seen.

import { h, s } from "./dom.js";
import { rounded } from "./i18n.js";
import { roving } from "./input.js";

export const [INK, GREY, RULE, MARK] = ["#1d2733", "#626b78", "#e7e4dd", "#fbdf9d"];
export const COLOURS = `#2563a8 #c75f10 #1b8a5a #c2273b #7b4fb5 #8a5a2b #c23f92 #0c8496 #737800 #44506b
  #5b1a6e #14502e #8f1d3f #a87b00 #12306b #4d8a12 #d1483a #5a62d6 #5c3a12 #0b5c63`.split(/\s+/);
export const [BLUE, ORANGE, , RED] = COLOURS;

const FONT = 'system-ui, "Segoe UI", "Noto Sans", sans-serif';
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
ruler.font = `12px ${FONT}`;

/** A figure that is drawn for its width, and again when that changes. `draw` gives [height, marks]. */
export function figure(name, label, draw) {
  const element = h("figure", { "data-name": name });
  let drawn = 0;
  element.redraw = () => {
    const width = element.clientWidth;
    if (!width || width === drawn) return;
    const [height, marks] = draw((drawn = width));
    const frame = { width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": label };
    element.replaceChildren(roving(s("svg", { ...frame, "font-family": FONT, "font-size": 12, fill: INK }, marks)));
  };
  return element;
}

export const drawFigures = () => document.querySelectorAll("figure").forEach((each) => each.redraw());

export function svgFile(figureElement) {
  const copy = figureElement.firstChild.cloneNode(true);
  for (const link of copy.querySelectorAll("[data-tip]")) link.replaceWith(s("g", {}, [...link.childNodes]));
  copy.prepend(s("rect", { width: "100%", height: "100%", fill: "#fff" }));
  const xml = new XMLSerializer().serializeToString(copy).replace(/[\0-\b\v\f\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
  return new Blob([xml], { type: "image/svg+xml" });
}

export function textWidth(text, size = 12) {
  return (ruler.measureText(text).width * size) / 12;
}

/** The text, with an ellipsis if it is wider than `width`. */
export function fitted(text, width) {
  if (textWidth(text) <= width) return text;
  const letters = [...text].slice(0, 120);
  while (letters.length > 1 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return `${letters.join("").trimEnd()}…`;
}

/** Text whose middle is at height `y`. */
export const text = (x, y, content, anchor = "start", more = {}) =>
  s("text", { x, y: y + 4, "text-anchor": anchor, ...more }, content);

/** The text of an axis, at a value, and up its left edge. */
export const tick = (x, y, content, anchor = "middle", size = 11) =>
  text(x, y, content, anchor, { fill: GREY, "font-size": size });
export const upright = (y, content) => text(8, y, content, "middle", { fill: GREY, transform: `rotate(-90 8 ${y})` });

export const rect = (x, y, width, height, fill, more = {}) => s("rect", { x, y, width, height, rx: 2, fill, ...more });
export const circle = (cx, cy, r, fill, more = {}) => s("circle", { cx, cy, r, fill, ...more });
export const path = (d, stroke, width) => s("path", { d, fill: "none", stroke, "stroke-width": width });
export const line = (x1, y1, x2, y2, stroke = RULE, more = {}) => s("line", { x1, y1, x2, y2, stroke, ...more });

/** Marks with a tooltip, which are a link if there is somewhere to go. The arrow keys follow any `x`. */
export const mark = ({ href, tip, x }, ...marks) =>
  s(href ? "a" : "g", { href, role: !href && "img", "data-tip": tip, "aria-label": tip, "data-order": x }, marks);

export const extent = (values) => [Math.min(...values), Math.max(...values)];

/** A function from values to pixels, with its `ticks` at round values. */
export function scale([low, high], [from, to], { log = false, ticks = 5 } = {}) {
  if (low === high) [low, high] = log ? [low / 2, high * 2] : [low, low + 1];
  const warp = log ? Math.log10 : (value) => value;
  const place = (value) => from + ((warp(value) - warp(low)) / (warp(high) - warp(low))) * (to - from);
  const candidates = log ? logTicks(low, high) : linearTicks(low, high, ticks);
  return Object.assign(place, { from, to, ticks: candidates.filter((value) => value >= low && value <= high) });
}

function linearTicks(low, high, wanted) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / wanted));
  const step = unit * [1, 2, 5, 10].find((times) => (high - low) / (unit * times) <= wanted + 1);
  return Array.from({ length: wanted + 3 }, (_, i) => (Math.floor(low / step) + i) * step || 0);
}

function logTicks(low, high) {
  const steps = high / low > 300 ? [1] : high / low > 4 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
  return Array.from({ length: 14 }, (_, power) => steps.map((step) => step * 10 ** (power - 3))).flat();
}

export const MARGIN = { left: 62, right: 14, top: 12, bottom: 44 };

/** The line that a figure stands on. */
export const floor = (x, y) => line(x.from, y.from, x.to, y.from, "#b9b5ab");

/** Grid lines, numbers and titles. An axis with no `ticks` has only its title. */
export function axes(x, y, xTitle, yTitle) {
  return [
    x.ticks.map((value) => [line(x(value), y.from, x(value), y.to), tick(x(value), y.from + 13, rounded(value))]),
    y.ticks.map((value) => [line(x.from, y(value), x.to, y(value)), tick(x.from - 7, y(value), rounded(value), "end")]),
    floor(x, y),
    tick((x.from + x.to) / 2, y.from + 34, xTitle, "middle", 12),
    upright((y.from + y.to) / 2, yTitle),
  ];
}

/** [height, marks] for entries with a name and a colour, in as many rows as they need. */
export function legend(entries, width) {
  let [x, y] = [0, 8];
  const marks = entries.map(({ name, colour: fill }) => {
    const label = fitted(name, 220);
    const room = textWidth(label) + 30;
    if (x && x + room > width) [x, y] = [0, y + 19];
    x += room;
    return [circle(x - room + 5, y, 4.5, fill), text(x - room + 14, y, label)];
  });
  return [entries.length ? y + 18 : 0, marks];
}

/** The colour at a share of the way through some colours, each written as #rrggbb. */
export function blend(stops, share) {
  const place = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const i = Math.min(Math.floor(place), stops.length - 2);
  const parts = (colour) => colour.match(/\w\w/g).map((part) => parseInt(part, 16));
  const [from, to] = [parts(stops[i]), parts(stops[i + 1])];
  return `rgb(${from.map((part, n) => Math.round(part + (to[n] - part) * (place - i)))})`;
}
