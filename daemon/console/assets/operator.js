// Keeps the operator's page up to date.
let run = {run: 0, tr_s: 0, expected_volumes: 0, classes: [], events: [], predictions: []};
let overview;

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Only on a change, so that a screen reader speaks once and a selection stays.
const say = (id, text) => byId(id).textContent !== text && (byId(id).textContent = text);
function fill(id, ...nodes) {
  const fresh = element("div", {}, ...nodes);
  if (!fresh.isEqualNode(byId(id).firstChild)) byId(id).replaceChildren(fresh);
}

function showHeadline({level, state, advice}) {
  document.querySelector("header").className = level;
  document.title = `${state} · boldloop`;
  say("headline", state);
  say("advice", advice);
}

function showSession({status, participant_pages, operator_pages, notices}) {
  const {model} = status, programs = Object.values(status.clients).reduce((sum, count) => sum + count, 0);
  byId("participant").hidden = status.arm === "blinded";  // It shows the feedback.
  say("facts", [model?.accuracy === undefined ? "No classifier." : `Model ${model.model}: cross-validated accuracy ${model.accuracy.toFixed(2)}.`,
    `Arm: ${status.arm}.`, `Connected: ${counted(programs, "stimulus program")}, ${counted(participant_pages, "participant page")}, ${counted(operator_pages, "console")}.`].join(" "));
  fill("runs", ...status.runs.length > 0 ? [table(status.runs.toReversed(), [{name: "run", title: "Run"}, {name: "run_type", title: "Type"},
    {name: "outcome", title: "Outcome"}, {name: "volumes", title: "Volumes", decimals: 0}, {name: "accuracy", title: "Accuracy", decimals: 2}])] : []);
  fill("notices", ...notices.toReversed().map(({unix_time_s, notice}) => element("p", {},
    element("span", {className: "faint"}, `${new Date(1000 * unix_time_s).toLocaleTimeString("en-GB")} `), notice.detail)));
}

function showOverview(latest) {
  overview = latest;
  showHeadline(overview.headline);
  byId("checks").replaceChildren(...overview.checks.map(({subject, level, state, advice}) =>
    element("div", {className: level, title: advice}, subject, element("b", {}, state))));
  showSession(overview);
  controls.show(overview.status);
  const total = overview.latency_ms.total, tr_ms = 1000 * run.tr_s;
  say("latency-figures", total ? `median ${total.median.toFixed(1)} · p99 ${total.p99.toFixed(1)} · worst ${total.worst.toFixed(1)} · TR ${tr_ms.toFixed(0)} ms` : "");
  showFigures();
}

function showFigures() {
  const volumes = run.predictions, summary = overview?.status.run;
  say("place", run.run ? `Run ${run.run}, ${run.type} · ${volumes.length}${run.expected_volumes >= volumes.length ? ` of ${run.expected_volumes}` : " volumes"}` : "");
  Object.assign(byId("progress"), {hidden: !run.expected_volumes, max: run.expected_volumes || 1, value: volumes.length});
  say("quality-figures", [overview?.temporal_snr && `temporal SNR ${overview.temporal_snr.toFixed(0)}`,
    run.run && `${volumes.filter(isWithheld).length} withheld`].filter(Boolean).join(" · "));
  const feedback = volumes.findLast(volume => volume.feedback !== undefined)?.feedback;
  say("decoding-figures", overview?.status.arm === "blinded" && run.type === "feedback" ? "withheld while blinded"
    : run.run && run.classes.length === 0 && feedback === undefined ? "the schedule, with no classifier yet"
    : [feedback !== undefined && `feedback ${feedback.toFixed(2)}`, summary?.run === run.run && summary.accuracy !== undefined &&
      `accuracy ${summary.accuracy.toFixed(2)} in ${summary.labelled} labelled`].filter(Boolean).join(" · "));
}

function showConfusion() {
  const counts = new Map(), key = (label, predicted) => `${label}\n${predicted}`;
  for (const {label, predicted} of run.predictions) {
    if (label && predicted) counts.set(key(label, predicted), (counts.get(key(label, predicted)) ?? 0) + 1);
  }
  fill("confusion", ...counts.size > 0 ? [element("p", {className: "faint"}, "This run's confusions: a row for each label"),
    confusionTable(run.classes, run.classes, (label, predicted) => counts.get(key(label, predicted)) ?? 0)] : []);
}

// A long run takes long to draw, so it is drawn the less often.
let isDrawDue = false, nextDrawAt = 0;
function redraw() {
  if (isDrawDue) return;
  isDrawDue = true;
  setTimeout(() => requestAnimationFrame(() => {
    const start = performance.now();
    isDrawDue = false;
    showFigures();
    showConfusion();
    drawTraces(run);
    brain.refresh();
    nextDrawAt = performance.now() + Math.max(250, 10 * (performance.now() - start));
  }), Math.max(nextDrawAt - performance.now(), 30));
}

const link = new Link({
  overview: showOverview,
  run(view) {
    run = {...view, predictions: view.is_whole ? view.predictions : run.predictions};
    brain.offer(run.classes);
    redraw();
  },
  prediction(volume) {
    run.predictions.push(volume);
    redraw();
  },
  presence(isUp) {
    document.body.classList.toggle("gone", !isUp);
    byId("controls").disabled = !isUp;
    if (!isUp) showHeadline({level: "ALARM", state: "The daemon is gone",
      advice: "No feedback is known to be going out, and all below is old. To go on, run the same boldloop serve command again."});
  }});
const controls = new Controls(request => link.ask(request));
const brain = new BrainPanel(request => link.ask(request));
byId("participant").href = `/participant${location.search}`;
