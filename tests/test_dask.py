import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from conftest import ask
from fleet import FLEET, FRAGILE, POD, POD_VERDICT, POISON, VERDICT, clean_holdings, holdings, sign_in, upload
from traces import steady

from podlake.cli.main import main
from podlake.pipelines import ingest, remove
from podlake.transforms.tools import TOOLS, Tool

FILES = FLEET | POD | {f"green/h{number}.xplane.pb": steady(100 + number) for number in range(2)}


@pytest.mark.slow
def test_two_workers_share_the_files_and_one_is_killed_midway(bucket, tmp_path):
    from distributed import LocalCluster

    logs, lake = upload(bucket, FILES | {"bad/a.xplane.pb": POISON}, "logs/"), f"gs://{bucket.name}/lake"
    tools = [*TOOLS, FRAGILE, Tool("witness", (), partial(sign_in, tmp_path))]
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **on_loopback) as cluster, ThreadPoolExecutor(1) as pool:
        workers = {nanny.pid for nanny in cluster.workers.values()}
        flags = ["--runner=DaskRunner", f"--dask_client_address={cluster.scheduler_address}"]
        job = pool.submit(ingest, logs, lake, tools=tools, beam_args=flags)
        while {int(file.stem) for file in tmp_path.glob("*.waiting")} != workers:
            assert not job.done(), job.result()
            time.sleep(0.05)
        os.kill(workers.pop(), signal.SIGKILL)
        (tmp_path / "go").touch()
        summary = job.result()
    assert summary.read == {"ok": 9, "rejected": 2}
    assert [code for _, code, _ in summary.errors] == ["crashed", "empty_file"]
    remove("bad", lake)
    assert holdings(lake) == clean_holdings(FILES)
    assert ask(lake, VERDICT) == POD_VERDICT


@pytest.mark.parametrize(("flags", "cause"), [([], "name the Dask cluster"), (["--dask_client_adress=x"], "adress")])
def test_mistakes_get_one_line(tmp_path, capsys, flags, cause):
    (tmp_path / "a.xplane.pb").touch()
    assert main(["ingest", str(tmp_path), "--lake", str(tmp_path / "lake"), "--runner=DaskRunner", *flags]) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
