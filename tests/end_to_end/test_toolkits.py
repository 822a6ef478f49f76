"""The MATLAB client and its example, in Octave and Psychtoolbox."""
import os
import subprocess

import pytest

from peers import ROOT
from sessions import Lab, until

CLIENTS = ROOT / "tools" / "clients"


def octave(script):
    return ["timeout", "-k", "5", "60", "octave-cli", "--eval", f"addpath('{CLIENTS}'); {script}"]


@pytest.fixture
def desktop(tmp_path):
    """The environment of a display with two keyboards: its own, and the one that xdotool plays."""
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-screen", "0", "320x240x24", "-nolisten",
                           "tcp", "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        yield {**os.environ, "DISPLAY": f":{server.stdout.readline().strip()}", "HOME": tmp_path}
        server.terminate()


def test_the_psychtoolbox_example_hears_a_second_keyboard(start, simulated, model, desktop,
                                                          tmp_path):
    lab = Lab(start, tmp_path, session_model=model, session_events=simulated.events[4]).serve()
    example = (CLIENTS / "psychtoolbox_example.m").read_text()
    # The file "enough" cuts every block short.
    (tmp_path / "short_run.m").write_text(example.replace("5556", lab.sink.split(":")[2]).replace(
        ">= endS", ">= endS || exist('enough', 'file')"))
    script = """
        addpath(genpath('/usr/share/psychtoolbox-3'));
        Screen('Preference', 'SkipSyncTests', 2);
        Screen('Preference', 'VisualDebugLevel', 0);
        short_run; disp('Done.');"""
    with subprocess.Popen(octave(script), stdout=subprocess.PIPE, text=True, cwd=tmp_path,
                          env=desktop) as toolbox:
        assert "Waiting for the scanner.\n" in toolbox.stdout
        subprocess.run(["xdotool", "key", *"5" * 21, "4", *"5" * 21], env=desktop, check=True)
        lab.play(simulated.bold[4])
        until(lambda: "acquisition_to_display_ms" in lab.ctl("status")["run"])
        (tmp_path / "enough").touch()
        assert "Done.\n" in toolbox.stdout
    assert lab.ctl("status")["run"]["triggers"] == 42
    assert (lab.folder / "journal").read_bytes().count(b"\x06marker") == 5


def test_a_slow_refusal_leaves_most_of_the_time_to_frames(tmp_path):
    (tmp_path / "@tcpclient").mkdir()
    (tmp_path / "@tcpclient" / "tcpclient.m").write_text(
        "function link = tcpclient(varargin), disp('tried'); pause(1.1); error('refused'); end")
    script = """
        client = BoldloopClient('127.0.0.1', 1);
        for frame = 1:5, client.feedback(); pause(0.3); end
        disp('drawn');"""
    result = subprocess.run(octave(script), capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout.split() == ["tried", "drawn"]
