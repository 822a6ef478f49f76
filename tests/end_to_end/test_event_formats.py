"""Other programs' files of events, and where their runs start."""
import csv
import subprocess
import zipfile

import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

from dicoms import write_all
from harness import Session, boldloop, decode, read_tsv, refusal, settings, train
from sessions import Lab

BLOCKS = [(12, 24, "face"), (48, 24, "house"), (84, 24, "face"), (120, 24, "house")]
HEADER = ["onset", "duration", "trial_type"]


def events_in(text):
    return [(float(row["onset"]), float(row["duration"]), row["trial_type"])
            for row in read_tsv(text)]


def read(source, *keys):
    return events_in(boldloop("inspect", "--events", source, *settings(*keys)).stdout)


def refused(source, *keys):
    return refusal("inspect", "--events", source, *settings(*keys))


def write(path, text, encoding="utf-8"):
    path.write_text(text, encoding)
    return path


def folder_of(path, **texts):
    return write_all(path, {name.replace("_", "."): text.encode() for name, text in texts.items()})


def test_the_cases(cases):
    assert read(cases / "afni-timing" / "stim") == [
        (12 + 48 * k, 0, "house" if k % 2 else "face") for k in range(6)]
    assert "lines 3 and 5" in refused(cases / "spreadsheet-error" / "events.tsv")
    assert read(cases / "stimulus-logs" / "presentation.log") == [
        (12 + 30 * k, 20, "house" if k % 2 else "face") for k in range(4)]
    assert read(cases / "stimulus-logs" / "eprime.txt", "events.onset_column=Picture.OnsetTime",
                "events.name_column=Condition") == [(12, 20, "face"), (42, 20, "house")]
    assert read(cases / "other-formats" / "events.xlsx") == BLOCKS[:2]
    assert read(cases / "other-formats" / "conditions.mat") == BLOCKS


@pytest.mark.parametrize("files, keys", [
    (dict(face_1D="12:24 84:24\n", house_1D="48*0.5,2:24 120*-1,3:24 # late\n"), []),
    (dict(face_txt="84 12 *\n", house_txt="48\t120\n", cat_txt="*\n"), ["events.duration_s=24"]),
    (dict(face_txt="12000 24000 1\n84000 24000 1\n", house_txt="48e3 24e3 1\n120e3 24e3 1\n"),
     ["events.time_unit=ms"]),
    (dict(face_1D="6:12 42:12\n", house_1D="24:12 60:12\n"),
     ["events.time_unit=volumes", "run.tr_s=2"]),
    (dict(face_1D="12 24 1\n84 24 1\n", house_1D="48 24 1\n120 24 1\n"), []),
    (dict(face_txt="12 24 30\n84 24 90\n", house_txt="48 24 1\n120 24 1\n"), [])])
def test_afnis_and_fsls_files_are_told_apart(tmp_path, files, keys):
    assert read(folder_of(tmp_path / "stim", **files), *keys) == BLOCKS


@pytest.mark.parametrize("files, words", [
    (dict(face_txt="12 108 204\n"), "events.format=afni"),
    (dict(face_1D="12 84\n20 90\n"), "rows for 2 runs"),
    (dict(face_1D="0\n1\n1\n0\n"), "one number on each"),
    (dict(face_1D="12,5\n"), "one time or two"),
    (dict(face_1D="12:24 8A:24\n"), '"8A:24" is not a time'),
    (dict(face_1D="12 84\n#REF! 90\n14 70\n"), "#REF!, in place of a time on line 2"),
    (dict(face_1D="12 #N/A 84\n"), "spreadsheet's error"),
    (dict(face_1D="Err:502\n12 84\n"), "spreadsheet's error"),
    (dict(face_txt='12,24,1\n"#DIV/0!",24,1\n'), "spreadsheet's error"),
    (dict(face_txt="12 24 1\n#### 24 1\n"), "spreadsheet's error"),
    (dict(face_txt="12 24 1\n", house_txt="48 60\n"), "Write them all alike")])
def test_what_may_mean_two_things_is_asked_about(tmp_path, files, words):
    assert words in refused(folder_of(tmp_path / "stim", **files))


def test_remarks_and_empty_cells_are_no_runs(tmp_path):
    path = write(tmp_path / "face.1D", 'Pilot\n""\n########\n12:24 #new\n### run 2\n84:24\n')
    assert read(f"{path}#2") == BLOCKS[2:3]


def test_the_answer_settles_it(tmp_path):
    path = write(tmp_path / "face.txt", "12 108 204\n")
    assert read(path, "events.format=fsl") == [(12, 108, "face")]
    assert [onset for onset, _, _ in read(path, "events.format=afni")] == [12, 108, 204]


