"""Runs the commands that the manual and --help show, as a reader would type them.

A page's examples run from top to bottom in a scratch checkout, where the README's first session
and the examples of docs/commands.md have been run.

- Every fenced block is shell, unless it is labelled toml, json, python or matlab. A TOML block
  must be a valid config; with a first line of `# NAME.toml`, later commands find it there.
- `boldloop ...` and `tools/...` in running text count too, with PLACEHOLDERS filled in.
- A command that does not return gets a terminal of its own, and Ctrl-C at the next heading. One
  that needs a daemon or a scanner gets one, if the section has not started it.
- `adapted` makes all the changes to what is written, and ELSEWHERE has all that is not run.
"""
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from functools import cache

import pytest
from google.protobuf import json_format

from harness import boldloop
from peers import BINARY, ROOT, free_url, schema
from sessions import until

FIRST_PAGES = ["README.md", "docs/commands.md"]
PAGES = sorted({str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md")}
               - set(FIRST_PAGES))
COMMANDS = sorted({path.stem for path in ROOT.glob("daemon/cli/*.cpp")} - {"main", "command"})

ELSEWHERE = {
    # .ci/run does the set-up, lint and test jobs, and test_install.py what demo and package do.
    # The others measure the figures of docs/performance.md, which takes minutes.
    r"tools/run (\w+)": lambda job: f"\n  {job})" in (ROOT / "tools" / "run").read_text(),
    r"/usr/bin/python3 (tools/benchmarks/\S+)": lambda script: (ROOT / script).exists(),
    # test_python.py installs the wheel.
    r"pip install build/(\S+)$": lambda wheel: wheel == "boldloop-*.whl",
    # test_install.py makes this package, and unpacks it without root.
    r"sudo apt install \./build/(\S+)$": lambda package: package == "boldloop_*.deb",
}

PLACEHOLDERS = {"COMMAND": "train", "ACTION": "status", "RUN": "study/run-1_bold.nii.gz",
                "--events FILE": "--events study/run-1_events.tsv", "SESSION": "study/sessions/p01",
                "DIR": "watched", "URL": "tcp://127.0.0.1:5556", "ADDRESS": "127.0.0.1"}

SIZE = "--size 32x32x20"
SUBSTITUTIONS = {r"--size \d+x\d+x\d+\b": SIZE, r"--speed \d+\b": "--speed 2000",
                 r"\bsleep \d+\b": "sleep 0", r"--count \d+\b": "--count 5",
                 r"\b(permutations ?= ?)[1-9]\d*\b": r"\g<1>2",
                 r"(?m)^(c|gamma) = \[[\d.,\s]+\]": r"\1 = [0.01, 1]",
                 r"normalise_mm = \[\d, \d, \d\]": "normalise_mm = [6, 6, 6]",
                 r"(?<=folder:)/[\w/]+|/mnt/[\w/]+": "watched"}
# Given to each command that lacks them. The default addresses are spelt out so that they move too.
CONTROL = "zmq://127.0.0.1:5557"
CONSOLE = "--set session.console=http://127.0.0.1:5558"
OPTIONS = {"simulate": [SIZE],
           r"simulate(?!.* -o study\b)": ["--runs 4"],  # The first session's plan needs all eight.
           "demo": [SIZE, "--speed 2000", CONSOLE],
           "bench": ["--interval-ms 2", CONSOLE], "compare --sine": ["--repetitions 2"],
           "serve": [f"--set session.control={CONTROL}", CONSOLE],
           "ctl": [f"--set session.control={CONTROL}"], "check": [f"--control {CONTROL}"]}

STAND_INS = {
    "pip": f'exec {shlex.quote(sys.executable)} -m pip "$@" --no-index --no-build-isolation '
           '--target "$HOME/site"',
    "sudo": "echo 'A test must not do this. See ELSEWHERE.' >&2; exit 1",
    # Does each task of the job at once, and fails if one does.
    "sbatch": r"""
        tasks=1 cpus=1
        while [[ $1 == --* ]]; do
          case $1 in --array=1-*) tasks=${1#*=1-} ;; --cpus-per-task=*) cpus=${1#*=} ;; esac
          shift
        done
        job=$(cat "$1")
        for ((task = 1; task <= tasks; ++task)); do
          SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_PER_TASK=$cpus bash -c "$job" "$@" >&2
        done
        echo $$""",
}
STAND_INS["apt"] = STAND_INS["apt-get"] = STAND_INS["sudo"]


@cache
def free_port(written_port):
    return free_url().rpartition(":")[2]


def adapted(text):
    """A command or config, made quick, and moved to free ports of loopback."""
    for command, options in OPTIONS.items():
        lacking = [option for option in options if re.match(r"--(set [\w.]+|\S+)", option)[0]
                   not in text]
        text = re.sub(rf"\bboldloop {command}(?!\S)", " ".join([r"\g<0>", *lacking]), text)
    for pattern, replacement in SUBSTITUTIONS.items():
        text = re.sub(pattern, replacement, text)
    return re.sub(r"://[^\s:/]*:(\d+)", lambda url: f"://127.0.0.1:{free_port(url[1])}", text)


def statements(script):
    """Whole commands, however many lines each takes."""
    lines = []
    for line in script.splitlines():
        if lines or line.strip() and not line.lstrip().startswith("#"):
            lines.append(line)
        text = "\n".join(lines).strip()
        if text and not line.endswith("\\") and not subprocess.run(
                ["bash", "-n"], input=text, text=True, capture_output=True).stderr:
            yield text
            lines = []
    assert not lines, "This is not shell"


@cache
def help_of(command):
    return boldloop(command, "--help").stdout


def option(command, name, default=None):
    words = shlex.split(command, comments=True)
    return words[words.index(name) + 1] if name in words[:-1] else default


class Terminal:
    def __init__(self, reader, command):
        self.command, self.log = command, reader.folder.with_suffix(f".{len(reader.history)}.log")
        reader.history.append(self)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", "\n".join([*reader.exports, command])],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
                cwd=reader.folder, env={**os.environ, "HOME": str(reader.folder),
                                        "PATH": f"{reader.folder}/bin:{os.environ['PATH']}"})

    def output(self):
        return self.log.read_text()

    def wait_until(self, condition):
        until(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None, f"{self.command}\n{self.output()}"

    def wait_for(self, words):
        self.wait_until(lambda: words in self.output())

    def finish(self):
        assert self.process.wait(timeout=200) == 0, f"{self.command}\n{self.output()}"
        return self.output()

    def send(self, number):
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)


