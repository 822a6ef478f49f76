// Shows the schedule's cues and the feedback, on the clock that the daemon fits to the scanner's triggers.
const parameters = new URLSearchParams(location.search);
const cues = new Cues(), gauge = new Gauge();

const nowSeconds = (since = performance.now()) => (performance.timeOrigin + since) / 1000;

let stage;
// The trigger keys so far, kept across a reload: {token, startSeconds, count, recent, scanSeconds, session}.
let keys = JSON.parse(sessionStorage.getItem("keys"));
let unheard;  // A scan that began while the daemon was gone: {startSeconds}.

const trSeconds = () => (stage.present ?? stage.next).tr_s;
const silenceSeconds = atSeconds => keys ? atSeconds - keys.startSeconds - keys.recent.at(-1).time_s : Infinity;

function tellTrigger(key) {
  const {volume, time_s} = Object.assign(key, {isTold: true});
  const age_s = Math.max(nowSeconds() - keys.startSeconds - time_s, 0);
  link.ask({control: {action: "trigger", volume, time_s, age_s, token: keys.token, follows_clock: true}});
}

// The daemon tells triggers from stray keys, and one scan from the next.
function takeTrigger(atSeconds) {
  const RECENT_COUNT = 1000, LONG_SILENCE_SECONDS = 3600, NEW_SCAN_SECONDS = 15;
  const beginsScan = silenceSeconds(atSeconds) > NEW_SCAN_SECONDS;
  if (beginsScan && !link.isUp) unheard = {startSeconds: atSeconds};
  if (silenceSeconds(atSeconds) > LONG_SILENCE_SECONDS)
    keys = {token: String(crypto.getRandomValues(new BigUint64Array(1))[0]), startSeconds: atSeconds, count: 0, recent: [], session: stage.session_id};
  if (beginsScan) keys.scanSeconds = atSeconds - keys.startSeconds;
  keys.recent = [...keys.recent.slice(-RECENT_COUNT), {volume: keys.count++, time_s: atSeconds - keys.startSeconds}];
  if (link.isUp) tellTrigger(keys.recent.at(-1));
  sessionStorage.setItem("keys", JSON.stringify(keys));
}

// Another session must not hear of the last one's scans, but only of keys that no daemon has heard, while a scan is going on.
function forgetOtherSession(atSeconds) {
  if (!keys || keys.session === stage.session_id) return;
  const isScanning = unheard || silenceSeconds(atSeconds) < Math.max(1.5 * trSeconds(), 3);
  keys = isScanning ? {...keys, session: stage.session_id, recent: keys.recent.filter(({time_s, isTold}) => !isTold && time_s >= keys.scanSeconds)} : null;
  sessionStorage.setItem("keys", JSON.stringify(keys));
}

// From the run's first stored volume; undefined unless its clock is of this page's triggers.
const secondsIn = (view, atSeconds) => keys && view?.clock?.token === keys.token
  ? (atSeconds - keys.startSeconds - view.clock.start_s) * view.clock.rate : undefined;

// The run whose cues are due, and the time in it. Undefined between scans.
function place(atSeconds) {
  const FIRST_VOLUME_SECONDS = 20;
  const {present, stalled, next} = stage, dummySeconds = stage.unsaved_triggers * trSeconds();
  const within = (view, seconds) => seconds === undefined ? undefined : {view, seconds};
  if (unheard && !link.isUp && (!present || secondsIn(present, atSeconds) > present.end_s)) {
    const seconds = atSeconds - unheard.startSeconds - dummySeconds;
    if (seconds < next.end_s) return {view: next, seconds};
  }
  if (present) return within(present, secondsIn(present, atSeconds) ?? gauge.secondsIn(present, atSeconds));
  // Until the daemon has heard of this scan, its clock is still that of an older key.
  const early = next.clock?.start_s >= keys?.scanSeconds ? secondsIn(next, atSeconds) : undefined;
  if (early !== undefined && (link.isUp ? silenceSeconds(atSeconds) < FIRST_VOLUME_SECONDS + dummySeconds : early < next.end_s))
    return {view: next, seconds: early};
  // The scan may well go on while its export stalls. Triggers tell, unless only the first came.
  const seconds = secondsIn(stalled, atSeconds);
  const isLone = seconds - silenceSeconds(atSeconds) < trSeconds() / 2;
  return seconds < stalled?.end_s && (isLone || silenceSeconds(atSeconds) < 3.5 * stalled.tr_s) ? {view: stalled, seconds} : undefined;
}