def test_each_of_afnis_rows_is_a_run(simulated, model, tmp_path):
    runs = [events_in(path.read_text()) for path in simulated.events]
    stim = folder_of(tmp_path / "stim", **{f"{name}_1D": "".join(
        " ".join(f"{onset}:{duration}" for onset, duration, each in run if each == name) + "\n"
        for run in runs[:4]) for name in ("car", "cat", "face", "house")})
    train("--bold", *simulated.bold[:4], "--events", stim, "-o", tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == model.read_bytes()
    assert read(f"{stim}#3") == runs[2]
    assert "4 runs, not 3" in refusal("train", "--bold", *simulated.bold[:3], "--events", stim,
                                      "-o", tmp_path / "model")


def test_no_row_is_left_out_without_a_word(tmp_path):
    table = write(tmp_path / "events.tsv", "trial_type\tonset\tduration\n#1\t12\t24\n# old\t1\t2\n"
                  "face\tn/a\t1\nn/a\tn/a\tn/a\nface\t40\tNaN\n\t60\t2\n"
                  "Total\t113\t29\n")
    result = boldloop("inspect", "--events", table)
    assert events_in(result.stdout) == [(12, 24, "#1"), (60, 2, "")]
    for words in ("line 3, as comments", "lines 4 and 6, where", "line 5, with", "name on line 7",
                  "line 8, as a row of totals"):
        assert words in result.stderr
    assert "line 2, where the weight is 0" in boldloop(
        "inspect", "--events", write(tmp_path / "face.txt", "12 24 1\n48 24 0\n")).stderr


@pytest.mark.parametrize("rows, words", [
    ("12\t#WERT!\tface\n48\t24\t#NV\n", "lines 2 and 3"),
    ("12\t24\tface\n\t24\thouse\n", "line 3: the onset"),
    ("48\t24\tface\nonset\tduration\ttrial_type\n12\t24\tface\n", "another run"),
    ("12\t24\tface\n48\t24\thouse\n12.1\t24\tface\n", "line 4: the times begin anew"),
    ("0.000139\t24\tface\n0.000556\t24\thouse\n", "clock format")])
def test_a_damaged_table_is_refused(tmp_path, rows, words):
    assert words in refused(write(tmp_path / "events.tsv", "\t".join(HEADER) + "\n" + rows))


def test_each_run_starts_at_its_own_logs_mark(cases, data, tmp_path):
    case = cases / "start-by-run"
    common = ["--mask", case / "mask.nii.gz", "--config", case / "log.toml"]
    logs = ["--bold", *Session(case).bold, "--events", *sorted(case.glob("*.csv")), *common]
    assert train(*logs, "-o", tmp_path / "copied")["accuracy"] == pytest.approx(0.562, abs=0.002)
    train(*logs, *settings("events.start_at=wait.stopped"), "-o", tmp_path / "named")
    Session(data / "haxby2001").train(tmp_path / "clean", *common[:2], *settings("labels.lag_s=0"),
                                      runs=slice(4))
    assert len({(tmp_path / name).read_bytes() for name in ("copied", "named", "clean")}) == 1
    message = refusal("inspect", "--events", case / "run-02.csv", *common[2:])
    assert "38.9 s" in message and "31.4 s" in message


def psychopy_log(path, events, start_s):
    return write(path, "kind,trigger.keys,wait.started,wait.stopped,image.started,length\n"
                 f",5,1.5,{start_s},,\n" + "".join(
                     f"{name},,,,{onset + start_s},{length}\n" for onset, length, name in events))


LOG = {"events_onset_column": "image.started", "events_name_column": "kind",
       "events_duration_column": "length"}
LOG_KEYS = [f"{key.replace('_', '.', 1)}={value}" for key, value in LOG.items()]


def test_a_logs_start_is_never_guessed(tmp_path):
    log = psychopy_log(tmp_path / "log.csv", BLOCKS, 20.25)
    assert '"wait.stopped" at 20.25 s' in refused(log, *LOG_KEYS)
    assert read(log, *LOG_KEYS, "events.start_at=none")[0][0] == 32.25
    assert read(log, *LOG_KEYS, "events.start_at=wait.stopped", "session.unsaved_triggers=2",
                "run.tr_s=1.5")[0][0] == 9
    assert "no column or event" in refused(log, *LOG_KEYS, "events.start_at=wait.ended")
    rows = write(tmp_path / "rows.tsv", "onset\tduration\ttrial_type\n7\tn/a\ttrigger\n"
                 "9\tn/a\ttrigger\n19\t24\tface\n")
    assert read(rows, "events.start_at=trigger") == BLOCKS[:1]


def test_a_key_press_counts_from_when_its_component_started(tmp_path):
    log = write(tmp_path / "log.csv", "kind,go.started,go.rt,image.started,length,first_rest\n"
                ",3.1,7.2,,,10\nface,,,22.3,24,10\n")
    assert '"go.started" at 3.1 s, "go.rt" at 10.3 s' in refused(log, *LOG_KEYS)
    assert read(log, *LOG_KEYS, "events.start_at=go.rt") == BLOCKS[:1]


def log_with(path, first_row, **repeated):
    """Its first trigger is at 12.7 s."""
    rows = [first_row] + [{"kind": name, "image.started": onset + 12.7, "length": length}
                          for onset, length, name in BLOCKS]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[1], *first_row, *repeated, "frameRate", "session"])
        writer.writeheader()
        writer.writerows({**row, **repeated, "frameRate": 9.95, "session": 1} for row in rows)
    return path


