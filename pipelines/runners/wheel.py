"""The installed varitext as a wheel, for workers whose image lacks it. No source tree and no registry is needed."""

import base64
import hashlib
import importlib
import zipfile
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

import varitext
from varitext.errors import UserError
from varitext.formats.names import format_of
from varitext.job.description import Job
from varitext.kernel.resolving import asks_llm

_PACKAGES = ("varitext", "transforms", "pipelines")
_STORES = {"gs": "gcsfs", "gcs": "gcsfs", "s3": "s3fs", "s3a": "s3fs", "http": "aiohttp", "https": "aiohttp"}


def optional_packages(job: Job, inputs: Sequence[str]) -> set[str]:
    """Those of varitext's extras that this job's workers need."""
    settings, llm = job.settings, asks_llm(job.settings)
    urls = [job.output, *inputs, settings.lexicon, settings.policy, settings.llm_cache if llm else None]
    needed = {package for scheme, package in _STORES.items() for url in urls if url and url.startswith(f"{scheme}://")}
    if "excel" in (job.read_options.format or format_of(url) for url in inputs):
        needed.add("python-calamine")
    return needed | ({"openai"} if llm and settings.llm_url else set())


def build_wheel(folder: Path, also: Iterable[str] = ()) -> Path:
    """It requires the releases that are installed here, and those of the packages `also`, so that workers agree."""
    name, files = f"varitext-{varitext.__version__}", {}
    for package in _PACKAGES:
        root = Path(importlib.import_module(package).__path__[0])
        for path in sorted(root.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                files[path.relative_to(root.parent).as_posix()] = path.read_bytes()
    core = [wanted for wanted in metadata.requires("varitext") or () if "extra ==" not in wanted]
    pins = [f"Requires-Dist: {_pinned(Requirement(wanted))}" for wanted in sorted({*core, *also})]
    head = ["Metadata-Version: 2.1", "Name: varitext", f"Version: {varitext.__version__}"]
    files[f"{name}.dist-info/METADATA"] = _text([*head, *pins])
    files[f"{name}.dist-info/WHEEL"] = _text(["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"])
    record = [f"{path},sha256={_digest(data)},{len(data)}" for path, data in files.items()]
    files[f"{name}.dist-info/RECORD"] = _text([*record, f"{name}.dist-info/RECORD,,"])

    wheel = folder / f"{name}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for inside, data in files.items():
            archive.writestr(inside, data)
    return wheel


def _pinned(wanted: Requirement) -> str:
    try:
        # A build such as torch's 2.6.0+cpu is not on PyPI.
        return f"{wanted.name}=={Version(metadata.version(wanted.name)).public}"
    except metadata.PackageNotFoundError:
        raise UserError(f"The workers need {wanted.name}, in this machine's version. Install it here.") from None


def _text(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
