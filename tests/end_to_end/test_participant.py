"""The participant's page in Chromium."""
import signal
import time

import numpy as np
import pytest
from PIL import Image

from harness import boldloop, save_like
from pages import flaws_at
from peers import ROOT, volume_messages
from sessions import Lab, until, write_box

TAG = "<img src=x onerror=alert(1)>"
TR_S = 0.5
# Notes each thing that the participant sees, frame by frame.
WATCH = """window.seen = [];
(function look() {
  const gauge = ["disc", "thermometer"].find(name => !byId(name).hidden);
  const now = JSON.stringify({text: byId("cue").textContent, go: byId("fixation").matches(".go"),
    picture: document.querySelector("#picture img")?.naturalWidth ?? 0,
    value: gauge && Number(document.body.style.getPropertyValue("--value"))});
  if (seen.at(-1) !== now) seen.push(now);
  requestAnimationFrame(look);
})()"""


@pytest.fixture
def study(start, simulated, model, url, tmp_path):
    def configure(*events, **keys):
        (tmp_path / "events.tsv").write_text("onset\tduration\ttrial_type\n" + "".join(
            "\t".join(map(str, event)) + "\n" for event in events))
        Image.new("RGB", (40, 30), "red").save(tmp_path / "red.png")
        (tmp_path / "cut.png").write_bytes((tmp_path / "red.png").read_bytes()[:-20])
        box = write_box(tmp_path / "box.nii", simulated.bold[0], np.s_[14:20, 10:15, 9:13])
        signal_keys = {"session_model": model} if "feedback_target" in keys else {
            "feedback_kind": "region", "feedback_regions": box, "labels_lag_s": 0}
        return Lab(start, tmp_path, session_console=url, session_events="events.tsv",
                   serve_check_pace=False, **signal_keys, **keys)
    return configure


@pytest.fixture
def send(connect, simulated):
    """Sends volumes at the pace of a short TR, or with `tr_s` at once."""
    scanners, messages = {}, volume_messages(simulated.bold[4], "run")

    def send_volumes(lab, volumes, tr_s=TR_S, pause_s=TR_S):
        if lab not in scanners:
            scanners[lab] = connect(lab.source)
        for volume in volumes:
            time.sleep(pause_s)
            messages[volume].volume.tr_s = tr_s
            scanners[lab].send(messages[volume].SerializeToString())
    return send_volumes


def watched(browser, url):
    page = browser.open(url + "/participant")
    page.shows("#state", "Waiting for the scanner")
    page.evaluate(WATCH)
    return page


def seen(page, *keys):
    frames = [tuple(each.get(key) for key in keys)
              for each in page.evaluate("seen.map(each => JSON.parse(each))")]
    return [each for k, each in enumerate(frames) if k == 0 or each != frames[k - 1]]


def test_the_participants_page_runs_a_study_alone(start, browser, url, tmp_path):
    boldloop("simulate", "-o", tmp_path, "--runs", 1, "--size", "32x32x20")
    bold = save_like(tmp_path / "run-1_bold.nii.gz", tmp_path / "short.nii", lambda v: v[..., :36])
    (tmp_path / "events.tsv").write_text(f"onset\tduration\ttrial_type\n2\t6.5\t{TAG}\n")
    save_like(bold, tmp_path / "region.nii", lambda voxels: (voxels[..., 0] > 900).astype(np.uint8))
    lab = Lab(start, tmp_path, session_console=url, session_sinks=[], run_tr_s=0.25, labels_lag_s=0,
              session_events=tmp_path / "events.tsv", feedback_kind="region",
              feedback_regions=[tmp_path / "region.nii"], artifact_displacement_mm=0,
              screen_gauge="disc")
    start("serve", "--config", lab.config).wait_for("ready")
    page = browser.open(url + "/participant")
    page.shows("#state", "Waiting for the scanner")
    assert "takes only" in page.evaluate("link.ask({control: {action: 'unblind'}})")["error"]
    page.key("5")
    began = time.monotonic()
    scanner = start("replay", "--bold", bold, "--to", lab.source, "--set", "run.tr_s=0.25")
    page.shows("#cue", TAG)
    assert time.monotonic() - began > 1.9 and page.evaluate("document.images.length") == 0
    page.reload()
    page.waitForSelector("#disc")
    scanner.process.send_signal(signal.SIGSTOP)
    until(lambda: lab.outcomes() == [(0, "aborted")])
    page.waitForTimeout(200)
    assert page.innerText("#cue") == TAG
    scanner.process.send_signal(signal.SIGCONT)
    assert scanner.status() == 0
    page.shows("#state", "Waiting for the scanner")
    run = lab.ctl("status")["run"]
    assert run["triggers"] == 1 and run["acquisition_to_display_ms"]["median"] > 0