KEY = {"key.keys": 5, "key.rt": 8.45, "key.started": 4.25}


@pytest.mark.parametrize("first_row, repeated, name", [
    (KEY, {}, "key.rt"),
    ({name.upper(): value for name, value in KEY.items()}, {}, "KEY.RT"),
    ({**KEY, "key.keys": "['5', '5']", "key.rt": [8.45, 10.95]}, {}, "key.rt"),
    ({"loop.key.rt": 8.45, "key.started": 4.25}, {}, "loop.key.rt"),
    ({"Go.OnsetTime": 4.25, "Go.RT": 8.45}, {}, "Go.RT"),
    ({"bereit.started": 2, "bereit.stopped": 12.7}, {}, "bereit.stopped"),
    ({"MRI_go": 12.7}, {}, "MRI_go"), ({"los": 12.7}, {}, "los"), ({}, {"t0": 12.7}, "t0")])
def test_only_the_logs_own_start_is_taken(tmp_path, first_row, repeated, name):
    log = log_with(tmp_path / "log.csv", first_row, **repeated)
    for key in f"events.start_at={name.lower()}", "events.start_s=12.7":
        result = boldloop("inspect", "--events", log, *settings(*LOG_KEYS, key))
        assert events_in(result.stdout) == BLOCKS and "left out" not in result.stderr
    # None, another run's, a rounded one, and a response's cell.
    for start_s in 0, 31.4, 13, 8.45:
        assert f'"{name}" at 12.7 s' in refused(log, *LOG_KEYS, f"events.start_s={start_s}")


@pytest.mark.parametrize("first_row, key, words", [
    (KEY, "start_at=key.keys", "a key's name"),
    (KEY, "start_at=key.started", 'events.start_at = "key.rt"'),
    (KEY, "start_s=4.25", 'events.start_at = "key.rt"'),
    ({"wait.started": 2, "wait.stopped": 12.7}, "start_at=wait.started", '= "wait.stopped"'),
    ({"wait.stopped": "None"}, "start_s=31.4", '"wait.stopped" with no time'),
    ({"wait.stopped": 30}, "start_s=0", '"wait.stopped" at 30 s'),
    ({"key.rt": 8.45}, "start_at=key.rt", "no .started"),
    ({"key.rt": 8.45}, "start_s=8.45", "after an unknown time")])
def test_what_is_not_the_triggers_time_is_refused(tmp_path, first_row, key, words):
    assert words in refused(log_with(tmp_path / "log.csv", first_row), *LOG_KEYS, f"events.{key}")


@pytest.mark.parametrize("first_row, key", [
    ({"cross.started": 12.7, "cross.stopped": 24.7}, "start_at=cross.started"),
    ({"answer.started": 12.7, "answer.rt": 13}, "start_at=answer.started"),
    ({}, "start_s=12.7")])
def test_a_start_that_nothing_contradicts_is_taken(tmp_path, first_row, key):
    log = log_with(tmp_path / "log.csv", first_row, scan=2, tr=1.5)
    assert read(log, *LOG_KEYS, f"events.{key}") == BLOCKS


