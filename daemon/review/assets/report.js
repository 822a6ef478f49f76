// Lays out `page`, a Page of proto/page.proto.
const PAGE_PIXELS = 800;  // The width that it is laid out for.
const PAPER_PIXELS = 680;  // That of A4 within its margins.

function addChart(parent, chart, columns, everything) {
  const all = everything.filter(row => isKnown(row[chart.y]));
  if (all.length === 0) return;
  const names = distinct(everything, row => row[chart.series]).filter(name => name !== "");
  const grid = element("div", {className: "panels"});
  const panelOf = row => chart.panel.split(" ").filter(Boolean).map(key => key.includes(".") ? `${key} = ${row[key]}` : row[key]).join(", ");
  const draw = choice => {
    grid.querySelectorAll("canvas").forEach(canvas => Chart.getChart(canvas).destroy());
    grid.replaceChildren();
    const panels = Map.groupBy(all.filter(row => row[chart.choice] === choice && (!chart.panel || panelOf(row))), panelOf);
    const across = panels.size > 1 && !chart.section && !(chart.kind === "matrix" && names.length > 4) ? 2 : 1;
    grid.style.setProperty("--across", across);
    for (const [title, rows] of panels) {
      drawPanel(grid.appendChild(element("figure", {}, ...title ? [element("figcaption", {}, title)] : [])), chart, columns, names, rows, PAGE_PIXELS / across);
    }
  };
  const choices = distinct(all, row => row[chart.choice]);
  if (chart.choice) {
    const chosen = element("p", {className: "chosen"}, choices[0]);
    parent.append(element("select", {ariaLabel: chart.choice, onchange: ({target}) => draw(chosen.textContent = choices[target.selectedIndex])},
      ...choices.map(choice => element("option", {}, choice))), chosen);
  }
  parent.append(grid);
  draw(choices[0]);
}

function download(figure) {
  const href = URL.createObjectURL(new Blob([figure.tsv], {type: "text/tab-separated-values"}));
  return element("a", {href, download: `${figure.name}.tsv`, className: "tsv"}, `${figure.name}.tsv`);
}

function addFigure(main, figure) {
  const MOST_ROWS = 1000;
  const rows = figure.rows.map((row, r) => ({...Object.fromEntries(figure.columns.map(({name}, i) => [name, row[i]])),
    muted: figure.muted[r], marked: figure.marked[r]}));
  if (!figure.title && rows.length === 0) return;
  if (figure.title) main.append(element("h2", {}, figure.title));
  if (figure.note) main.append(element("p", {className: "note"}, figure.note));
  if (figure.prose) main.append(element("p", {}, figure.prose));
  for (const {caption, png} of figure.pictures) {
    const picture = element("img", {src: `data:image/png;base64,${png}`, alt: caption});
    picture.onload = () => picture.parentNode.classList.toggle("narrow", picture.naturalWidth < PAGE_PIXELS / 3);
    main.append(element("figure", {}, element("figcaption", {}, caption), picture));
  }
  for (const chart of figure.charts) addChart(main, chart, figure.columns, rows);
  const details = figure.code ? [element("pre", {}, figure.code)] : [];
  if (rows.length > 0) {
    details.push(element("div", {className: "wide"}, table(rows.slice(0, MOST_ROWS), figure.columns)),
      element("p", {className: "download"}, rows.length > MOST_ROWS ? `All ${rows.length} rows are in ` : "", download(figure)));
  }
  if (details.length > 0) main.append(...figure.fold ? [element("details", {}, element("summary", {}, figure.fold), ...details)] : details);
}

// A table that cannot be made narrow enough is shrunk.
function fitTable(table) {
  Object.assign(table.style, {width: "min-content"}).setProperty("--screen-zoom", 1);
  const width = table.offsetWidth;
  table.style.width = "";
  table.style.setProperty("--screen-zoom", Math.max(Math.min(PAGE_PIXELS / width, 1), 0.8));
  table.style.setProperty("--paper-zoom", Math.min(PAPER_PIXELS / width, PAPER_PIXELS / PAGE_PIXELS));
}

document.title = page.title;
const main = document.querySelector("main");
main.append(element("h1", {}, page.title), element("p", {className: "note"}, page.note));
for (const figure of page.figures) addFigure(main, figure);
main.append(element("footer", {}, `Made by boldloop ${page.version}.`));
main.querySelectorAll("table").forEach(fitTable);
main.addEventListener("toggle", ({target}) => target.querySelectorAll("table").forEach(fitTable), true);