function showFeedback(atSeconds) {
  const kind = stage.gauge || (parameters.get("display") === "disc" ? "disc" : "thermometer");
  const shown = gauge.show(kind, atSeconds, link.isUp ? Math.max(stage.is_intermittent ? 4 : 0, 2.5 * trSeconds()) : 0);
  // The next frame begins as this one reaches the screen.
  if (keys && shown?.token === keys.token) requestAnimationFrame(since => link.ask({control:
    {action: "shown", run: shown.run, volume: shown.volume, time_s: nowSeconds(since) - keys.startSeconds, token: keys.token}}));
}

// Faults are the operator's business. They are named only while the page is being set up.
function showSetup(isOn) {
  const put = (id, text) => byId(id).textContent !== text && (byId(id).textContent = text);
  const isFull = Boolean(document.fullscreenElement) || matchMedia("(display-mode: fullscreen)").matches;
  put("state", !link.isUp ? "Please wait." : stage.next.type === "unplanned" ? "The session is over." : "Waiting for the scanner.");
  put("hint", isFull ? "" : cues.hasBadPicture ? "For the operator: one of the config's pictures is damaged, and will not be shown."
    : stage?.next.follows_markers ? "For the operator: the next run takes its cues from a stimulus program's markers. This page makes none." : "");
  byId("setup").hidden = isOn || !byId("thermometer").hidden || !byId("disc").hidden;
  byId("full").hidden = isFull;
  document.body.classList.toggle("full", isFull);
}

function frame(since) {
  requestAnimationFrame(frame);
  const atSeconds = nowSeconds(since), {view, seconds} = stage && place(atSeconds) || {};
  cues.show(view && Cues.at(view, seconds));
  document.body.classList.toggle("beside", view?.type === "feedback" && !stage.is_intermittent);
  if (stage) showFeedback(atSeconds);
  showSetup(view !== undefined);
}

const link = new Link({
  stage(next) {
    stage = next;
    forgetOtherSession(nowSeconds());
    cues.fetch(stage.pictures);
  },
  volume(volume) {
    if (stage) gauge.take(volume, nowSeconds() - volume.age_s, trSeconds());
  },
  presence(isUp) {
    if (!isUp) return;
    keys?.recent.forEach(tellTrigger);
    unheard = undefined;
  }});

function isTrigger({key}) {
  const listed = stage.trigger_keys.length > 0 ? stage.trigger_keys : parameters.get("trigger")?.split(",") ?? ["5", "t"];
  return listed.some(each => each.toLowerCase() === (key === " " ? "space" : key.toLowerCase()));
}

// A reload leaves the full screen, and a page may go back to it only on a key or a click.
let wantsFull = sessionStorage.getItem("full") === "true";
const goFull = () => document.documentElement.requestFullscreen().then(() => wantsFull = false, () => {});
addEventListener("beforeunload", () => sessionStorage.setItem("full", wantsFull || Boolean(document.fullscreenElement)));
byId("full").onclick = goFull;

addEventListener("keydown", event => {
  if (!stage || event.repeat || !isTrigger(event)) return;
  event.preventDefault();  // The button that has the focus would take it for a click.
  takeTrigger(nowSeconds(event.timeStamp));
  if (wantsFull) goFull();
});
requestAnimationFrame(frame);
