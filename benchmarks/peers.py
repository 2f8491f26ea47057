"""Installs other tools and the frameworks into environments of their own, so that they do not change podlake's."""

from __future__ import annotations

import compileall
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_PINS = ROOT / "constraints.txt"
RELEASE = "51e108f"
_FRAMEWORKS = (
    "jax==0.10.2",
    "flax==0.12.8",
    "grain==0.2.19",
    "keras==3.16.0",
    "tensorflow-cpu==2.22.0",
    "torch==2.13.0",
    "transformers==5.27.1",
    "accelerate==1.16.0",
    "lightning==2.6.6",
)


def _python_with(folder: Path, *arguments: str) -> Path:
    """The Python of an environment with some packages, made unless it is up to date."""
    python, done, wanted = folder / "bin/python", folder / "installed", f"{arguments}\n{_PINS.read_text()}"
    if not done.exists() or done.read_text() != wanted:
        venv.create(folder, with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments], check=True
        )
        done.write_text(wanted)
    return python


def peer_python() -> Path:
    """A Python with XProf and xprof-rs."""
    return _python_with(ROOT / ".venv-peers", "-c", str(_PINS), "xprof", "xprof-rs")


def release_command() -> list[object]:
    """The `podlake` of the last release, from git's history, with the packages of this environment."""
    folder = ROOT / "build" / f"release-{RELEASE}"
    if not folder.exists():
        shutil.rmtree(draft := folder.with_suffix(".part"), ignore_errors=True)
        draft.mkdir(parents=True)
        archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", draft], input=archive, check=True)
        compileall.compile_dir(draft.rename(folder), quiet=1)
    start = "import sys; from podlake.cli.main import main; sys.exit(main())"
    return ["env", f"PYTHONPATH={folder / '.typing'}", sys.executable, "-P", "-c", start]


def hta_python() -> Path:
    """A Python with Holistic Trace Analysis, and other JSON parsers. HTA would bring all of JupyterLab along."""
    folder = ROOT / ".venv-hta"
    python = _python_with(folder, "pandas<3", "plotly", "networkx", "psutil", "pyyaml", "ijson", "orjson", "pysimdjson")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-deps", "HolisticTraceAnalysis==0.5.0"], check=True)
    return python


def frameworks_python() -> Path:
    """A Python with JAX, Flax, Grain, Keras, TensorFlow, PyTorch and its libraries, for recording real jobs."""
    return _python_with(ROOT / ".venv-frameworks", *_FRAMEWORKS)