def test_the_participants_cues_pass_over_a_stray_key_and_a_restart(start, connect, browser, url,
                                                                   simulated, tmp_path):
    tr_s, count, onset_s = 0.5, 16, 4
    (tmp_path / "events.tsv").write_text(f"onset\tduration\ttrial_type\n{onset_s}\t4\tgo\n")
    box = write_box(tmp_path / "box.nii", simulated.bold[0], np.s_[14:20, 10:15, 9:13])
    lab = Lab(start, tmp_path, session_console=url, labels_lag_s=0, feedback_kind="region",
              feedback_regions=box, session_events=tmp_path / "events.tsv").serve()
    page = browser.open(url + "/participant")
    for run in 1, 2:
        page.shows("#state", "Waiting for the scanner")
        # The page keeps the time, so that a busy machine delays no trigger.
        page.evaluate(f"""{{
          const began = nowSeconds(), first = began + 1.25;
          const triggers = Array.from({{length: {count}}}, (_, k) => first + k * {tr_s});
          for (const at of [began, ...triggers])
            setTimeout(() => takeTrigger(at), 1000 * (at - began));
          window.cued = new Promise(resolve => setInterval(
            () => byId("cue").textContent && resolve(nowSeconds() - first), 10)); 0 }}""")
        began, scanner = time.monotonic(), connect(lab.source)
        for k, message in enumerate(volume_messages(simulated.bold[run], f"run {run}")[:count]):
            time.sleep(max(0, began + 1.25 + (k + 1) * tr_s - time.monotonic()))
            message.volume.tr_s, message.volume.expected_count = tr_s, count
            scanner.send(message.SerializeToString())
        assert onset_s <= page.evaluate("cued") < onset_s + 1
        assert lab.wait("summary", run=run)["outcome"] == "complete"
        assert f"run {run} has had 17 triggers" in lab.messages("notice")[-1]["detail"]
        lab.ctl("target")  # Its answer comes once all is on disk.
        lab.kill()
        page.shows("#state", "Please wait")
        time.sleep(1)
        lab.serve()


def test_a_fixed_target_is_never_named(study, send, browser, url):
    names = ["Face", "house", "see_faces", "cat", "car", "count"]
    lab = study(*[(10 * k + 4, 6, name) for k, name in enumerate(names)], feedback_target="face",
                screen_text={"cat": "Make it grow", "house": "Think of a face"},
                screen_pictures={"car": "red.png", "count": "red.png"}).serve()
    page = watched(browser, url)
    send(lab, range(32), tr_s=2, pause_s=0.08)
    assert [each for each in seen(page, "text", "picture", "go") if any(each)] == [
        ("", 0, True), ("", 0, True), ("", 0, True), ("Make it grow", 0, False), ("", 0, True),
        ("", 40, False)]
    lab.ctl("target")
    page.waitForTimeout(600)
    assert "face" not in page.evaluate("JSON.stringify(stage)").lower()


def test_a_class_is_known_by_its_words(start, simulated, browser, url, tmp_path):
    events = tmp_path / "events.tsv"
    events.write_text(simulated.events[0].read_text().replace("house", "old_Häuser")
                      + "1\t1\task\n")
    lab = Lab(start, tmp_path, session_console=url, session_events=events, feedback_target="cat",
              session_classes=["cat", "old_Häuser"],
              session_runs=[{"type": "training", "count": 2}, {"type": "transfer"}],
              screen_text={"ask": "Think of OLD häuser"})
    assert "could tell the target of run 3" in lab.refusal()
    lab.configure(screen_text={"ask": "Indicate that you are awake"})
    lab.serve().ctl("start", 3)
    assert "Indicate" in watched(browser, url).evaluate("JSON.stringify(stage.next)")


