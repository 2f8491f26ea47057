"""The benchmarks' inputs. Each is made once, and kept in the work folder."""

from __future__ import annotations

import gzip
import json
import lzma
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import PODLAKE, must_run
from peers import ROOT, release_command

from podlake.schemas.proto.xspace_pb2 import Space

RECORDING = ROOT.parent / "shared/benchmarks/tf-cpu-3m-events.xplane.pb.xz"
PUBLIC = ROOT.parent / "shared/profiles"
KINETO = PUBLIC / "kineto-rocm-4ranks/rank0.json.gz"
_MODEL = "--layers 32 --ops 200"
_IDS = ("External id", "correlation", "Sequence number", "Ev Idx")


def _repeat_trace(source: Path, target: Path, times: int) -> None:
    """Write a trace's events again and again, with later times, ids and step numbers, laid out as Kineto does."""
    trace = json.loads(gzip.decompress(source.read_bytes()))
    events = trace.pop("traceEvents")
    spans = [event for event in events if event["ph"] == "X"]
    length = round(max(event["ts"] + event["dur"] for event in spans) - min(event["ts"] for event in spans)) + 50

    def moved(event: dict[str, Any], turn: int) -> str:
        event = event | {"ts": round(event["ts"] + turn * length, 3)}
        if (name := event["name"].partition("ProfilerStep#"))[1]:
            event["name"] = f"ProfilerStep#{int(name[2]) + 3 * turn}"
        if "id" in event:
            event["id"] += turn * 10**6
        if "args" in event:
            event["args"] = {
                key: value + turn * 10**6 if key in _IDS else value for key, value in event["args"].items()
            }
        return json.dumps(event)

    with target.open("w") as file:
        file.write(json.dumps(trace)[:-1] + ',\n"traceEvents": [\n')
        for turn in range(times):
            lines = (moved(event, turn) for event in events if not turn or event["ph"] != "M")
            file.write(",\n" * bool(turn) + ",\n".join(lines))
        file.write("\n]}\n")


class Inputs:
    def __init__(self, work: Path) -> None:
        self.work = work.resolve()

    def _kept(self, name: str, make: Callable[[Path], object]) -> Path:
        folder, draft = self.work / name, self.work / f"{name}.part"
        if not folder.exists():
            print(f"making {name}", file=sys.stderr)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            make(draft)
            draft.rename(folder)
        return folder

    def pod(self, hosts: int, steps: int, options: str = _MODEL) -> Path:
        words = ["--hosts", str(hosts), "--steps", str(steps), *options.split()]
        simulator = ROOT / "examples/make_pod.py"
        return self._kept("pod" + "".join(words), lambda folder: must_run(sys.executable, simulator, folder, *words))

    def a(self) -> Path:
        """A real recording of 106 MB; without it, one simulated host of that size."""
        if not RECORDING.exists():
            return self.pod(1, 112)
        return self._kept("A", lambda to: (to / "host0.xplane.pb").write_bytes(lzma.decompress(RECORDING.read_bytes())))

    def b(self) -> Path:
        return self.pod(8, 20)

    def c(self) -> Path:
        """A real PyTorch trace of three steps on a GPU, repeated to 90."""
        return self._kept("C", lambda to: _repeat_trace(KINETO, to / "rank0.pt.trace.json", 30))

    def past_2_gib(self) -> Path:
        """One file of 2.2 GB, nearly all events. Files put end to end are one, with the chips of them all."""

        def make(folder: Path) -> None:
            with (folder / "host0.xplane.pb").open("wb") as whole:
                for steps in (1050, 1050, 200):
                    whole.write((self.pod(1, steps) / "host0.xplane.pb").read_bytes())

        return self._kept("past-2-gib", make)

    def public_xplanes(self) -> Path:
        """The public profiles, less the traces in JSON."""
        traces = shutil.ignore_patterns("*.json*")
        return self._kept("xplanes", lambda to: shutil.copytree(PUBLIC, to, ignore=traces, dirs_exist_ok=True))

    def tiny_trace(self) -> Path:
        """A PyTorch trace so small that reading it is all start-up."""
        source = KINETO.parent.with_name("kineto-dlrm-8ranks").glob("worker0*")
        return self._kept("tiny-trace", lambda to: _repeat_trace(next(source), to / "rank0.pt.trace.json", 1))

    def tiny(self) -> Path:
        """So small that its ingest is all start-up."""
        return self.pod(1, 2, "--layers 1 --ops 4")

    def examples(self) -> Path:
        """The repository's real xplanes."""
        return self._kept("examples", lambda to: shutil.copytree(ROOT / "examples/profiles", to, dirs_exist_ok=True))

    def fleet(self, runs: int, hosts: int) -> Path:
        """Each run repeats the hosts of one of the real examples."""
        recorded = [sorted(folder.iterdir()) for folder in sorted(self.examples().iterdir())]

        def make(folder: Path) -> None:
            for run in range(runs):
                files = recorded[-1 - run % len(recorded)]
                (folder / f"run{run}").mkdir()
                for host in range(hosts):
                    os.link(files[host % len(files)], folder / f"run{run}/host{host}.xplane.pb")

        return self._kept(f"fleet-{runs}x{hosts}", make)

    def torch_fleet(self, runs: int) -> Path:
        """Each run is the same small, real trace of PyTorch's on a CPU."""

        def make(folder: Path) -> None:
            for run in range(runs):
                (folder / f"run{run}").mkdir()
                shutil.copy(ROOT / "tests/recordings/torch.pt.trace.json.gz", folder / f"run{run}")

        return self._kept(f"torch-fleet-{runs}", make)

    def mixed_fleet(self, runs: int, hosts: int) -> Path:
        """Runs of real CPU profiles and of small simulated TPU hosts, in turn. No file is a duplicate."""
        real = sorted((ROOT / "examples/profiles").glob("tf-*/*.xplane.pb"))
        simulated = sorted(self.pod(hosts, 6, "--chips 2 --layers 2 --ops 8 --slow-host 1").glob("*.xplane.pb"))

        def make(folder: Path) -> None:
            for run in range(runs):
                (folder / f"run{run}").mkdir()
                for host in range(hosts):
                    file = simulated[host] if run % 2 else real[run // 2 % len(real)]
                    name = Space(hostnames=[f"{run}-{host}".encode()]).SerializeToString()
                    (folder / f"run{run}/host{host}.xplane.pb").write_bytes(file.read_bytes() + name)

        return self._kept(f"mixed-{runs}x{hosts}", make)

    def lake(self, source: Path, *, of_release: bool = False) -> Path:
        podlake = release_command() if of_release else [PODLAKE]

        def make(folder: Path) -> None:
            must_run(*podlake, "ingest", source, "--lake", folder)
            must_run(*podlake, "compact", "--lake", folder, "--grace", "0s")

        return self._kept(f"{'release-' * of_release}lake-{source.name}", make)
