"""The operator's and the participant's pages in Chromium, and what the console refuses."""
import http.client
import json
import re
import signal
import socket
import time

import nibabel as nib
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from browser import MODULES, Browser, stalled_page
from harness import Session, boldloop, refusal, save_like
from peers import free_url, volume_messages
from sessions import Lab, planned, until, write_box

TAG = "<img src=x onerror=alert(1)>"
VOLUMES = "run.predictions.map(each => each.volume)"


@pytest.fixture
def browser():
    if not MODULES.exists():
        pytest.skip("playwright-core is not installed; run tools/run browser")
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def url():
    return free_url().replace("zmq", "http")


@pytest.fixture
def lab(start, simulated, model, url, tmp_path):
    return Lab(start, tmp_path, session_console=url, session_model=model,
               session_events=simulated.events[4])


def get(url, path="/metrics", method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(url.split("//")[1], timeout=10)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def metrics(url):
    return {(sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(get(url)[1]) for sample in family.samples}


def scan(lab, bold, speed):
    return lab.start("replay", "--bold", bold, "--to", lab.source, "--speed", speed)


def confirm(page, button, answer="#confirm"):
    page.click(button)
    page.click(answer)


def test_a_whole_session_is_followed_and_controlled(start, simulated, browser, url, tmp_path):
    runs = planned(simulated, "tttf")
    for k, run in enumerate(runs):
        events = tmp_path / f"events-{k}.tsv"
        events.write_text(run["events"].read_text().replace("cat", TAG))
        run["events"] = events
    lab = Lab(start, tmp_path, session_console=url, session_runs=runs).serve()
    page = browser.open(url)
    page.shows("#advice", "Next is planned run 1 of 4: training")

    scanner = scan(lab, simulated.bold[0], 10)
    page.shows("#checks", "Recording")
    confirm(page, "#stop", "dialog button[value=no]")
    assert lab.outcomes() == [(1, "running")]
    confirm(page, "#redo")
    page.shows("#runs", "excluded")
    scanner.process.kill()
    for k in range(3):
        lab.play(simulated.bold[k])
    page.shows("#facts", "cross-validated accuracy")
    page.selectOption("#run", "2")
    page.click("#exclude")
    page.click("#include")
    page.shows("#answer", "Run 2 is included")
    page.selectOption("#class", TAG)
    page.press("#target button", "Enter")
    page.shows("#answer", f"The target is {TAG}.")
    until(lambda: lab.ctl("status")["state"] == "waiting")

    scanner = scan(lab, simulated.bold[3], 25)
    until(lambda: len(lab.messages("prediction", run=5)) > 25)
    late = browser.open(url)
    assert scanner.status() == 0
    summary = lab.wait("summary", run=5)
    for each in page, late:
        each.shows("#decoding-figures", f"accuracy {summary['accuracy']:.2f} in 48 labelled")
        each.shows("#place", "78 of 78")
        assert each.evaluate(VOLUMES) == list(range(78))
    predictions = lab.messages("prediction", run=5)
    assert {each["target"] for each in predictions} == {TAG}
    classes = sorted(predictions[-1]["probabilities"])
    cells = page.evaluate("[...document.querySelectorAll('.matrix td')].map(td => +td.textContent)")
    assert cells == [sum((each["label"], each["predicted"]) == (label, predicted)
                         for each in predictions) for label in classes for predicted in classes]
    assert TAG in page.textContent("#confusion") and page.evaluate("document.images.length") == 0
    page.shows("#latency-figures", f"median {summary['latency_ms']['median']:.1f}")
    for overlay, words in [("activation", "Task against rest"), ("weights 0", f"counts for {TAG}"),
                           ("regions", "no such overlay"), ("mask", "the decoder's voxels")]:
        page.selectOption("#overlay", overlay)
        page.shows("#legend", words)
    page.shows("#headline", "The plan is finished")

    page.click("summary")
    page.fill("#volume", "30")
    page.press("#volume", "Enter")
    page.shows("#answer", f"volume 30: {predictions[30]['status']}, {predictions[30]['predicted']}")
    page.fill("#path", "nowhere")
    confirm(page, "#load button")
    page.shows("#answer", "Not done: nowhere")
    count = len(lab.messages("model"))
    confirm(page, "#retrain")
    until(lambda: len(lab.messages("model")) > count)
    page.selectOption("#planned", "2")
    page.click("#start button")
    page.shows("#advice", "Next is planned run 2")
    assert page.evaluate("document.documentElement.scrollHeight") == 768


def test_the_headline_says_what_is_wrong(lab, simulated, browser, url, tmp_path):
    lab.configure(session_sinks=[zmq_sink := free_url()])
    lab.daemon = lab.start("serve", "--config", lab.config)
    lab.daemon.wait_for("ready")
    page = browser.open(url)
    page.shows("#headline", "No listener")
    listener = lab.start("listen", "--from", zmq_sink)
    page.shows("#headline", "Ready to scan")

    def spoil(voxels):
        voxels[..., 12:] = np.roll(voxels[..., 12:], 1, axis=0)
        voxels[..., 30:] = 0
        return voxels
    scanner = scan(lab, save_like(simulated.bold[4], tmp_path / "bad.nii", spoil), 10)
    for words in "Head moved", "All is well", "Not decoding":
        page.shows("#headline", words)
    scanner.process.kill()
    page.shows("#headline", "Scanner stalled")
    count = page.evaluate(VOLUMES)

    lab.daemon.process.send_signal(signal.SIGSTOP)
    page.shows("#headline", "The daemon is gone")
    lab.kill()
    listener.process.kill()
    lab.start("serve", "--config", lab.config)
    page.shows("#checks", "No listener")
    page.shows("#headline", "Scanner stalled")
    page.shows("#legend", f"Volume {count[-1]}")
    assert page.evaluate(VOLUMES) == count


def test_the_images_are_the_runs(lab, simulated, browser, url, tmp_path):
    lab.configure(artifact_displacement_mm=0, artifact_dvars_ratio=0)
    # Stored from right to left, and with the slices first.
    image = nib.load(simulated.bold[4]).as_reoriented([[1, -1], [2, 1], [0, 1]])
    nib.save(image, tmp_path / "turned.nii")
    lab.serve().play(tmp_path / "turned.nii")
    page = browser.open(url)
    page.shows("#legend", "Volume 77")
    view = page.evaluate("link.ask({brain: {overlay: 'activation'}}).then(view => [view.size, ..."
                         "[view.image, view.overlay].map(bytes => [...atob(bytes)].map("
                         "byte => byte.charCodeAt(0)))])")
    shown, overlay = (np.array(each, np.uint8).reshape(view[0], order="F") for each in view[1:])
    boldloop("preprocess", "--bold", simulated.bold[4], "--set", "preprocess.fwhm_mm=0", "-o",
             tmp_path / "aligned.nii")
    aligned = nib.load(tmp_path / "aligned.nii").get_fdata()
    assert np.corrcoef(shown.ravel(), aligned[..., -1].ravel())[0, 1] > 0.97
    # The simulated response is ventral and at the back.
    centre = np.argwhere(overlay.view(np.int8) > 100).mean(0) / view[0]
    assert 0.4 < centre[0] < 0.6 and centre[1] < 0.35 and centre[2] < 0.45
    brain = aligned[aligned[..., 0] > 650]
    steps = np.arange(78)
    noise = brain - np.polynomial.polynomial.polyval(
        steps, np.polynomial.polynomial.polyfit(steps, brain.T, 1))
    page.shows("#quality-figures", "temporal SNR")
    assert int(re.search(r"\d+", page.innerText("#quality-figures"))[0]) == pytest.approx(
        np.median(brain.mean(1) / noise.std(1)), rel=0.1)


def test_a_blinded_session_stays_blind(lab, simulated, browser, url, tmp_path):
    boldloop("allocate", "--participants", "a,b", "--arms", "real,control", "-o", tmp_path / "seal")
    lab.configure(session_participant="a", trial_allocation=tmp_path / "seal",
                  feedback_target="face", trial_control_target="car")
    lab.serve()
    early = browser.open(url)
    early.shows("#facts", "Arm: blinded")
    assert not early.isVisible("#participant")
    lab.play(simulated.bold[4])
    for page in early, browser.open(url):
        page.shows("#place", "78 of 78")
        page.selectOption("#overlay", "activation")
        page.shows("#legend", "withheld while blinded")
        known = json.dumps(page.evaluate("[run, overview.status.runs]"))
        assert not re.search(r'"(feedback|signal|accuracy|mean_feedback|car)":|"predicted": "\w',
                             known)
    page.click("summary")
    confirm(page, "#unblind")
    early.shows("#confusion", "face")
    assert "blinded" not in early.innerText("#facts")


def test_the_participants_page_runs_a_study_alone(start, browser, url, tmp_path):
    boldloop("simulate", "-o", tmp_path, "--runs", 1, "--size", "32x32x20")
    bold = save_like(tmp_path / "run-1_bold.nii.gz", tmp_path / "short.nii", lambda v: v[..., :36])
    (tmp_path / "events.tsv").write_text(f"onset\tduration\ttrial_type\n2\t6.5\t{TAG}\n")
    save_like(bold, tmp_path / "region.nii", lambda voxels: (voxels[..., 0] > 900).astype(np.uint8))
    lab = Lab(start, tmp_path, session_console=url, session_sinks=[], run_tr_s=0.25, labels_lag_s=0,
              session_events=tmp_path / "events.tsv", feedback_kind="region",
              feedback_regions=[tmp_path / "region.nii"], artifact_displacement_mm=0)
    start("serve", "--config", lab.config).wait_for("ready")
    page = browser.open(url + "/participant?display=disc")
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
        page.shows("#state", "The daemon is gone")
        time.sleep(1)
        lab.serve()


def test_an_unfit_model_is_an_alarm_until_it_is_accepted(start, browser, url, tmp_path):
    boldloop("simulate", "-o", tmp_path, "--runs", 3, "--size", "32x32x20", "--signal", 0)
    noise = Session(tmp_path)
    lab = Lab(start, tmp_path, session_console=url, session_runs=planned(noise, "ttf")).serve()
    page = browser.open(url)
    for bold in noise.bold[:2]:
        lab.play(bold)
    assert lab.wait("model")["is_unfit"]
    page.shows("#headline", "No feedback to come")
    scan(lab, noise.bold[2], 10)
    assert "feedback" not in lab.wait("prediction", run=3, volume=12, status="unfit")
    page.shows("#advice", "Run 3 gives no feedback")
    page.click("summary")
    confirm(page, "#accept")
    page.shows("#headline", "Doubtful model")
    assert lab.wait("summary", run=3)["outcome"] == "complete"


def test_metrics_are_prometheuss_and_no_page_holds_up_a_volume(lab, simulated, url):
    lab.serve()
    with stalled_page(url):
        predictions = lab.play(simulated.bold[4])
        until(lambda: sum(value for key, value in metrics(url).items()
                          if key[0] == "boldloop_volumes_total") == len(predictions) == 78)
        found = metrics(url)
    assert found["boldloop_latency_seconds", "total", "0.99"] == pytest.approx(
        lab.wait("summary")["latency_ms"]["p99"] / 1000)
    assert found["boldloop_clients", "operator"] == found["boldloop_clients", "stimulus"] == 1


def test_foreign_and_oversized_requests_are_refused(lab, url):
    lab.serve()
    port = url.split(":")[-1]
    assert get(url, "/", Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200
    assert get(url, Host=f"example.org:{port}")[0] == 403
    for origin in "http://example.org", "null", "http://127.0.0.1:1":
        assert get(url, "/", Origin=origin, Upgrade="websocket", Connection="Upgrade")[0] == 403
    assert get(url, "/../etc/passwd")[0] == 404
    assert get(url, "/", "POST")[0] == 405
    assert get(url, Cookie="x" * 9000)[0] == 413

    idle = [socket.create_connection(("127.0.0.1", int(port))) for _ in range(100)]
    assert get(url)[0] == 200
    pages = []
    for _ in range(64):
        pages.append(stalled_page(url))
        assert pages[-1].recv(12) == b"HTTP/1.1 101"
    with pytest.raises(ConnectionError):
        get(url)
    # A frame that claims a megabyte ends its connection, which makes room.
    pages[0].sendall(b"\x81\xff" + (1 << 20).to_bytes(8, "big") + bytes(4))
    pages[0].shutdown(socket.SHUT_WR)
    pages[0].settimeout(10)
    while pages[0].recv(1 << 16):
        pass
    for each in idle + pages:
        each.close()
    assert lab.ctl("status")["state"] == "waiting"


def test_beyond_loopback_it_needs_a_token(lab, url, tmp_path):
    lab.configure(session_console=url.replace("127.0.0.1", "*"))
    assert "needs a token" in lab.refusal()
    (tmp_path / "token").write_text("short")
    lab.configure(session_console=url, session_console_token=tmp_path / "token")
    assert "is no token" in lab.refusal()
    (tmp_path / "token").write_text("0123456789abcdef\r\n")
    lab.serve()
    assert [get(url, f"/{query}")[0] for query in
            ("", "?token=", "?token=0123456789abcde", "?a=b&token=0123456789abcdef")] == [
                403, 403, 403, 200]
    assert get(url, Authorization="Bearer 0123456789abcdef")[0] == 200
    assert "need its token" in refusal("ctl", "--control", lab.control, "unblind")
    assert b"unblind" not in (lab.folder / "journal").read_bytes()
    assert lab.ctl("unblind")["arm"] == "real"
    assert b"0123456789abcdef" not in (lab.folder / "journal").read_bytes()
