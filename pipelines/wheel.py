"""Packs the podlake that is running into a wheel, so that workers without an image of ours get the same code."""

from __future__ import annotations

import base64
import hashlib
import zipfile
from importlib import metadata, resources
from pathlib import Path

_PACKAGES = ("cli", "lake", "pipelines", "report", "schemas", "sql", "transforms")
_WHEEL = "Wheel-Version: 1.0\nGenerator: podlake\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel(folder: str) -> str:
    """Write the wheel into a folder, and give its path.

    It is put together by hand, since an installed package has no `pyproject.toml` that a build tool could start from.
    """
    version = metadata.version("podlake")
    files = {
        f"podlake/{package}/{path.relative_to(root).as_posix()}": path.read_bytes()
        for package in _PACKAGES
        for root in [Path(str(resources.files(f"podlake.{package}")))]
        for path in sorted(root.rglob("*"))
        if path.is_file() and "__pycache__" not in path.relative_to(root).parts
    }
    info = f"podlake-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {need}\n" for need in metadata.requires("podlake") or [] if "extra" not in need)
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: podlake\nVersion: {version}\n{needs}".encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    record = "".join(f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    wheel = f"{folder}/podlake-{version}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel


def _digest(content: bytes) -> str:
    """A file's hash as a wheel's RECORD states it."""
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
