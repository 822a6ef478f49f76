import os
from pathlib import Path

import pytest
import zmq

from browser import MODULES, Browser
from peers import SANITIZER, free_url, tcp
from skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401


pytest.register_assert_rewrite("harness", "scans", "sessions")
from harness import Process, Room, Session, boldloop  # noqa: E402
from scans import Export  # noqa: E402


def pytest_generate_tests(metafunc):
    if "fault_seed" in metafunc.fixturenames:
        metafunc.parametrize("fault_seed", range(20 if metafunc.config.getoption("long") else 1))


@pytest.fixture(scope="session")
def sanitizer_reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS":
        os.environ[name] = f"{os.environ.get(name, '')}:log_path={folder}/report"
    return folder


@pytest.fixture(autouse=bool(SANITIZER))
def no_sanitizer_report(sanitizer_reports):
    """Even from a daemon whose exit status the test does not look at."""
    yield
    reports = {path: path.read_text() for path in sanitizer_reports.iterdir()}
    for path in reports:
        path.unlink()
    # That one is the DICOM child's cap on memory at work, on a file that was damaged on purpose.
    findings = [text for text in reports.values() if "out of memory: allocator" not in text]
    assert not findings, "\n".join(findings)


@pytest.fixture(scope="session")
def data():
    if "BOLDLOOP_TEST_DATA" not in os.environ:
        pytest.skip("BOLDLOOP_TEST_DATA is not set, so there are no real runs")
    return Path(os.environ["BOLDLOOP_TEST_DATA"])


@pytest.fixture(scope="session")
def cases(data):
    return data / "cases"


@pytest.fixture(scope="session")
def decnef(data):
    return Session(data / "decnef")


@pytest.fixture(scope="session")
def decnef_model(decnef, tmp_path_factory):
    path = tmp_path_factory.mktemp("decnef") / "model"
    decnef.train(path, "--set", "run.discard_volumes=5")
    return path


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    boldloop("simulate", "-o", folder, "--runs", 5, "--size", "48x48x28")
    return Session(folder)


@pytest.fixture(scope="session")
def model(simulated, tmp_path_factory):
    """Trained on all but the last simulated run."""
    path = tmp_path_factory.mktemp("model") / "model"
    simulated.train(path)
    return path


@pytest.fixture
def start():
    started = []

    def start_process(*arguments):
        started.append(Process(*arguments))
        return started[-1]

    yield start_process
    for each in started:
        each.process.kill()
        each.process.wait()


@pytest.fixture
def connect():
    """Opens a scanner's socket to a ZeroMQ source."""
    context = zmq.Context()

    def open_socket(url):
        sockets.append(context.socket(zmq.DEALER))
        sockets[-1].rcvtimeo = 20_000
        sockets[-1].connect(tcp(url))
        return sockets[-1]

    sockets = []
    yield open_socket
    context.destroy(linger=0)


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
def room(start, model, simulated):
    return Room(start, model, simulated.bold[-1], simulated.events[-1])


@pytest.fixture
def watch(start, tmp_path):
    context, exports = zmq.Context(), []

    def open_export(*options, **source):
        exports.append(Export(start, tmp_path / f"export{len(exports)}", context, *options,
                              **source))
        return exports[-1]

    yield open_export
    context.destroy(linger=0)
