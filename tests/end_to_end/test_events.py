import csv
import json

import pytest

from harness import Session, boldloop, decode, read_tsv, refusal, settings, train


@pytest.fixture
def blocks(simulated):
    return [(int(row["onset"]), int(row["duration"]), row["trial_type"])
            for row in read_tsv(simulated.events[-1].read_text())]


def brainvoyager(blocks, unit, span):
    conditions = "".join(f"\r\n{name.title()}\r\n1\r\n {span(onset, duration)}\r\nColor: 9 9 9\r\n"
                         for onset, duration, name in blocks)
    return (f"\r\nFileVersion: 2\r\nResolutionOfTime:   {unit}\r\nExperiment: onset test\r\n"
            f"BackgroundColor: 0 0 0\r\nNrOfConditions: {len(blocks)}\r\n{conditions}")


WRITERS = {
    "volumes.prt": (
        lambda b: brainvoyager(b, "Volumes", lambda o, d: f"{o // 2 + 1} {(o + d) // 2}"), []),
    "msec.prt": (lambda b: brainvoyager(b, "msec", lambda o, d: f"{o}000\t{o + d}000"), []),
    "opennft.json": (lambda b: json.dumps({"ConditionIndex": [
        {"ConditionName": "BAS", "OnOffsets": [1, 3]},
        *({"ConditionName": name, "OnOffsets": [[onset // 2 + 1 - 3, (onset + duration) // 2 - 3]]}
          for onset, duration, name in b)]}), []),
    "excel.csv": (lambda b: "My study;;\r\n;;\r\nOnset;DURATION;Trial Type\r\n" + "".join(
        f"{onset},0;{duration},00; {name.upper()} \r\n" for onset, duration, name in b), []),
    "log.csv": (lambda b: "stim.started,key,image\n,space,\n" + "".join(
        f"{1000 * onset + 7500},,{name}\n{1000 * (onset + 24) + 7500},,Cross\n"
        for onset, _, name in b),
        ["events.onset_column=stim.started", "events.name_column=image", "events.time_unit=ms",
         "events.duration_s=24", "events.start_s=7.5", "labels.rest=cross"]),
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_clean_files_result(simulated, model, blocks, tmp_path, name,
                                                  encoding):
    write, keys = WRITERS[name]
    (tmp_path / name).write_bytes(write(blocks).encode(encoding))
    bold, discard = simulated.bold[-1], "run.discard_volumes=3"
    assert (decode(model, bold, tmp_path / name, *settings(discard, *keys))
            == decode(model, bold, simulated.events[-1], *settings(discard)))


def test_fsl_files_as_a_folder_a_list_or_joined(data):
    folder = data / "haxby2001" / "run-01_fsl"
    expected = boldloop("inspect", "--events", Session(data / "haxby2001").events[0]).stdout
    files = sorted(folder.iterdir())
    for given in ([folder], files, [",".join(map(str, files))]):
        assert boldloop("inspect", "--events", *given).stdout == expected


def test_published_events_files_read_as_in_pythons_csv(data):
    files = sorted((data / "events").iterdir())
    assert len(files) == 11
    for path in files:
        def events(rows):
            return sorted((float(row["onset"]), float(row["duration"]),
                           row["trial_type"].strip().replace("n/a", "")) for row in rows
                          if "n/a" not in (row["onset"], row["duration"]))

        assert (events(read_tsv(boldloop("inspect", "--events", path).stdout))
                == events(csv.DictReader(path.open(), delimiter="\t")))


@pytest.mark.parametrize("content, words", [
    ("12000 24000 1\n48000 24000 1\n", "milliseconds"),
    ("l2 24 1\n48 24 1\n", "line 1: is not three numbers"),
    ("onset,duration,trial_type\n12,0,face\n48,0,cat\n", "no event covers a volume"),
    ("ResolutionOfTime: Volumes\nNrOfConditions: 2\nface\n2\n1 5\n", "ends before"),
    ("NrOfConditions: 1\nface\n1\n1 5\n9 12\nColor: 1 1 1\n", "line 5 comes after"),
    ('{"RepetitionTime": 2}', "not an OpenNFT protocol"),
    ("time,kind\n1,face\n", "events.onset_column")])
def test_what_cannot_be_events_is_refused(simulated, model, tmp_path, content, words):
    (tmp_path / "events").write_text(content)
    assert words in refusal("decode", "--model", model, "--bold", simulated.bold[-1],
                            "--events", tmp_path / "events")


def test_a_row_for_each_picture_trains_as_a_row_for_each_block(cases, data, tmp_path):
    case = Session(cases / "row-per-picture")
    options = ["--mask", cases / "row-per-picture" / "mask.nii.gz", *settings("labels.lag_s=0")]
    pictures = case.train(tmp_path / "pictures", *options, runs=slice(6))
    Session(data / "haxby2001").train(tmp_path / "blocks", *options, runs=slice(6))
    assert pictures["accuracy"] == pytest.approx(0.69, abs=0.02)
    assert (tmp_path / "pictures").read_bytes() == (tmp_path / "blocks").read_bytes()


def test_forrest_trains_from_its_published_events(data, tmp_path):
    published, blocks = (
        train("--bold", data / "forrest" / "bold.nii.gz", "--events", data / "forrest" / name,
              "-o", tmp_path / "model")["accuracy"] for name in ("events.tsv", "blocks_events.tsv"))
    assert published == pytest.approx(blocks, abs=0.02) and blocks > 0.4


def write_events(path, events):
    path.write_text("onset\tduration\ttrial_type\n" + "".join(
        f"{onset}\t{duration}\t{name}\n" for onset, duration, name in events))
    return path


def test_an_event_between_two_volumes_labels_the_nearer(simulated, model, tmp_path):
    events = write_events(tmp_path / "brief.tsv", [(10.2, 0.5, "face"), (31.1, 0.5, "cat"),
                                                   (50, 0.5, "car"), (71.5, 0, "house")])
    assert {int(row["volume"]): row["label"] for row in decode(model, simulated.bold[-1], events)
            if row["label"] != "n/a"} == {7: "face", 18: "cat", 27: "car", 38: "house"}


def test_events_that_crowd_each_other_out_point_to_trials(simulated, tmp_path):
    events = write_events(tmp_path / "rapid.tsv", [
        (10 + 1.3 * k, 0.3, "ab"[k % 2]) for k in range(100)])
    message = refusal("train", "--bold", *simulated.bold[:2], "--events", events, "-o",
                      tmp_path / "model")
    assert "of its 100 blocks label no volume" in message and "trials" in message
