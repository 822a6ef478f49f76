"""The operator's page in Chromium, and what the console refuses."""
import http.client
import json
import re
import signal
import socket

import nibabel as nib
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from browser import stalled_page
from harness import Session, boldloop, refusal, save_like
from pages import CHARTS, flaws_at
from peers import free_url
from sessions import Lab, column, planned, until, write_box

TAG = "<img src=x onerror=alert(1)>"
VOLUMES = "run.predictions.map(each => each.volume)"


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
        each.shows("#place", "78 of 78 volumes")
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
    assert "trained on runs 2, 3, 4" in page.innerText("#facts")
    assert "planned run 4 of 4" in page.innerText("#place")
    until(lambda: page.innerText("#answer") == "")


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
        page.shows("#place", "78 of 78 volumes")
        page.selectOption("#overlay", "activation")
        page.shows("#legend", "withheld while blinded")
        known = json.dumps(page.evaluate("[run, overview.status.runs]"))
        assert not re.search(r'"(feedback|signal|accuracy|mean_feedback|car)":|"predicted": "\w',
                             known)
    page.click("summary")
    confirm(page, "#unblind")
    early.shows("#confusion", "face")
    assert "blinded" not in early.innerText("#facts")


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
    assert "Accept model button" in page.innerText("#advice")
    assert "ctl" not in page.innerText("body")
    assert flaws_at(page, 1280, 800) == flaws_at(page, 1024, 640) == []
    confirm(page, "#accept")
    page.shows("#headline", "Doubtful model")
    assert lab.wait("summary", run=3)["outcome"] == "complete"


def test_an_event_may_have_the_name_of_a_line(start, simulated, browser, url, tmp_path):
    (tmp_path / "events.tsv").write_text("onset\tduration\ttrial_type\n20\t130\tfeedback\n")
    box = write_box(tmp_path / "box.nii", simulated.bold[0], np.s_[28:34, 8:13, 7:11])
    lab = Lab(start, tmp_path, session_console=url, session_events="events.tsv",
              feedback_kind="region", feedback_regions=box).serve()
    page = browser.open(url)
    lab.play(simulated.bold[0], speed=100)
    until(lambda: {len(series["values"]) for chart in page.evaluate(CHARTS)
                   for series in chart["series"]} == {78})


def test_regions_are_plotted_in_every_kind_of_run(start, simulated, browser, url, tmp_path):
    box = np.s_[28:34, 8:13, 7:11]
    lab = Lab(start, tmp_path, session_console=url, session_runs=planned(simulated, "fxt"),
              feedback_kind="region", feedback_range=[0, 0.1],
              feedback_regions=write_box(tmp_path / "box.nii", simulated.bold[0], box)).serve()
    page = browser.open(url)
    for run in range(3):
        signal = column(predictions := lab.play(simulated.bold[run]), "signal")
        page.shows("#place", f"planned run {run + 1} of 3 · 78 of 78")
        page.shows("#legend", f"Volume 77 of run {run + 1}. Orange: the region")
        until(lambda: len(page.evaluate(CHARTS)[0]["series"][0]["values"]) == 78)
        chart = page.evaluate(CHARTS)[0]
        assert (chart["y"], chart["series"][0]["label"]) == ("Change, %", "1: box.nii")
        drawn, known = np.array(chart["series"][0]["values"], float), ~np.isnan(signal)
        assert known.sum() > 60 and np.allclose(drawn[known], signal[known])
        assert np.isnan(drawn[[each["status"] == "warmup" for each in predictions]]).all()
    focus = page.evaluate("link.ask({brain: {overlay: 'regions'}})")["focus"]
    assert all(side.start < share * size < side.stop
               for side, share, size in zip(box, focus, (48, 48, 28)))
    assert not page.isVisible("#target")


def test_a_region_study_needs_no_second_class(start, simulated, browser, url, tmp_path):
    (tmp_path / "events.tsv").write_text("onset\tduration\ttrial_type\n12\t24\tup\n")
    box = write_box(tmp_path / "box.nii", simulated.bold[0], np.s_[28:34, 8:13, 7:11])
    lab = Lab(start, tmp_path, session_console=url, session_events="events.tsv",
              session_runs=[{"type": "training"}, {"type": "feedback"}], feedback_kind="region",
              feedback_regions=box).serve()
    lab.play(simulated.bold[0])
    browser.open(url).shows("#advice", "Next is planned run 2")
    assert not lab.messages("notice")


