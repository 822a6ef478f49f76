"""Many runs through one daemon: 6,000 volumes, or 100,000 with --long."""
import os

import numpy as np

from endurance import memory_mb
from harness import Session, boldloop
from peers import SANITIZER, schema, volume_messages
from sessions import Lab, essence, until

RUN_VOLUMES, WINDOW = 250, 10


def test_nothing_is_lost_and_nothing_grows(start, connect, tmp_path, pytestconfig):
    is_long = pytestconfig.getoption("long")
    run_count = 400 if is_long else 24
    boldloop("simulate", "-o", tmp_path / "data", "--runs", 3, "--size", "32x32x20")
    data = Session(tmp_path / "data")
    data.train(tmp_path / "model")
    # At this pace the console's images queue up by turns, which only a long soak averages out.
    lab = Lab(start, tmp_path, session_model="model", feedback_target="face",
              session_console="" if is_long else "off").serve()
    daemon, scanner = lab.daemon.process.pid, connect(lab.source)
    messages, first, samples = volume_messages(data.bold[2], ""), None, []
    for run in range(1, run_count + 1):
        lab.heard.clear()
        for index in range(RUN_VOLUMES):
            message = messages[min(index % 154, -index % 154)]  # There and back, with no jump.
            message.run_id, message.volume.index = str(run), index
            scanner.send(message.SerializeToString())
            for _ in range(WINDOW * (index % WINDOW == WINDOW - 1)):
                assert schema("volume").Acknowledgement.FromString(scanner.recv()).status == "ok"
        lab.wait("prediction", run=run, volume=RUN_VOLUMES - 1)
        predictions = lab.messages("prediction", run=run)
        results = [{**essence(p), "run": 0} for p in predictions]
        assert len(results) == RUN_VOLUMES and results == (first := first or results)
        work_ms = [p["latency_ms"]["total"] - p["latency_ms"]["receive"] for p in predictions]
        samples.append((memory_mb(daemon), len(os.listdir(f"/proc/{daemon}/fd")),
                        np.median(work_ms)))

    sixth = run_count // 6
    early, late = (np.median(part, 0) for part in (samples[sixth:2 * sixth], samples[-sixth:]))
    print(f"MB, open files and ms for a volume: {early.round(3)}, and later {late.round(3)}")
    assert late[1] == early[1]
    assert late[0] < early[0] + 3 + 0.02 * run_count or SANITIZER
    if is_long:
        assert late[2] < 1.5 * early[2]
    assert {**essence(lab.ctl("result", 99, "--run", 2)), "run": 0} == first[99]
    assert until(lambda: [run["volumes"] for run in lab.ctl("status")["runs"]]
                 == [RUN_VOLUMES] * run_count)
    lab.stop()
    assert f"All {run_count * RUN_VOLUMES} volumes" in boldloop("verify", lab.folder).stdout
    (lab.folder / "journal").unlink()
