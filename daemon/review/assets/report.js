// Lays out `page`, a Page of proto/page.proto.
const distinct = (rows, key) => [...new Set(rows.map(key))];

function scalingData(rows, {x, y, series, mark}, classes) {
  const point = row => ({x: row[x], y: row[y]});
  const ends = rows.filter(row => !row[series]);
  const boundary = ends.flatMap((row, i) => i % 2 ? [point(row), {x: NaN, y: NaN}] : [point(row)]);
  return [{data: boundary, showLine: true, pointRadius: 0, borderColor: "#1c2430", borderWidth: 1.5},
    ...classes.map((name, i) => {
      const own = rows.filter(row => row[series] === name), style = seriesStyle(i);
      return {...style, label: name, data: own.map(point), borderWidth: 1, pointRadius: 3,
        pointBackgroundColor: context => own[context.dataIndex]?.[mark] === "no" ? "white" : style.borderColor};
    }).filter(({data}) => data.length > 0)];
}

// Over labels. Bars of series that never share a label take its whole width.
function labelledData(rows, chart, names, labelOf) {
  const labels = distinct(rows, labelOf);
  return {labels, datasets: names.map((name, i) => {
    const own = new Map(rows.filter(row => row[chart.series] === name).map(row => [labelOf(row), row]));
    const column = key => labels.map(label => own.get(label)?.[key] ?? null), style = seriesStyle(i);
    return {...style, label: name, data: column(chart.y), errors: column(chart.error), spanGaps: true, maxBarThickness: 60,
      grouped: rows.length > labels.length, borderWidth: chart.kind === "bars" ? 0 : 1.5, pointRadius: labels.length > 60 ? 2 : 4,
      pointBackgroundColor: column(chart.mark).map(mark => mark === "no" ? "white" : style.borderColor)};
  })};
}

function drawPanel(parent, chart, columns, all, rows, title) {
  const column = name => columns.find(each => each.name === name);
  const names = distinct(all, row => row[chart.series]).filter(name => name !== "");
  const axes = {x: {title: column(chart.x).title}, y: {title: column(chart.y).title}, title,
    hasLegend: names.length > 1, legendTitle: column(chart.series)?.title};
  const points = own => own.map(row => ({x: row[chart.x], y: row[chart.y]}));
  if (chart.kind === "matrix") {
    const countOf = (label, x) => rows.find(row => row[chart.series] === label && row[chart.x] === x)[chart.y];
    parent.append(element("div", {}, element("h3", {}, title), confusionTable(names, names, countOf)));
  } else if (chart.kind === "scaling") {
    drawChart(parent, "scatter", {datasets: scalingData(rows, chart, names)}, {x: axes.x, y: axes.y, hasPointLegend: false});
  } else if (chart.kind === "trace") {
    const datasets = names.map((name, i) => ({...seriesStyle(i), label: name, showLine: true, pointRadius: 0, borderWidth: 1,
      data: points(rows.filter(row => row[chart.series] === name))}));
    drawChart(parent, "scatter", {datasets}, {...axes, x: {...axes.x, bounds: "data"}});
  } else if (chart.kind === "histogram") {
    drawChart(parent, "bar", {datasets: [{...seriesStyle(0), borderWidth: 0, data: points(rows), maxBarThickness: 20}]},
      {...axes, x: {...axes.x, type: "linear", offset: false, min: 0, max: 1}, guides: {x: chart.level}});
  } else {
    const data = labelledData(rows, chart, names, row => formatted(row[chart.x], column(chart.x).decimals));
    const range = chart.y === "accuracy" ? {suggestedMin: chart.kind === "bars" ? 0 : chart.level, suggestedMax: 1} : {suggestedMin: 0};
    drawChart(parent, chart.kind === "bars" ? "bar" : "line", data,
      {...axes, x: {...axes.x, offset: true}, y: {...axes.y, ...range}, guides: {y: chart.level}});
  }
}

function drawFigure(parent, chart, columns, everything) {
  const all = everything.filter(row => isKnown(row[chart.y]));
  const grid = element("div", {className: `panels ${chart.kind}`});
  const panelOf = row => chart.panel.split(" ").filter(Boolean)
    .map(key => key.includes(".") ? `${key} = ${row[key]}` : row[key]).join(", ");
  const draw = choice => {
    grid.querySelectorAll("canvas").forEach(canvas => Chart.getChart(canvas).destroy());
    grid.replaceChildren();
    const rows = all.filter(row => row[chart.choice] === choice);
    const panels = distinct(rows, panelOf).map(title => [title, grid.appendChild(element("div"))]);
    for (const [title, box] of panels) drawPanel(box, chart, columns, all, rows.filter(row => panelOf(row) === title), title);
  };
  const choices = distinct(all, row => row[chart.choice]);
  if (choices.length > 1) {
    parent.append(element("select", {ariaLabel: chart.choice, onchange: event => draw(event.target.value)},
      ...choices.map(choice => element("option", {}, choice))));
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
  const rows = figure.rows.map(row => Object.fromEntries(figure.columns.map(({name}, i) => [name, row[i]])));
  if (!figure.title && rows.length === 0) return;
  if (figure.title) main.append(element("h2", {}, figure.title));
  if (figure.note) main.append(element("p", {className: "note"}, figure.note));
  if (figure.prose) main.append(element("p", {}, figure.prose));
  for (const {caption, png} of figure.pictures) {
    main.append(element("figure", {}, element("figcaption", {}, caption), element("img", {src: `data:image/png;base64,${png}`, alt: caption})));
  }
  for (const chart of figure.charts) drawFigure(main, chart, figure.columns, rows);
  const details = figure.code ? [element("pre", {}, figure.code)] : [];
  if (rows.length > 0) {
    details.push(element("div", {className: "wide"}, table(rows.slice(0, MOST_ROWS), figure.columns)),
      element("p", {className: "note"}, rows.length > MOST_ROWS ? `All ${rows.length} rows are in ` : "", download(figure)));
  }
  if (details.length > 0) main.append(...figure.fold ? [element("details", {}, element("summary", {}, figure.fold), ...details)] : details);
}

document.title = page.title;
const main = document.querySelector("main");
main.append(element("h1", {}, page.title), element("p", {className: "note"}, page.note));
for (const figure of page.figures) addFigure(main, figure);