def test_the_target_menu_tells_the_truth_and_can_go_back(start, simulated, browser, url, tmp_path):
    runs = planned(simulated, "ttff")
    runs[3]["target"] = "house"
    lab = Lab(start, tmp_path, session_console=url, session_runs=runs, feedback_target="face")
    page = browser.open(lab.serve().keys["session_console"])
    page.shows("#class", "face")
    assert page.inputValue("#class") == "face" and page.isDisabled("#target button")
    page.selectOption("#class", "")
    confirm(page, "#target button")
    page.selectOption("#class", {"label": "As in the config"})
    assert lab.ctl("status")["next_target"] == ""
    page.click("#target button")
    page.shows("#answer", "the config's again")
    for bold in simulated.bold[:2]:
        lab.play(bold)
    lab.wait("model")
    lab.ctl("target", "car")
    scanner = scan(lab, simulated.bold[2], 30)
    lab.wait("prediction", run=3, target="car")
    assert lab.ctl("target", "--planned")["next_target"] == "house"
    until(lambda: page.evaluate("[overview.status.state, byId('class').value]") == [
        "running", "face"])
    assert scanner.status() == 0 and lab.wait("prediction", run=3, volume=77)["target"] == "face"
    until(lambda: page.inputValue("#class") == "house")
    lab.stop()
    boldloop("verify", lab.folder)


def headlines(page):
    page.evaluate("""window.headlines = new Set(); new MutationObserver(() => headlines.add(
      byId("headline").textContent)).observe(byId("headline"), {childList: true})""")
    return lambda: set(page.evaluate("[...headlines]"))


def test_all_is_not_well_without_feedback_nor_ready_while_scanning(lab, simulated, browser, url):
    lab.configure(session_events=[])
    page = browser.open(lab.serve().keys["session_console"])
    seen = headlines(page)
    scan(lab, simulated.bold[4], 5)
    page.shows("#advice", "give it one with the Target menu")
    assert "All is well" not in seen()
    lab.ctl("target", "face")
    page.shows("#headline", "All is well")
    lab.ctl("stop")
    page.shows("#headline", "Still scanning")


@pytest.mark.parametrize("count", [23, 24, 28])
def test_a_folders_run_ends_without_an_alarm(start, simulated, browser, url, tmp_path, count):
    """Nothing but its events tells its length, and they end within volume 23."""
    (tmp_path / "export").mkdir()
    (tmp_path / "events.tsv").write_text("onset\tduration\ttrial_type\n2\t3.8\tup\n")
    box = write_box(tmp_path / "box.nii", simulated.bold[0], np.s_[14:20, 10:15, 9:13])
    lab = Lab(start, tmp_path, session_console=url, session_source="folder:export", labels_lag_s=0,
              session_runs=[{"type": "feedback", "events": "events.tsv"}], feedback_kind="region",
              feedback_regions=box, run_tr_s=0.25).serve()
    page = browser.open(url)
    seen = headlines(page)
    bold = save_like(simulated.bold[0], tmp_path / "short.nii", lambda voxels: voxels[..., :count])
    start("replay", "--bold", bold, "--to", f"folder:{tmp_path}/export", "--set", "run.tr_s=0.25")
    assert lab.wait("summary")["outcome"] == "complete"
    page.shows("#headline", "The plan is finished")
    page.shows("#place", f"· {count} volumes")
    assert not seen() & {"Volume overdue", "Scanner stalled"} and not lab.messages("notice")


def test_a_double_click_counts_once_and_another_session_is_named(lab, simulated, browser, url):
    lab.configure(session_participant="p01")
    lab.serve().play(simulated.bold[4])
    page = browser.open(url)
    page.shows("#who", "Participant p01, day 1")
    page.dblclick("#exclude", {"delay": 150})
    page.shows("#runs", "excluded")
    assert lab.outcomes() == [(0, "excluded")]
    for keys in {}, {"session_participant": "p02", "session_folder": "p02"}:
        assert not page.isVisible("#joined")
        lab.stop()
        page.shows("#headline", "The daemon is gone")
        lab.configure(**keys)
        lab.serve()
        page.shows("#headline", "Ready to scan")
    page.shows("#joined", "It showed: Participant p01, day 1. It now shows: Participant p02, day 1")
    assert page.isDisabled("#class") and page.innerText("#answer") == ""
    page.click("#joined-seen")
    page.selectOption("#class", "face")


def test_nothing_is_cut_off_on_a_laptop(start, data, browser, url, tmp_path):
    haxby = Session(data / "haxby2001")
    runs = planned(haxby, "ttff")
    for k, run in enumerate(runs):
        events = tmp_path / f"events-{k}.tsv"
        events.write_text(re.sub(r"(?m)(\d\t[a-z]+)$", r"\1_photographs",
                                 run["events"].read_text()))
        run["events"] = events
    lab = Lab(start, tmp_path, session_console=url, session_runs=runs, labels_lag_s=0,
              session_participant="a-participant-with-a-long-code-01", preprocess_motion=False,
              session_mask=data / "haxby2001" / "mask.nii.gz", feedback_accept_unfit=True).serve()
    for bold in haxby.bold[:3]:
        lab.play(bold)
    for _ in range(6):
        lab.play(save_like(haxby.bold[3], tmp_path / "short.nii", lambda voxels: voxels[..., :60]))
    page = browser.open(url)
    page.shows("#confusion", "scissors_photographs")
    page.click("summary")
    assert flaws_at(page, 1280, 800) == flaws_at(page, 1024, 640) == []
    assert len({each["colour"] for each in page.evaluate(CHARTS)[0]["series"]}) == 8 + 1
    assert "motion is not measured" in page.innerText("#quality-figures")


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
