// Shows the schedule's cues and the feedback, on a clock that starts at the scanner's trigger.
const parameters = new URLSearchParams(location.search);
const triggerKeys = parameters.get("trigger")?.toLowerCase().split(",") ?? ["5", "t"];
if (parameters.get("display") === "disc") byId("display").value = "disc";

const nowSeconds = (since = performance.now()) => (performance.timeOrigin + since) / 1000;

let stage;
// The triggers of the scan, kept across a reload: {token, startSeconds, timesSeconds, view, run}.
let scan = JSON.parse(sessionStorage.getItem("scan"));
let mayHaveMissedTriggers = true;
let latest;    // The last volume, with the time that it came.
let feedback;  // The last one with something to show.
let unsent = [];

const trSeconds = () => (stage.present ?? stage.next).tr_s;
const keep = () => sessionStorage.setItem("scan", JSON.stringify(scan));

function tell(control) {
  if (link.isUp) link.ask({control}).then(reply => reply ?? unsent.push(control));
  else unsent.push(control);
}

// Over once the daemon has ended its run, or if none began, and the triggers have ceased.
function isScanning(atSeconds) {
  if (!scan) return false;
  if (stage.present) return stage.present.run === scan.run;
  const silenceSeconds = atSeconds - scan.startSeconds - scan.timesSeconds.at(-1);
  const dummies = scan.run ? 0 : Math.max(stage.unsaved_triggers + 1 - scan.timesSeconds.length, 0);
  return silenceSeconds < Math.max((2.5 + dummies) * (trSeconds() || 4), scan.run ? 2 : 5);
}

function takeTrigger(atSeconds) {
  if (!isScanning(atSeconds)) {
    if (stage.present) return;  // The run's first trigger is lost, so no later one has a number.
    scan = {token: String(crypto.getRandomValues(new BigUint64Array(1))[0]), startSeconds: atSeconds, timesSeconds: [], view: stage.next};
  }
  const time_s = atSeconds - scan.startSeconds;
  const volume = mayHaveMissedTriggers && trSeconds() ? Math.max(Math.round(time_s / trSeconds()), scan.timesSeconds.length) : scan.timesSeconds.length;
  mayHaveMissedTriggers = false;
  scan.timesSeconds[volume] = time_s;
  keep();
  tell({action: "trigger", volume, time_s, token: scan.token});
}

// The scan may well go on while its export stalls, and a lone first trigger cannot tell.
const outlastsStall = atSeconds => stage.is_stalled && scan?.run && scan.timesSeconds.length === 1 &&
  scan.view.events.some(({onset_s, duration_s}) => atSeconds - scan.startSeconds < onset_s + duration_s + stage.unsaved_triggers * trSeconds());

// From the first stored volume. Without a trigger, a volume is taken to come as soon as it is whole.
function runSeconds(atSeconds) {
  if (isScanning(atSeconds) || outlastsStall(atSeconds)) {
    const unsaved = stage.unsaved_triggers;
    return atSeconds - scan.startSeconds - (scan.timesSeconds[unsaved] ?? (trSeconds() ? unsaved * trSeconds() : Infinity));
  }
  return stage.present && latest?.run === stage.present.run ? latest.time_s + trSeconds() + atSeconds - latest.atSeconds : undefined;
}

function showFeedback(atSeconds) {
  const lifeSeconds = Math.max(stage.is_intermittent ? 4 : 0, 2.5 * trSeconds());
  const isFresh = link.isUp && feedback && atSeconds - feedback.atSeconds < lifeSeconds;
  for (const name of ["thermometer", "disc"]) byId(name).hidden = !isFresh || name !== byId("display").value;
  if (!isFresh || feedback.isShown) return;
  const gauge = byId(byId("display").value), shown = feedback;
  document.body.style.setProperty("--value", shown.feedback);
  document.body.style.setProperty("--threshold", shown.threshold);
  gauge.classList.toggle("reward", shown.reward);
  shown.isShown = true;
  // The next frame begins as this one reaches the screen.
  if (scan?.run === shown.run) requestAnimationFrame(since => tell(
    {action: "shown", run: shown.run, volume: shown.volume, time_s: nowSeconds(since) - scan.startSeconds, token: scan.token}));
}

function frame(since) {
  requestAnimationFrame(frame);
  const atSeconds = nowSeconds(since), seconds = stage && runSeconds(atSeconds), isOn = seconds !== undefined;
  const put = (id, text) => byId(id).textContent !== text && (byId(id).textContent = text);
  const view = stage?.present ?? scan?.view;
  put("cue", isOn && view?.events.find(({onset_s, duration_s}) => seconds >= onset_s && seconds < onset_s + duration_s)?.name || "");
  put("state", !link.isUp ? "The daemon is gone." : stage.next.type === "unplanned" ? "The session is over." : "Waiting for the scanner.");
  byId("setup").hidden = isOn || !byId(byId("display").value).hidden;
  byId("choices").hidden = Boolean(document.fullscreenElement);
  document.body.classList.toggle("scanning", isOn);
  if (stage) showFeedback(atSeconds);
}

const link = new Link({
  stage(next) {
    const isAwaited = stage && !stage.present && isScanning(nowSeconds());
    stage = next;
    if (!stage.present || !isAwaited || scan.run) return;
    Object.assign(scan, {run: stage.present.run, view: stage.present});
    keep();
  },
  prediction(volume) {
    latest = {...volume, atSeconds: nowSeconds()};
    if (volume.feedback !== undefined) feedback = latest;
  },
  presence(isUp) {
    if (isUp) unsent.splice(0).forEach(tell);
  }});

addEventListener("keydown", event => {
  if (!stage || event.repeat || !triggerKeys.includes(event.key.toLowerCase())) return;
  event.preventDefault();  // A menu that has the focus would take it for a choice.
  takeTrigger(nowSeconds(event.timeStamp));
});
byId("full").onclick = () => document.documentElement.requestFullscreen();
requestAnimationFrame(frame);