def test_a_whole_number_is_not_taken_for_a_columns(simulated, model, tmp_path):
    logs = [write(tmp_path / f"{k}.csv", "onset,duration,trial_type,run\n" + "".join(
        f"{onset + 1},{length},{name},{k + 1}\n" for onset, length, name in events_in(
            path.read_text()))) for k, path in enumerate(simulated.events[:4])]
    train("--bold", *simulated.bold[:4], "--events", *logs, *settings("events.start_s=1"), "-o",
          tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == model.read_bytes()


def test_a_start_is_refused_where_it_would_be_ignored(tmp_path):
    for path in write(tmp_path / "face.txt", "12 24 1\n"), conditions(tmp_path / "a.mat", BLOCKS):
        assert "do not apply" in refused(path, "events.start_s=10")


def test_a_sessions_runs_start_at_their_own(start, simulated, model, tmp_path):
    logs = [psychopy_log(tmp_path / f"{k}.csv", events_in(simulated.events[k].read_text()), start_s)
            for k, start_s in ((3, 31.4), (4, 22.9))]
    lab = Lab(start, tmp_path, session_model=model, events_start_s=31.4, **LOG,
              session_runs=[{"type": "feedback", "events": log} for log in logs]).serve()
    for k in (3, 4):
        assert [each["label"] or "n/a" for each in lab.play(simulated.bold[k])] == [
            row["label"] for row in decode(model, simulated.bold[k], simulated.events[k])]


def presentation_log(path, events, pulses_s, kind="Pulse"):
    rows = sorted([(time_s, f"{kind}\t99\t{round(1e4 * (time_s + 7))}\t0\t1")
                   for time_s in pulses_s]
                  + [(onset, f"Picture\t{name}\t{round(1e4 * (onset + 7))}\t0\t1\t"
                             f"{round(1e4 * length)}\t1\t0\tnext\tother\t0")
                     for onset, length, name in events])
    return write(path, "Scenario - blocks\n\nSubject\tTrial\tEvent Type\tCode\tTime\tTTime\t"
                 "Uncertainty\tDuration\tUncertainty\tReqTime\tReqDur\tStim Type\tPair Index\n\n"
                 + "".join(f"p01\t1\t{row}\n" for _, row in rows)
                 + "\nEvent Type\tCode\tType\tResponse\tRT\tRT Uncertainty\tTime\tUncertainty\t"
                 "Duration\tUncertainty\tReqTime\tReqDur\n\n"
                 "Picture\tface\tother\t\t\t\t190000\t1\t240000\t1\t0\tnext\n")


def test_presentations_pulses_are_held_against_the_run(simulated, model, tmp_path):
    bold, path = simulated.bold[4], tmp_path / "run.log"
    events, clean = events_in(simulated.events[4].read_text()), decode(model, bold,
                                                                       simulated.events[4])
    command = ["decode", "--model", model, "--bold", bold, "--events", path]
    assert decode(model, bold, presentation_log(path, events, range(0, 156, 2))) == clean
    presentation_log(path, events, range(0, 156, 3))
    assert "every 3 s, but the run's TR is 2 s" in refusal(*command)
    presentation_log(path, events, range(-6, 156, 2))
    assert "81 pulses for 78 volumes" in refusal(*command)
    assert decode(model, bold, path, *settings("session.unsaved_triggers=3")) == clean
    presentation_log(path, events, [-5.3, *range(0, 150, 2)])
    assert "comes 5.3 s before the next" in refusal(*command)
    for strays_s in [-4], [-8, -6]:
        presentation_log(path, events, [*strays_s, *range(0, 140, 2)])
        assert "If it is a stray" in refusal(*command) and "If it is a stray" in refused(path)
    # The run's length shows that the second was lost.
    assert decode(model, bold, presentation_log(path, events, [0, *range(4, 156, 2)])) == clean
    presentation_log(path, events, range(0, 156, 2), "Puls")
    assert "line 5: its Event Type" in refusal(*command)
    presentation_log(path, events, range(0, 156, 2), "Response")
    assert "has no scanner pulse" in refusal(*command)
    assert decode(model, bold, path, *settings('events.start_at="99"')) == clean


def test_eprimes_own_text_gives_each_trial_its_blocks_values(tmp_path):
    def frame(level, **values):
        lines = [f"Level: {level}", "*** LogFrame Start ***",
                 *(f"{key.replace('_', '.')}: {value}" for key, value in values.items()),
                 "*** LogFrame End ***"]
        return "".join("\t" * (level - 1) + line + "\r\n" for line in lines)

    log = write(tmp_path / "run.txt", "*** Header Start ***\r\nSubject: 1\r\n*** Header End ***\r\n"
                + "".join(frame(3, Picture_OnsetTime=1000 * onset + 5250)
                          + frame(3, Picture_OnsetTime=1000 * onset + 17250)
                          + frame(2, Condition=name, Cue_OnsetTime=1000 * onset + 5250)
                          for onset, _, name in BLOCKS)
                + frame(1, WaitScanner_RTTime=5250), "utf-16")
    keys = ["events.name_column=Condition", "events.start_at=WaitScanner.RTTime"]
    assert read(log, *keys, "events.onset_column=Cue.OnsetTime", "events.duration_s=24") == BLOCKS
    keys += ["events.onset_column=Picture.OnsetTime", "events.duration_s=12"]
    assert read(log, *keys) == [
        (onset + late_s, 12, name) for onset, _, name in BLOCKS for late_s in (0, 12)]
    assert "WaitScanner.RTTime" in refused(log, keys[0], *keys[2:])


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbooks_sheet_is_found_or_chosen(tmp_path):
    path = tmp_path / "events.xlsx"
    table = [["Pilot"], [], [None, *HEADER], *([None, *block] for block in BLOCKS)]
    assert read(workbook(path, Notes=[["TR", 2]], Run=table)) == BLOCKS
    workbook(path, first=table[:4], second=table)
    assert "events.xlsx#first" in refused(path)
    assert read(f"{path}#Second") == BLOCKS
    assert "lines 3 and 4" in refused(workbook(
        path, Run=[HEADER, BLOCKS[0], ["#DIV/0!", 24, "face"], ["=A2+36", 24, "house"]]))
    path.write_bytes(path.read_bytes()[:-200])
    assert "is damaged" in refused(path)


def test_a_workbook_as_excel_writes_it(tmp_path):
    parts = {
        "xl/workbook.xml": '<x:workbook xmlns:x="a" xmlns:r="b"><x:sheets>'
                           '<x:sheet name="Run" sheetId="1" r:id="one"/></x:sheets></x:workbook>',
        "xl/_rels/workbook.xml.rels": '<Relationships><Relationship Id="one" Target="s/1.xml"/>'
                                      '<Relationship Id="two" Type="b/sharedStrings" '
                                      'Target="words.xml"/></Relationships>',
        "xl/words.xml": "<sst>" + "".join(f"<si><t>{word}</t></si>" for word in HEADER)
                        + "<si><r><t>fa</t></r><r><t>ce</t></r><rPh><t>x</t></rPh></si></sst>",
        "xl/s/1.xml": '<worksheet><sheetData><row>'
                      + "".join(f'<c t="s"><v>{k}</v></c>' for k in range(3))
                      + '</row><row r="3"><c r="A3"><f>2*6</f><v>12</v></c><c><v>2.4E1</v></c>'
                        '<c r="C3" t="s"><v>3</v></c></row></sheetData></worksheet>'}
    for name, content in ("events.xlsx", parts), ("other.zip", {"a.txt": ""}), (
            "bomb.xlsx", {**parts, "xl/s/1.xml": " " * (300 << 20)}):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
            for part, text in content.items():
                book.writestr(part, text)
    assert read(tmp_path / "events.xlsx") == BLOCKS[:1]
    assert "is a ZIP archive" in refused(tmp_path / "other.zip")
    assert "far larger" in refused(tmp_path / "bomb.xlsx")


def conditions(path, events, unit_s=1):
    names = sorted({name for _, _, name in events})
    cells = {key: np.empty(len(names), object) for key in ("names", "onsets", "durations")}
    for k, name in enumerate(names):
        times = np.array([event[:2] for event in events if event[2] == name], float) / unit_s
        cells["names"][k], cells["onsets"][k], cells["durations"][k] = name, *times.T
    savemat(path, cells, do_compression=True)
    return path


def test_spms_unit_is_taken_only_where_the_run_tells_it(simulated, model, tmp_path):
    bold, events = simulated.bold[4], events_in(simulated.events[4].read_text())
    clean = decode(model, bold, simulated.events[4])
    assert decode(model, bold, conditions(tmp_path / "seconds.mat", events)) == clean
    scans = conditions(tmp_path / "scans.mat", events, 2)
    assert "seconds or scans" in refusal("decode", "--model", model, "--bold", bold,
                                         "--events", scans)
    assert decode(model, bold, scans, *settings("events.time_unit=volumes")) == clean
    savemat(tmp_path / "SPM.mat", {"SPM": {"swd": "here"}})
    assert 'no cell array "names"' in refused(tmp_path / "SPM.mat")


@pytest.mark.parametrize("version", ["-v6", "-v7"])
def test_spms_conditions_as_octave_saves_them(tmp_path, version):
    subprocess.run(["octave", "--no-gui", "--eval", "names = {'face', 'house', 'none'}; onsets = "
                    "{[12; 84], [48 120], []}; durations = {24, [24 24], 0}; "
                    f"save {version} run.mat names onsets durations"], cwd=tmp_path, check=True)
    assert read(tmp_path / "run.mat") == BLOCKS