class Reader:
    """Types commands in one folder."""

    def __init__(self, folder, exports=()):
        self.folder, self.exports = folder, list(exports)
        self.history, self.open = [], []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.interrupt()
        finally:
            self.open.clear()
            for terminal in self.history:
                terminal.send(signal.SIGKILL)
                terminal.process.wait()

    def start(self, command):
        return Terminal(self, adapted(command))

    def keep_open(self, command):
        self.open.append(self.start(command))
        return self.open[-1]

    def interrupt(self):
        while self.open:
            terminal = self.open.pop()
            assert terminal.process.poll() is None, f"{terminal.command}\n{terminal.output()}"
            terminal.send(signal.SIGINT)
            terminal.finish()

    def has_daemon(self):
        return any(each.command.startswith("boldloop serve") for each in self.open)

    def need_daemon(self, source="zmq://127.0.0.1:5555", sink="zmq://127.0.0.1:5556"):
        if not self.has_daemon():
            self.type(f"boldloop serve --model model --source {source} --sink {sink}")

    def has_listener(self):
        status = json.loads(self.start("boldloop ctl status --json").finish())
        return any(status["clients"].values())

    def type(self, command):
        if re.match(r"(export|cd) ", command):
            self.exports.append(command)
        elif all(map(is_covered_elsewhere, re.sub(r"\s+#.*", "", command).split(" && "))):
            pass
        elif re.match(r"boldloop (serve|replay .*--from) ", command):
            if command.startswith("boldloop serve") and self.has_daemon():
                self.interrupt()
            self.keep_open(command).wait_for("ready: ")
        elif command.startswith("boldloop listen "):
            self.need_daemon(sink=option(command, "--from"))
            self.keep_open(command).wait_until(self.has_listener)
        elif command.startswith("boldloop check "):
            self.interrupt()
            check = self.start(command)
            check.wait_for("start a short scan")
            scanner = self.start("boldloop replay --bold study/run-5_bold.nii.gz --speed=40 --to "
                                 + option(command, "--source"))
            check.finish()
            scanner.send(signal.SIGKILL)
        else:
            if re.match(r"boldloop (ctl |replay (?!.*--to folder:))", command):
                self.need_daemon(option(command, "--to", "zmq://127.0.0.1:5555"))
            self.start(command).finish()
            if re.fullmatch(r"[\w./-]+", output := option(command, "-o", "")):
                assert list(self.folder.rglob(output)), f"{command} wrote nothing"

    def read_block(self, label, text):
        if label == "toml":
            name = re.match(r"# (\S+\.toml)\n", text)
            name = name[1] if name else "example.toml"
            (self.folder / name).write_text(adapted(text))
            self.type(f"boldloop config --config {name}")
        elif label == "json":
            for line in text.splitlines():
                json_format.Parse(line, schema("control").ControlRequest())
        elif label == "python":
            compile(text, "the example", "exec")
        elif label != "matlab":
            for command in statements(text):
                self.type(command)

    def read_span(self, span):
        words = span.split()
        if words[0] == "boldloop" and len(words) == 2:
            assert words[1] in COMMANDS
        elif words[0] in COMMANDS:
            assert set(re.findall(r" (--?[a-z][\w-]*)", span)) <= set(
                re.findall(r"-[\w-]+", help_of(words[0]))), span
        elif len(words) > 1 and re.match(r"boldloop |(\S*python3 )?tools/", span):
            for placeholder, value in PLACEHOLDERS.items():
                span = re.sub(rf"(?<!\w){placeholder}\b", value, span)
            self.type(span)

    def read(self, page):
        for part in re.finditer(
                r"^ *(?P<fence>`{3,}|~{3,}) *(?P<label>\w*).*\n(?P<block>(?:.*\n)*?) *(?P=fence)"
                r"|^#+ |`(?P<span>[^`]+)`", page, re.M):
            if part["fence"]:
                self.read_block(part["label"], textwrap.dedent(part["block"]))
            elif part["span"]:
                self.read_span(" ".join(part["span"].split()))
            else:
                self.interrupt()


