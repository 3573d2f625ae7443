"""`irpy fuzz`: findings, resuming, and Dask."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

FUZZ = [sys.executable, "-m", "irpy", "fuzz"]
WRONG = "--target=sed s/ashr/lshr/"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def findings(folder):
    return sorted(path.name for path in folder.glob("findings/*/*.ll"))


def checked(folder):
    return json.loads((folder / "campaign.json").read_text())["checked"]


def test_our_own_passes_and_engines_give_no_finding(tmp_path):
    done = subprocess.run([*FUZZ, tmp_path, "--programs=520"], **PIPES)
    assert (done.returncode, done.stdout, checked(tmp_path)) == (0, "", 520)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("findings").glob("*.ll")), ids=lambda it: it.stem
)
def test_what_a_campaign_found_stays_fixed(path):
    done = subprocess.run([*FUZZ, "--replay", path], **PIPES)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_killed_campaign_resumes_and_its_findings_reproduce(tmp_path):
    whole, resumed, options = tmp_path / "whole", tmp_path / "resumed", [WRONG, "--programs=1000", "-j1"]
    assert subprocess.run([*FUZZ, whole, *options], **PIPES).returncode == 1
    with subprocess.Popen([*FUZZ, resumed, *options], **PIPES) as process:
        process.stderr.readline()
        process.kill()
    subprocess.run([*FUZZ, resumed, "--programs=1000"], **PIPES)
    assert findings(resumed) == findings(whole) and checked(resumed) == checked(whole)
    finding = next(whole.glob("findings/*/*.ll"))
    command = shlex.split(finding.read_text().splitlines()[0].partition(": ")[2])
    done = subprocess.run([sys.executable, "-m", *command], cwd=finding.parent, **PIPES)
    assert done.returncode == 1 and "lshr" in done.stdout


def test_a_folder_of_the_first_format_opens_and_keeps_its_plan(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "campaign")
    earlier = findings(folder)
    assert subprocess.run([*FUZZ, folder, "--programs=1000"], **PIPES).returncode == 1
    assert checked(folder) > 68 and set(earlier) <= set(findings(folder))
    for path in Path(__file__).with_name("format1").glob("findings/*/3.ll"):
        assert "lshr" in subprocess.run([*FUZZ, "--replay", WRONG, path], **PIPES).stdout
    assert "was begun with" in subprocess.run([*FUZZ, folder, "--target=dce"], **PIPES).stderr


def test_a_dask_cluster_that_loses_a_worker(tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        options = ["--target=dce", "--programs=2000", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen([*FUZZ, tmp_path, *options], **PIPES) as process:
            process.stderr.readline()
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
            process.communicate()
    assert (process.returncode, checked(tmp_path)) == (0, 2000)


def test_ctrl_c_does_not_wait_for_the_batch(tmp_path):
    os.mkfifo(started := tmp_path / "started")
    target = shlex.join(["sh", "-c", 'echo > "$0"; sleep 60', str(started)])
    with subprocess.Popen([*FUZZ, tmp_path, "--target", target, "--timeout=1000", "-j1"], **PIPES) as process:
        started.read_text()
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(50) == 130
        finally:
            process.kill()


def test_minutes_end_a_campaign_on_a_cluster_with_no_worker(tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        options = ["--target=dce", "--minutes=0.01", "--scheduler", cluster.scheduler_address]
        done = subprocess.run([*FUZZ, tmp_path, *options], **PIPES, timeout=120)
    assert done.returncode == 1
    assert "it has no worker" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "campaign.json").exists()


def test_a_process_with_many_open_files(tmp_path):
    script = """
import os, resource, runpy
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
files = [open(os.devnull) for _ in range(1100)]
runpy.run_module("irpy", run_name="__main__")"""
    done = subprocess.run([sys.executable, "-c", script, "fuzz", tmp_path, "--target=dce", "--programs=3"])
    assert (done.returncode, checked(tmp_path)) == (0, 3)
