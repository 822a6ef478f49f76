// Keeps the operator's page up to date.
let run = {run: 0, tr_s: 0, expected_volumes: 0, classes: [], regions: [], has_motion_correction: true, events: [], predictions: []};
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
  say("advice", inPageWords(advice));
}

const whose = ({participant, day}) => `${participant ? `Participant ${participant}` : "No participant code"}, day ${day}`;

function describeModel(model) {
  if (!isTrained(model)) return "No classifier.";
  const origin = model.runs.length > 0 ? `trained on run${model.runs.length > 1 ? "s" : ""} ${model.runs.join(", ")}` : "not trained in this session";
  return `Model ${model.model}, ${origin}: cross-validated ${model.target ? `correlation with ${model.target}` : "accuracy"} ${(model.accuracy ?? model.correlation).toFixed(2)}.`;
}

function showSession({status, participant_pages, operator_pages, notices}) {
  const programs = Object.values(status.clients).reduce((sum, count) => sum + count, 0);
  byId("participant").hidden = status.arm === "blinded";  // It shows the feedback.
  say("who", whose(status));
  say("facts", [describeModel(status.model), `Arm: ${status.arm}.`,
    `Connected: ${counted(programs, "stimulus program")}, ${counted(participant_pages, "participant page")}, ${counted(operator_pages, "console")}.`].join(" "));
  const runs = status.runs.toReversed().map(each => ({...each, muted: each.outcome === "excluded" || each.outcome === "aborted",
    planned: each.planned_run ? `${each.planned_run}: ${each.run_type}` : each.run_type}));
  fill("runs", ...runs.length > 0 ? [table(runs, [{name: "run", title: "Run"}, {name: "planned", title: status.plan.length > 0 ? "In the plan" : "Type"},
    {name: "outcome", title: "Outcome"}, {name: "volumes", title: "Vols", decimals: 0}, {name: "accuracy", title: "Accuracy", decimals: 2},
    {name: "correlation", title: "r", decimals: 2}])] : []);
  fill("notices", ...notices.toReversed().map(({unix_time_s, notice}) => element("p", {className: notice.status},
    element("span", {className: "faint"}, `${new Date(1000 * unix_time_s).toLocaleTimeString("en-GB")} `), inPageWords(notice.detail))));
}

// A command that was meant for the last session must not reach this one.
function showJoining(before, now) {
  say("joined-text", `This tab has joined another session. It showed: ${whose(before)}. It now shows: ${whose(now)}.`);
  byId("joined").hidden = false;
  document.querySelector("dialog").close();
}

function showOverview(latest) {
  if (overview && overview.session_id !== latest.session_id) showJoining(overview.status, latest.status);
  if (overview?.status.run.run !== latest.status.run.run) controls.forgetAnswer();
  overview = latest;
  byId("controls").disabled = !byId("joined").hidden;
  showHeadline(overview.headline);
  byId("checks").replaceChildren(...overview.checks.map(({subject, level, state, advice}) =>
    element("div", {className: level, title: inPageWords(advice)}, subject, element("b", {}, state))));
  showSession(overview);
  controls.show(overview);
  const total = overview.latency_ms.total, tr_ms = 1000 * run.tr_s;
  say("latency-figures", total ? `median ${total.median.toFixed(1)} · p99 ${total.p99.toFixed(1)} · worst ${total.worst.toFixed(1)} · TR ${tr_ms.toFixed(0)} ms` : "");
  showFigures();
}

function describePlace() {
  if (!run.run) return "";
  const count = run.predictions.length, isOver = overview?.status.run.run === run.run && overview.status.state !== "running";
  // A length that only the events suggest is no promise.
  const hasTotal = count <= run.expected_volumes && !(run.is_length_guessed && isOver);
  return [`Run ${run.run}, ${run.type}`, run.planned_run && overview && `planned run ${run.planned_run} of ${overview.status.plan.length}`,
    hasTotal ? `${count} of ${run.is_length_guessed ? "about " : ""}${run.expected_volumes} volumes` : counted(count, "volume")].filter(Boolean).join(" · ");
}

function describeDecoding() {
  if (!run.run) return "";
  if (overview?.status.arm === "blinded" && run.type === "feedback") return "withheld while blinded";
  const summary = overview?.status.run, feedback = run.predictions.at(-1)?.feedback;
  if (run.classes.length === 0 && run.regions.length === 0 && !run.signal_name) return "the schedule, with no classifier yet";
  return [feedback !== undefined && overview?.status.state === "running" && `feedback ${feedback.toFixed(2)}`,
    summary?.run === run.run && summary.accuracy !== undefined && `accuracy ${summary.accuracy.toFixed(2)} in ${summary.labelled} labelled`,
    summary?.run === run.run && summary.correlation !== undefined && `correlation ${summary.correlation.toFixed(2)}`].filter(Boolean).join(" · ");
}

function showFigures() {
  const volumes = run.predictions;
  say("place", describePlace());
  Object.assign(byId("progress"), {hidden: !run.expected_volumes || overview?.status.state !== "running", max: run.expected_volumes || 1, value: volumes.length});
  say("quality-figures", [!run.has_motion_correction && "motion is not measured", overview?.temporal_snr && `temporal SNR ${overview.temporal_snr.toFixed(0)}`,
    run.run && `${volumes.filter(isWithheld).length} withheld`].filter(Boolean).join(" · "));
  say("decoding-figures", describeDecoding());
}

function showConfusion() {
  const counts = new Map(), key = (label, predicted) => `${label}\n${predicted}`;
  for (const {label, predicted} of run.predictions) {
    if (label && predicted) counts.set(key(label, predicted), (counts.get(key(label, predicted)) ?? 0) + 1);
  }
  fill("confusion", ...counts.size > 0 ? [element("h2", {}, "Confusions", element("span", {}, "in this run: a row for each label, and a column for each prediction")),
    confusionTable(run.classes, (label, predicted) => counts.get(key(label, predicted)) ?? 0)] : []);
}

// A long run takes long to draw, so it is drawn the less often, but never left stale for long.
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
    nextDrawAt = performance.now() + Math.min(Math.max(250, 10 * (performance.now() - start)), 2000);
  }), Math.max(nextDrawAt - performance.now(), 30));
}

const link = new Link({
  overview: showOverview,
  run(view) {
    run = {...view, predictions: view.is_whole ? view.predictions : run.predictions};
    brain.offer(run);
    redraw();
  },
  prediction(volume) {
    run.predictions.push(volume);
    redraw();
  },
  presence(isUp) {
    document.body.classList.toggle("gone", !isUp);
    if (isUp) return;
    byId("controls").disabled = true;
    showHeadline({level: "ALARM", state: "The daemon is gone",
      advice: "No feedback is known to be going out, and all below is old. To go on, run the same boldloop serve command again."});
  }});
const controls = new Controls(request => link.ask(request));
const brain = new BrainPanel(request => link.ask(request));
byId("joined-seen").onclick = () => byId("joined").hidden = true;
byId("participant").href = `/participant${location.search}`;