def test_the_next_session_hears_no_old_trigger(study, browser, url):
    lab = study((1, 100, "up"), run_tr_s=TR_S).serve()
    page = watched(browser, url)
    page.key("5")
    page.shows("#cue", "up")
    lab.stop()
    time.sleep(2)
    lab.configure(session_folder="next")
    lab.serve()
    page.shows("#state", "Waiting for the scanner")
    page.waitForTimeout(1000)
    assert page.innerText("#cue") == ""


def test_cues_nest_and_fit_the_screen(study, send, browser, url):
    long = "Think of a happy memory, and hold on to it for as long as you can. " * 5
    lab = study((1, 4, "outer"), (2, 1, "inner"), (3.5, 1, "response"),
                screen_text={"OUTER": long, "response": "", "rest": "Relax"}).serve()
    page = watched(browser, url)
    send(lab, range(11))
    assert seen(page, "text") == [("",), ("Relax",), (long,), ("inner",), (long,), ("Relax",)]
    page.evaluate("place = () => ({view: stage.next, seconds: 1}); 0")
    page.shows("#cue", "happy memory")
    assert flaws_at(page, 1024, 640) == flaws_at(page, 800, 600) == []


def test_a_reload_keeps_the_disc_its_score_and_the_button(study, send, browser, url):
    lab = study((2, 2, "up"), (20, 2, "up"), screen_gauge="disc", feedback_timing="intermittent",
                feedback_range=[-9, 9]).serve()
    page = watched(browser, url)
    send(lab, range(9))
    score, = until(lambda: [each for each in lab.messages("prediction") if "feedback" in each])
    page.waitForSelector("#disc")
    page.reload()
    page.evaluate(WATCH)
    page.waitForSelector("#disc")
    assert page.isVisible("#full") and seen(page, "value")[-1] == (score["feedback"],)
    page.waitForSelector("#disc", {"state": "hidden"})


def test_a_stalls_backlog_is_not_shown(study, send, browser, url):
    lab = study((2, 20, "up"), feedback_range=[-9, 9], artifact_displacement_mm=0).serve()
    page = watched(browser, url)
    send(lab, range(6))
    time.sleep(10 * TR_S - 0.5)
    send(lab, range(6, 16), pause_s=0.05)
    send(lab, range(16, 18))
    values = {each.get("feedback"): each["volume"] for each in until(
        lambda: lab.messages("prediction", volume=17) and lab.messages("prediction"))}
    page.waitForTimeout(100)
    shown = {values[value] for value, in seen(page, "value") if value is not None}
    assert set(range(6, 12)) <= set(values.values())
    assert {5, 16, 17} <= shown and not shown & set(range(6, 12))
    lab.kill()
    until(lambda: not page.evaluate("link.isUp"))
    assert "daemon" not in page.innerText("body")


def test_a_run_of_markers_is_named_before_the_scan(start, browser, url, tmp_path):
    lab = Lab(start, tmp_path)
    start("serve", "--config", ROOT / "configs" / "decoded-neurofeedback.toml", "--session",
          lab.folder, "--source", lab.source, "--sink", lab.sink, "--control", lab.control,
          "--console", url).wait_for("ready")
    browser.open(url + "/participant").shows("#hint", "stimulus program's markers")
    console = browser.open(url)
    console.shows("#headline", "No markers to come")
    lab.sync()
    console.shows("#headline", "Ready to scan")


@pytest.mark.parametrize("keys, words", [
    ({"screen_text": {"upp": "Go"}}, 'a cue for "upp"'),
    ({"screen_text": "Go"}, "[screen.text]"),
    ({"screen_pictures": {"up": "events.tsv"}}, "events.tsv: is no PNG"),
    ({"screen_pictures": {"up": "cut.png"}}, "cut.png: is cut short"),
    ({"screen_pictures": {"up": "gone.png"}}, "gone.png"),
    ({"screen_trigger_keys": "5,t"}, "single characters")])
def test_a_bad_screen_is_refused(study, keys, words):
    assert words in study((2, 2, "up"), **keys).refusal()
