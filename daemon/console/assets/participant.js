// Shows the schedule's cues and the feedback, on the clock that the daemon fits to the scanner's triggers.
const parameters = new URLSearchParams(location.search);
const triggerKeys = parameters.get("trigger")?.toLowerCase().split(",") ?? ["5", "t"];
if (parameters.get("display") === "disc") byId("display").value = "disc";

const nowSeconds = (since = performance.now()) => (performance.timeOrigin + since) / 1000;

let stage;
// The trigger keys so far, kept across a reload: {token, startSeconds, count, recent, scanSeconds}.
let keys = JSON.parse(sessionStorage.getItem("keys"));
let latest;    // The last volume, with the time that it came.
let feedback;  // The last one with something to show.
let unheard;   // A scan that began while the daemon was gone: {startSeconds}.

const trSeconds = () => (stage.present ?? stage.next).tr_s;
const silenceSeconds = atSeconds => keys ? atSeconds - keys.startSeconds - keys.recent.at(-1).time_s : Infinity;

function tellTrigger({volume, time_s}) {
  const age_s = Math.max(nowSeconds() - keys.startSeconds - time_s, 0);
  link.ask({control: {action: "trigger", volume, time_s, age_s, token: keys.token, follows_clock: true}});
}

// The daemon tells triggers from stray keys, and one scan from the next.
function takeTrigger(atSeconds) {
  const RECENT_COUNT = 1000, LONG_SILENCE_SECONDS = 3600, NEW_SCAN_SECONDS = 15;
  const beginsScan = silenceSeconds(atSeconds) > NEW_SCAN_SECONDS;
  if (beginsScan && !link.isUp) unheard = {startSeconds: atSeconds};
  if (silenceSeconds(atSeconds) > LONG_SILENCE_SECONDS)
    keys = {token: String(crypto.getRandomValues(new BigUint64Array(1))[0]), startSeconds: atSeconds, count: 0, recent: []};
  if (beginsScan) keys.scanSeconds = atSeconds - keys.startSeconds;
  keys.recent = [...keys.recent.slice(-RECENT_COUNT), {volume: keys.count++, time_s: atSeconds - keys.startSeconds}];
  sessionStorage.setItem("keys", JSON.stringify(keys));
  if (link.isUp) tellTrigger(keys.recent.at(-1));
}

// From the run's first stored volume; undefined unless its clock is of this page's triggers.
const secondsIn = (view, atSeconds) => keys && view?.clock?.token === keys.token
  ? (atSeconds - keys.startSeconds - view.clock.start_s) * view.clock.rate : undefined;

const endSeconds = view => Math.max(view.expected_volumes * view.tr_s, ...view.events.map(({onset_s, duration_s}) => onset_s + duration_s));

// The run whose cues are due, and the time in it. Undefined between scans.
function place(atSeconds) {
  const FIRST_VOLUME_SECONDS = 20;
  const {present, stalled, next} = stage, dummySeconds = stage.unsaved_triggers * trSeconds();
  const within = (view, seconds) => seconds === undefined ? undefined : {view, seconds};
  if (unheard && !link.isUp && (!present || secondsIn(present, atSeconds) > endSeconds(present))) {
    const seconds = atSeconds - unheard.startSeconds - dummySeconds;
    if (seconds < endSeconds(next)) return {view: next, seconds};
  }
  // Without a trigger, a volume is taken to come as soon as it is whole.
  if (present) return within(present, secondsIn(present, atSeconds) ??
    (latest?.run === present.run ? latest.time_s + trSeconds() + atSeconds - latest.atSeconds : undefined));
  // Until the daemon has heard of this scan, its clock is still that of an older key.
  const early = next.clock?.start_s >= keys?.scanSeconds ? secondsIn(next, atSeconds) : undefined;
  if (early !== undefined && (link.isUp ? silenceSeconds(atSeconds) < FIRST_VOLUME_SECONDS + dummySeconds : early < endSeconds(next)))
    return {view: next, seconds: early};
  // The scan may well go on while its export stalls. Triggers tell, unless only the first came.
  const seconds = secondsIn(stalled, atSeconds);
  const isLone = seconds - silenceSeconds(atSeconds) < trSeconds() / 2;
  return seconds < endSeconds(stalled ?? next) && (isLone || silenceSeconds(atSeconds) < 3.5 * stalled.tr_s) ? {view: stalled, seconds} : undefined;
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
  if (keys && shown.clock?.token === keys.token) requestAnimationFrame(since => link.ask({control:
    {action: "shown", run: shown.run, volume: shown.volume, time_s: nowSeconds(since) - keys.startSeconds, token: keys.token}}));
}

function frame(since) {
  requestAnimationFrame(frame);
  const atSeconds = nowSeconds(since), {view, seconds} = stage && place(atSeconds) || {}, isOn = view !== undefined;
  const put = (id, text) => byId(id).textContent !== text && (byId(id).textContent = text);
  put("cue", view?.events.find(({onset_s, duration_s}) => seconds >= onset_s && seconds < onset_s + duration_s)?.name || "");
  put("state", !link.isUp ? "The daemon is gone." : stage.next.type === "unplanned" ? "The session is over." : "Waiting for the scanner.");
  byId("setup").hidden = isOn || !byId(byId("display").value).hidden;
  byId("choices").hidden = Boolean(document.fullscreenElement);
  document.body.classList.toggle("scanning", isOn);
  if (stage) showFeedback(atSeconds);
}

const link = new Link({
  stage(next) {
    stage = next;
  },
  prediction(volume) {
    latest = {...volume, atSeconds: nowSeconds()};
    if (volume.feedback !== undefined) feedback = latest;
  },
  presence(isUp) {
    if (!isUp) return;
    keys?.recent.forEach(tellTrigger);
    unheard = undefined;
  }});

addEventListener("keydown", event => {
  if (!stage || event.repeat || !triggerKeys.includes(event.key.toLowerCase())) return;
  event.preventDefault();  // A menu that has the focus would take it for a choice.
  takeTrigger(nowSeconds(event.timeStamp));
});
byId("full").onclick = () => document.documentElement.requestFullscreen();
requestAnimationFrame(frame);
