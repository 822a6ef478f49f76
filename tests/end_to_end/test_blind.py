"""For the same scans, nothing that an operator can get differs between the arms."""
import hashlib
import json
import re
import shutil
import urllib.request

import numpy as np

from harness import boldloop, read_tsv
from sessions import Lab, column, write_box

# A day for each, so that every day takes over a threshold that its arm has shaped.
KINDS = [{"feedback_kind": "probability"},
         {"feedback_kind": "evidence", "feedback_timing": "intermittent"},
         {"feedback_kind": "distance"}, {"feedback_kind": "region"},
         {"feedback_kind": "difference", "feedback_timing": "intermittent"},
         {"feedback_kind": "correlation"}]
TIMED = re.compile(r"_ms$|latenc|unix_time|session_id|run_id|free_disk")


def untimed(value):
    if isinstance(value, dict):
        return {key: untimed(each) for key, each in value.items() if not TIMED.search(key)}
    if isinstance(value, list):
        return [untimed(each) for each in value]
    if isinstance(value, str):
        return re.sub(r"\d\d:\d\d:[\d.]+|replay-\w+|median [\d.]+|p99 [\d.]+|worst [\d.]+"
                      r"|[\d.]+ GB", "", value)
    return value


def files_in(folder):
    return {str(path.relative_to(folder)): read_tsv(path.read_text()) if path.suffix == ".tsv"
            else hashlib.sha1(path.read_bytes()).hexdigest()
            for path in folder.rglob("*") if path.is_file()}


def seen_live(lab, page, url):
    page.shows("#runs", "complete")
    metrics = urllib.request.urlopen(url + "/metrics").read().decode().splitlines()
    return {"status": lab.ctl("status"),
            "text": boldloop("ctl", "--config", lab.config, "status").stdout,
            "results": [lab.ctl("result", volume) for volume in (19, 38, 55)],
            "console": page.evaluate("[run, {...overview, temporal_snr: 0, status: 0}]"),
            "brain": page.evaluate("link.ask({brain: {overlay: 'activation'}})"
                                   ".then(view => view.overlay)"),
            "metrics": [line for line in metrics if "latency" not in line]}


def seen_afterwards(days, folder, browser):
    report = boldloop("report", *days, "-o", folder / "report.html", "--json").stdout
    boldloop("export", *days, "-o", folder / "bids")
    figures = browser.open((folder / "report.html").as_uri()).evaluate("page.figures")
    return {"report": json.loads(report),
            "last day": json.loads(boldloop("report", days[-1], "--json").stdout),
            "page": [[each["title"], each["note"], each["prose"]] for each in figures],
            "tables": files_in(folder / "report_tables"), "export": files_in(folder / "bids"),
            "verify": boldloop("verify", days[-1]).stdout}


def test_no_output_tells_the_arm(start, simulated, model, browser, url, tmp_path):
    boxes = [write_box(tmp_path / f"box-{k}.nii", simulated.bold[4], np.s_[x:x + 5, 10:15, 9:13])
             for k, x in enumerate((14, 29, 19, 24))]
    names, sealed, folder = [f"who{k}" for k in range(6)], tmp_path / "seal", tmp_path / "lab"
    boldloop("allocate", "--participants", ",".join(names), "--arms", "real,yoked,control", "-o",
             sealed)
    lab = Lab(start, folder, session_console=url, session_model=model, feedback_target="face",
              feedback_reward_share=0.6)
    common = dict(lab.keys)

    def scan_days(run, **keys):
        for day, kind in enumerate(KINDS, 1):
            count = {"region": 1}.get(kind["feedback_kind"], 2)
            lab.keys, lab.heard = {}, []
            lab.configure(**{**common, **kind, **keys, "session_folder": f"day{day}"},
                          session_events=simulated.events[run], feedback_regions=boxes[:count],
                          trial_control_regions=boxes[2:2 + count], trial_control_target="house",
                          session_previous=f"day{day - 1}" if day > 1 else "")
            yield lab.serve().play(simulated.bold[run])
            lab.stop()

    days = [folder / f"day{day + 1}" for day in range(len(KINDS))]
    list(scan_days(3))
    donor = [shutil.move(day, tmp_path / day.name) for day in days]
    by_arm = {}
    for name in names:
        lab.configure(session_folder=name, session_previous="", session_participant=name,
                      trial_allocation=sealed, trial_donor=donor[-1])
        by_arm[lab.serve().ctl("unblind")["arm"]] = name
        lab.stop()

    seen, shown = [], set()
    for name in by_arm.values():
        outputs, daemons = [], []
        for predictions in scan_days(4, session_participant=name, trial_allocation=sealed,
                                     trial_donor=donor):
            page = browser.open(url)
            outputs.append(seen_live(lab, page, url))
            page.close()
            daemons.append(lab.daemon)
            shown.add(str(column(predictions, "feedback")) + str(column(predictions, "threshold")))
        outputs += [["".join(iter(each.line, "")) for each in daemons],
                    seen_afterwards(days, folder, browser)]
        seen.append(json.loads(json.dumps(untimed(outputs)).replace(name, "who")))
        for each in [*days, folder / "bids"]:
            shutil.rmtree(each)
    assert len(shown) == 3 * len(KINDS)
    assert seen[0] == seen[1] == seen[2]
