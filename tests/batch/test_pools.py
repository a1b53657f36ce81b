import os
import signal
import socket
import subprocess
import sys

import pytest
from batch_samples import assert_same_results, read_shards, tag, write_texts

from spacy_taskoov.batch import pools, run, worker
from spacy_taskoov.batch.shards import Shards
from spacy_taskoov.errors import TaskoovError


@pytest.fixture
def job(ner_folder, tmp_path):
    """A job's model and inputs. One record is broken."""
    files = [write_texts(tmp_path / f"{seed}.jsonl", 150, seed) for seed in (1, 2)]
    with files[0].open("a") as file:
        file.write("{broken\n")
    return ner_folder, *files


def assert_as_in_one_process(job, folder):
    assert "Left out 1 record" in str(tag(*job, "-o", folder.parent / "single").exception)
    assert_same_results(folder, folder.parent / "single")


def test_local_workers_match_one_process_and_the_parent_loads_no_library(job, tmp_path):
    script = (
        "import sys; from spacy_taskoov.batch import chunks; chunks.CHUNK_CHARACTERS = 1000\n"
        "from spacy_taskoov.cli import main\n"
        "try: main()\n"
        "finally: print({'spacy', 'torch', 'distributed'} & set(sys.modules))"
    )
    arguments = ["tag", *job, "-o", tmp_path / "out", "--workers", "2"]
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert "Left out 1 record" in done.stderr and done.stdout == "set()\n"
    assert_as_in_one_process(job, tmp_path / "out")


def test_a_dead_local_worker_is_reported():
    with pytest.raises(TaskoovError, match="worker process died"), pools.local_workers(2) as pool:
        pool.submit(os._exit, 1).result()


def test_a_cluster_loses_nothing_when_a_worker_is_killed(job, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    write, written = Shards.write, []

    def kill_after_the_third(self, name, tagged):
        write(self, name, tagged)
        written.append(name)
        if len(written) == 3:
            loads = client.run(lambda: (worker._engine.cache_info().misses, os.getpid()))
            victims.append(max(loads.values())[1])
            os.kill(victims[0], signal.SIGKILL)

    monkeypatch.setattr(Shards, "write", kill_after_the_third)
    victims = []
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path / "dask",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        result = tag(*job, "-o", tmp_path / "out", "--scheduler", cluster.scheduler_address)
        loads = client.run(lambda: (worker._engine.cache_info().misses, os.getpid())).values()
    assert "Left out 1 record" in str(result.exception)
    assert victims[0] not in [pid for _, pid in loads]
    assert max(count for count, _ in loads) == 1
    assert len(written) == len(set(written)) > 10
    assert [row["id"] for row in read_shards(tmp_path / "out")] == [*range(150)] * 2
    assert_as_in_one_process(job, tmp_path / "out")


def test_a_scheduler_that_does_not_answer_is_reported(job, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = tag(*job, "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert "cannot be reached" in str(result.exception)


def test_a_worker_with_another_pipeline_is_refused(job, tmp_path, monkeypatch):
    def other(job, method, *arguments):
        result = worker.call_engine(job, method, *arguments)
        return result._replace(fingerprint="other") if method == "tag" else result

    monkeypatch.setattr(run, "call_engine", other)
    assert "not the same on every worker" in str(tag(*job, "-o", tmp_path / "out").exception)
    assert read_shards(tmp_path / "out") == []


def test_a_job_gives_up_when_every_worker_is_lost(job, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(pools, "_LOST_SECONDS", 0.2)
    monkeypatch.setattr(pools, "_POLL_SECONDS", 0.05)
    write = Shards.write

    def lose_the_worker(self, name, tagged):
        write(self, name, tagged)
        cluster.sync(only.close)

    monkeypatch.setattr(Shards, "write", lose_the_worker)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
    ) as cluster:
        only = cluster.workers[0]
        result = tag(*job, "-o", tmp_path / "out", "--scheduler", cluster.scheduler_address)
    assert "Every worker is lost. Waiting 0.2 seconds" in result.stderr
    assert "no workers for 0.2 seconds" in str(result.exception)
    assert 0 < len(read_shards(tmp_path / "out")) < 300
