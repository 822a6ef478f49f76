// All that boldloop ctl does.

// Options are [value, text]. A menu is left alone while they stay the same, since it may be open.
// It follows `current` whenever that changes.
function offer(select, options, current) {
  const kept = select.value, listed = JSON.stringify(options);
  if (select.listed !== listed) {
    select.replaceChildren(...options.map(([value, text]) => element("option", {value}, text)));
    if (options.some(([value]) => String(value) === kept)) select.value = kept;
  }
  if (current !== select.current) select.value = current;
  Object.assign(select, {listed, current});
}

function confirmed(question, verb) {
  const dialog = document.querySelector("dialog");
  byId("question").textContent = question;
  byId("confirm").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => dialog.onclose = () => resolve(dialog.returnValue === "yes"));
}

class Controls {
  #status;

  constructor(ask) {
    const run = () => Number(byId("run").value);
    // Each gives the request's fields, what to say when it is done and, if it cannot be undone, a question and its answer.
    const actions = {
      stop: () => [{run: run()}, `Run ${run()} is stopped.`, `Stop run ${run()}? It gives no more feedback, and cannot go on.`, "Stop"],
      redo: () => [{run: run()}, `The next scan repeats run ${run()}.`, `Stop and exclude run ${run()}, and take the next scan for it?`, "Redo"],
      exclude: () => [{run: run()}, `Run ${run()} is excluded.`],
      include: () => [{run: run()}, `Run ${run()} is included.`],
      start: () => [{run: Number(byId("planned").value)}, `The next scan is planned run ${byId("planned").value}.`],
      target: () => [{name: byId("class").value}, `The target is ${byId("class").value || "each block's own class"}.`],
      load: () => [{name: byId("path").value}, "The next run uses that model.", "Replace the model from the next run on?", "Load"],
      retrain: () => [{}, "Training begins once no run is going on.", "Train a new model, and use it from the next run on?", "Retrain"],
      accept: () => [{}, "The model gives feedback.", "Give feedback from this model, though it did no better than chance?", "Accept"],
      unblind: () => [{}, "The session is unblinded.", "Show this participant's arm? The session stays unblinded for good, and records that.", "Unblind"],
      result: () => [{run: run(), volume: Number(byId("volume").value)}]};
    for (const [action, describe] of Object.entries(actions)) {
      byId(action)[byId(action).tagName === "FORM" ? "onsubmit" : "onclick"] = async event => {
        event.preventDefault();
        const [fields, done, question, verb] = describe();
        if (question && !await confirmed(question, verb)) return;
        const reply = await ask({control: {action, ...fields}}) ?? {error: "the daemon is gone, and may not have heard."};
        byId("answer").className = reply.error ? "refused" : "";
        byId("answer").textContent = reply.error ? `Not done: ${reply.error}` : done ?? Controls.#described(reply.result);
      };
    }
    byId("run").onchange = () => this.show(this.#status);
  }

  static #described({run, volume, status, predicted, probabilities, feedback}) {
    return [`Run ${run}, volume ${volume}: ${status}`, predicted && `${predicted} at ${probabilities[predicted].toFixed(2)}`,
      feedback !== undefined && `feedback ${feedback.toFixed(2)}`].filter(Boolean).join(", ");
  }

  show(status) {
    this.#status = status;
    offer(byId("run"), status.runs.map(({run}) => [run, run]), status.run.run);
    offer(byId("planned"), [...status.plan.map((type, i) => [i + 1, `${i + 1}: ${type}`]),
      ...status.next_planned_run ? [] : [[0, "None: the plan is finished"]]], status.next_planned_run);
    const target = status.classes.find(name => name.toLowerCase() === status.target.toLowerCase()) ?? "";
    offer(byId("class"), [["", "Each block's own"], ...status.classes.map(name => [name, name])], target);
    const outcome = status.runs.find(({run}) => run === Number(byId("run").value))?.outcome;
    const isAside = outcome === "excluded" || outcome === "aborted";
    byId("stop").disabled = !status.can_stop || Number(byId("run").value) !== status.run.run;
    byId("redo").disabled = byId("exclude").disabled = !outcome;
    byId("exclude").hidden = isAside;
    byId("include").hidden = !isAside;
    byId("start").hidden = status.plan.length === 0;
    byId("accept").disabled = status.model?.accuracy === undefined;
    byId("unblind").disabled = status.arm !== "blinded";
  }
}
