"""The Debian package, unpacked outside the checkout, and an installation in a home folder."""
import os
import re
import shutil
import subprocess
import sys

import nibabel as nib
import pytest

from dicoms import slice_files, small_run, write_all
from peers import ROOT


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", ROOT / "build" / "CPackConfig.cmake", "-B", folder)
    package, = folder.glob("boldloop_*.deb")
    assert "libzmq5" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, folder)
    return folder / "usr"


def test_the_demo_runs(prefix, tmp_path):
    output = run(prefix / "bin" / "boldloop", "demo", "--size", "32x32x20", "--speed", "1000",
                 cwd=tmp_path)
    assert "Watch it at http://127.0.0.1" in output and "All: 312 volumes" in output


def test_it_finds_its_dicom_parser(prefix, tmp_path):
    folder = write_all(tmp_path / "in", slice_files(small_run(tmp_path / "run.nii"), "ge"))
    run(prefix / "bin" / "boldloop", "convert", folder, "-o", tmp_path / "out.nii")
    assert nib.load(tmp_path / "out.nii").shape == nib.load(tmp_path / "run.nii").shape


def test_the_packages_service_names_its_program(prefix):
    unit, = prefix.rglob("*.service")
    assert unit == prefix / "lib/systemd/user/boldloop@.service"
    assert '\nExecStart="/usr/bin/boldloop" serve' in unit.read_text()


def test_systemd_finds_the_service_and_its_program_under_home(tmp_path):
    home = tmp_path / "a 100%home"
    run("cmake", "--install", ROOT / "build", "--prefix", f"{home.name}/.local", cwd=tmp_path)
    verify = ["systemd-analyze", "--user", "--man=no", "verify", "boldloop@study.service"]
    environment = {"PATH": os.defpath, "HOME": home, "XDG_RUNTIME_DIR": tmp_path}
    run(*verify, env=environment)
    (home / ".local/bin/boldloop").unlink()
    assert "not executable" in subprocess.run(verify, env=environment, capture_output=True,
                                              text=True).stderr


def test_the_manuals_links_hold(prefix):
    pages = list((prefix / "share" / "doc" / "boldloop").rglob("*.md"))
    assert len(pages) > 15
    for page in pages:
        for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / link if link else page
            assert target.exists(), (page.name, link)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-")
                                  for title in titles], (page.name, link, anchor)


def test_the_man_page_and_completion_know_every_command(prefix):
    def complete(*words):
        script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_boldloop "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return run("bash", "-c", script, "-", prefix / "share/bash-completion/completions/boldloop",
                   prefix / "bin" / "boldloop", *words).split()
    commands = {path.stem for path in (ROOT / "daemon" / "cli").glob("*.cpp")} - {"main", "command"}
    assert set(complete("")) == commands
    assert complete("ctl", "sto") == ["stop"]
    assert complete("serve", "--cons") == ["--console"]
    assert complete("train", "--set", "svm.k") == ["svm.kernel="]
    manual = run("zcat", prefix / "share" / "man" / "man1" / "boldloop.1.gz")
    assert set(re.findall(r"^\.SS (.*)", manual, re.M)) == commands


def test_a_plugin_builds_against_the_cmake_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 4.4)\nproject(site C)\nfind_package(boldloop REQUIRED)\n"
        f"add_library(site MODULE {prefix}/share/doc/boldloop/examples/site_plugin.c)\n"
        "target_link_libraries(site boldloop::plugin)\n")
    run("cmake", "-S", tmp_path, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert "libsite.so" in run(prefix / "bin" / "boldloop", "config", "--set",
                               f"plugins.libraries={tmp_path}/libsite.so")


def test_the_python_client_installs_with_pip(prefix, tmp_path):
    source = shutil.copytree(prefix / "share/doc/boldloop/tools/clients", tmp_path / "source")
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target",
        tmp_path / "site", source)
    assert str(tmp_path / "site") in run(
        sys.executable, "-c", "import boldloop_client; print(boldloop_client.__file__)",
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")}, cwd=tmp_path)
