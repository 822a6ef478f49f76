// Elements, tables and charts. All text goes in as text, never as markup.
"use strict";

// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const SHAPES = ["circle", "rect", "triangle", "rectRot"];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A column is [title, cell of a row, decimals if it is a number]. One with no values is left out.
function table(rows, columns) {
  const filled = columns.filter(([, cell]) => rows.some(row => cell(row) !== undefined));
  const make = (tag, decimals, text) => element(tag, {className: decimals === undefined ? "" : "number"}, text);
  const text = (value, decimals) => value === undefined ? "–" : decimals === undefined ? value : value.toFixed(decimals);
  return element("table", {},
    element("thead", {}, element("tr", {}, ...filled.map(([title, , decimals]) => make("th", decimals, title)))),
    element("tbody", {}, ...rows.map(row =>
      element("tr", {}, ...filled.map(([, cell, decimals]) => make("td", decimals, text(cell(row), decimals)))))));
}

// Each series has a name and a value, or null, for each label.
function lineChart(parent, {labels, series, xTitle, yTitle}) {
  const canvas = element("canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${yTitle} by ${xTitle}`);
  parent.append(element("div", {className: "chart"}, canvas));
  const datasets = series.map(({name, values}, i) => ({
    label: name, data: values, borderWidth: 2, pointRadius: labels.length > 60 ? 2 : 4, pointStyle: SHAPES[i % SHAPES.length],
    borderColor: COLOURS[i % COLOURS.length], backgroundColor: COLOURS[i % COLOURS.length], spanGaps: true}));
  const title = text => ({display: true, text});
  return new Chart(canvas, {type: "line", data: {labels, datasets}, options: {
    animation: false, maintainAspectRatio: false,
    plugins: {legend: {labels: {usePointStyle: true}}},
    scales: {x: {offset: true, title: title(xTitle), grid: {display: false}, ticks: {maxRotation: 0}}, y: { title: title(yTitle)}}}});
}
