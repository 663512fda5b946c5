"""`--scheduler`, on a real Dask cluster that listens on loopback only."""

import os
import socket
import sys
import time

import psutil
import pytest

from boundcheck.checks.running import workers

LOOPBACK = "127.0.0.1"


@pytest.fixture
def client(tmp_path):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        host=LOOPBACK,
        protocol="tcp://",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        # The scheduler serves HTTP even with no dashboard, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
        local_directory=str(tmp_path / ".dask"),
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_a_run_survives_a_killed_worker(client, start_command, write_claim, read_results):
    pids = client.run(os.getpid)
    sockets = [
        each for pid in (os.getpid(), *pids.values()) for each in psutil.Process(pid).net_connections()
    ]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {LOOPBACK}

    write_claim("right", "true")
    write_claim("wrong", "false", 'expect = "refuted"')
    options = ("--seeds", "3", "--effort", "quick", "--json", "results.json")
    process = start_command("check", ".", "--scheduler", client.scheduler.address, *options)
    while not (busy := [address for address, jobs in client.processing().items() if jobs]):
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    psutil.Process(pids[busy[0]]).kill()
    out, err = process.communicate(timeout=120)

    saved, results = read_results()
    assert process.returncode == 0, out + err
    assert busy[0] not in client.nthreads()
    assert not saved["partial"]
    assert {name: result["verdict"] for name, result in results.items()} == {
        "right": "holds",
        "wrong": "refuted",
    }
    assert all("Merged from 3 runs" in result["warnings"][-1] for result in results.values())


def test_workers_stop_when_their_client_is_stopped(client, start_command, write_claim):
    def running():
        return sum(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())

    claim = write_claim("endless", "unproved")
    process = start_command("check", claim, "--scheduler", client.scheduler.address, "--budget", "3600")
    while not running():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    process.terminate()
    assert process.wait(timeout=60) == 3
    # Each worker has one thread, so these run only once it is free.
    jobs = [client.submit(os.getpid, workers=[address], pure=False) for address in client.nthreads()]
    assert len({job.result(timeout=120) for job in jobs}) == 2


def test_a_scheduler_that_does_not_answer_is_bad_input(cli, write_claim, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as not_listening:
        not_listening.bind((LOOPBACK, 0))
        address = f"tcp://{LOOPBACK}:{not_listening.getsockname()[1]}"
        finished = cli("check", write_claim("right", "true"), "--scheduler", address)
    assert finished.status == 2
    assert f"no Dask scheduler answers at {address}" in finished.err


def test_without_dask_the_error_names_the_extra(cli, write_claim, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    finished = cli("check", write_claim("right", "true"), "--scheduler", "unused")
    assert finished.status == 2
    assert '".[dask]"' in finished.err