def is_covered_elsewhere(command):
    for pattern, exists in ELSEWHERE.items():
        if found := re.match(pattern, command):
            assert exists(found[1]), command
            return True
    return False


@contextmanager
def copy_of(original, folder):
    with Reader(shutil.copytree(original.folder, folder / "checkout", symlinks=True),
                original.exports) as reader:
        yield reader
    shutil.rmtree(reader.folder)


@pytest.fixture(scope="module")
def first_session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "checkout"
    for name in ("configs", "examples", "include", "proto", "tools"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("run"))
    for config in folder.glob("configs/*.toml"):
        config.write_text(adapted(config.read_text()))
    for name in ("bin", "build", "docs", "watched"):
        (folder / name).mkdir()
    for path in (BINARY, BINARY.with_name("cmake_install.cmake")):
        (folder / "build" / path.name).symlink_to(path)
    for name, script in STAND_INS.items():
        (folder / "bin" / name).write_text(f"#!/bin/bash -e\n{script}\n")
        (folder / "bin" / name).chmod(0o755)
    with Reader(folder) as reader:
        for page in FIRST_PAGES:
            reader.read((ROOT / page).read_text())
    return reader


@pytest.fixture
def reader(first_session, tmp_path):
    with copy_of(first_session, tmp_path) as reader:
        yield reader


@pytest.fixture(scope="module")
def own_files(first_session, tmp_path_factory):
    """What the examples of --help take a user to have."""
    with copy_of(first_session, tmp_path_factory.mktemp("help")) as reader:
        reader.read_block("sh", """
            for n in 1 2 3; do
              cp study/run-${n}_* .
              ln run-${n}_bold.nii.gz run-$n.nii.gz
              ln run-${n}_events.tsv run-$n.tsv
            done
            echo "{\\"SliceTiming\\": [$(LC_ALL=C seq -s, 0 0.1 1.9)]}" | tee run-{1,2,3}_bold.json
            sed 's,run-,study/&,' study/four-categories.toml > study.toml
            boldloop replay --bold run-1.nii.gz --to folder:export --speed=0
            boldloop simulate -o data --participants 2
            """)
        for day, previous in (("day1", ""), ("day2", "--set session.previous=sessions/p01-day1")):
            reader.type("boldloop serve --model model --events run-3.tsv --source zmq://:5555 "
                        f"--set session.participant=p01 --session sessions/p01-{day} {previous}")
            reader.type("boldloop replay --bold run-3.nii.gz --to zmq://:5555 --speed=0")
        reader.interrupt()
        yield reader


def test_the_first_session_trains_feeds_back_and_is_reported(first_session):
    listener, = (each for each in first_session.history if "boldloop listen" in each.command)
    messages = [json.loads(line) for line in listener.output().splitlines()]
    assert [(each["type"], each.get("run_type"), each.get("outcome")) for each in messages
            if each["type"] != "prediction"] == [*[("summary", "training", "complete")] * 4,
                                                 ("model", None, None),
                                                 *[("summary", "feedback", "complete")] * 4]
    assert sum(each["type"] == "prediction" for each in messages) == 8 * 78
    assert any("feedback" in each for each in messages)
    assert "CRED-nf" in (first_session.folder / "p01.html").read_text()


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(reader, page):
    if page == "docs/lsl.md" and not BINARY.with_name("boldloop-lsl").exists():
        pytest.skip("boldloop was built without liblsl")
    reader.read((ROOT / page).read_text())


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_the_help_runs(own_files, command, tmp_path):
    with copy_of(own_files, tmp_path) as reader:
        reader.read_block("sh", help_of(command).split("\nExample:\n")[1].split("\n\n")[0])
        assert reader.history


@pytest.mark.parametrize("page", [
    "```text\nboldloop keygen --out lab.key\n```",
    "1. Then:\n   ~~~\n   for name in gone model; do\n     boldloop inspect $name\n   done\n   ~~~",
    "```sh\nboldloop serve --config gone.toml\n```",
    "```toml\n[svm]\nkernal = 'rbf'\n```",
    "Run `boldloop verify gone`.", "Run `boldloop trian`.", "Give `train --gone`.",
    "Run `tools/run gone`."])
def test_a_broken_example_is_noticed(reader, page):
    with pytest.raises(AssertionError), reader:
        reader.read(page)


def test_the_reference_is_current():
    made = subprocess.run([sys.executable, ROOT / "tools" / "reference.py"], check=True, text=True,
                          stdout=subprocess.PIPE).stdout
    assert (ROOT / "docs" / "reference.md").read_text() == made, \
        "Run tools/reference.py > docs/reference.md"
    assert len(re.findall(r"^\| `\w+\.\w+` ", made, re.M)) == len(
        re.findall(r"^\w+ = ", boldloop("config").stdout, re.M))
