// All that boldloop ctl does.

// Options are [value, text]. A menu is left alone while they stay the same, since it may be open.
// It follows `current` whenever that changes, or what was chosen is gone.
function offer(select, options, current) {
  const kept = select.value, listed = JSON.stringify(options);
  if (select.listed !== listed) {
    select.replaceChildren(...options.map(([value, text]) => element("option", {value}, text)));
    const chosen = options.some(([value]) => String(value) === kept) ? kept : current;
    if (chosen !== undefined) select.value = chosen;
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

// The daemon's advice names ctl's commands, for which this page has controls.
function inPageWords(text) {
  const names = {start: "the Next menu", target: "the Target menu", load: "the Load button", accept: "the Accept model button",
    include: "the Include button", retrain: "the Retrain button"};
  return text.replace(/(^|\. )?boldloop ctl(?: (start|target|load|accept|include|retrain|status))?/g, (_, stop, action) => {
    const name = names[action] ?? "the Session panel";
    return stop === undefined ? name : `${stop}T${name.slice(1)}`;
  });
}

const isTrained = model => (model?.accuracy ?? model?.correlation) !== undefined;

class Controls {
  static #AS_PLANNED = "\t";  // No class has this name.
  #overview;
  #answerTimer;
  #neededModel = false;  // The advice named a control that is folded away.

  constructor(ask) {
    const run = () => Number(byId("run").value);
    // Each gives the request's fields, what to say when it is done and, if it cannot be undone, a question and its answer.
    const actions = {
      stop: () => [{run: run()}, `Run ${run()} is stopped.`, `Stop run ${run()}? It gives no more feedback, and cannot go on.`, "Stop"],
      redo: () => [{run: run()}, `The next scan repeats run ${run()}.`, `Stop and exclude run ${run()}, and take the next scan for it?`, "Redo"],
      exclude: () => [{run: run()}, `Run ${run()} is excluded.`],
      include: () => [{run: run()}, `Run ${run()} is included.`],
      start: () => [{run: Number(byId("planned").value)}, `The next scan is planned run ${byId("planned").value}.`],
      target: () => this.#targetAction(byId("class").value),
      load: () => [{name: byId("path").value}, "The next run uses that model.", "Replace the model from the next run on?", "Load"],
      retrain: () => [{}, "Training begins once no run is going on.", "Train a new model, and use it from the next run on?", "Retrain"],
      accept: () => [{}, "The model gives feedback.", "Give feedback from this model, though it did no better than chance?", "Accept"],
      unblind: () => [{}, "The session is unblinded.", "Show this participant's arm? The session stays unblinded for good, and records that.", "Unblind"],
      result: () => [{run: run(), volume: Number(byId("volume").value)}]};
    for (const [action, describe] of Object.entries(actions)) {
      byId(action)[byId(action).tagName === "FORM" ? "onsubmit" : "onclick"] = async event => {
        event.preventDefault();
        if (event.detail > 1) return;  // The second half of a double click.
        const [fields, done, question, verb] = describe();
        if (question && !await confirmed(question, verb)) {
          byId("class").value = byId("class").current;
          return this.show(this.#overview);
        }
        const reply = await ask({control: {action, ...fields}}) ?? {error: "the daemon is gone, and may not have heard."};
        this.#answer(reply.error ? `Not done: ${inPageWords(reply.error)}` : done ?? Controls.#described(reply.result), Boolean(reply.error));
      };
    }
    byId("run").onchange = byId("class").onchange = () => this.show(this.#overview);
  }

  #targetAction(name) {
    if (name === Controls.#AS_PLANNED) return [{as_planned: true}, "The targets are the config's again."];
    const words = name || "each block's own class";
    return [{name}, `The target is ${words}.`, this.#overview.targets.are_planned &&
      `Feed back ${words} from now on, in place of the config's target for every run? "As in the config" goes back.`, "Set"];
  }

  // It goes before long, since it would soon be untrue.
  #answer(text, isRefusal) {
    Object.assign(byId("answer"), {textContent: text, className: isRefusal ? "refused" : ""});
    clearTimeout(this.#answerTimer);
    this.#answerTimer = setTimeout(() => this.forgetAnswer(), isRefusal ? 20000 : 8000);
  }

  forgetAnswer() {
    byId("answer").textContent = "";
  }

  static #described({run, volume, status, predicted, probabilities, feedback}) {
    return [`Run ${run}, volume ${volume}: ${status}`, predicted && `${predicted} at ${probabilities[predicted].toFixed(2)}`,
      feedback !== undefined && `feedback ${feedback.toFixed(2)}`].filter(Boolean).join(", ");
  }

  #showTarget({status, targets}) {
    byId("target").hidden = !targets;
    if (!targets) return;
    const target = targets.classes.find(name => name.toLowerCase() === status.target.toLowerCase()) ?? status.target;
    offer(byId("class"), [...status.is_target_set && targets.are_planned ? [[Controls.#AS_PLANNED, "As in the config"]] : [],
      ...[...new Set(["", ...targets.classes, target])].map(name => [name, name || "Each block's own"])], target);
    byId("target").querySelector("button").disabled = byId("class").value === target;
  }

  show(overview) {
    const {status} = this.#overview = overview;
    offer(byId("run"), status.runs.map(({run}) => [run, run]), status.run.run);
    offer(byId("planned"), [...status.plan.map((type, i) => [i + 1, `${i + 1}: ${type}`]),
      ...status.next_planned_run ? [] : [[0, "None: the plan is finished"]]], status.next_planned_run);
    this.#showTarget(overview);
    const outcome = status.runs.find(({run}) => run === Number(byId("run").value))?.outcome;
    byId("stop").disabled = !status.can_stop || Number(byId("run").value) !== status.run.run;
    byId("redo").disabled = !outcome;
    byId("exclude").disabled = !outcome || outcome === "excluded";
    byId("include").disabled = outcome !== "excluded" && outcome !== "aborted";
    byId("start").hidden = status.plan.length === 0;
    byId("accept").disabled = !isTrained(status.model);
    byId("unblind").disabled = status.arm !== "blinded";
    const needsModel = /boldloop ctl (accept|load|retrain)/.test(overview.headline.advice);
    if (needsModel && !this.#neededModel) document.querySelector("details").open = true;
    this.#neededModel = needsModel;
  }
}
