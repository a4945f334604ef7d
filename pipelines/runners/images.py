"""What the name of a worker image says of its contents. Nothing else can be known of it before a job starts."""

import re
import sys

import varitext
from varitext.errors import UserError

_BEAMS_OWN = re.compile(r"beam_python(?P<Python>\d\.\d+)_sdk[^:@/]*(?::(?P<Beam>\d+\.\d+\.\d+))?")
_IN_A_TAG = {
    "varitext": r"^varitext(\d+\.\d+\.\d+)",
    "Beam": r"(?:^|-)beam(\d+\.\d+\.\d+)",
    "Python": r"(?:^|-)py(\d\.\d+)",
}


def holds_varitext(image: str | None) -> bool:
    return image is not None and not _BEAMS_OWN.search(image)


def versions() -> dict[str, str]:
    from apache_beam import __version__ as beam

    return {"varitext": varitext.__version__, "Beam": beam, "Python": "{}.{}".format(*sys.version_info)}


def tag(kind: str) -> str:
    """For an image that matches this installation. `kind` is cpu or gpu."""
    return "varitext{varitext}-beam{Beam}-py{Python}".format(**versions()) + f"-{kind}"


def check_image(image: str, gpu: bool) -> None:
    label = image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    if match := _BEAMS_OWN.search(image):
        named = match.groupdict()
    else:
        named = {name: found[1] for name, pattern in _IN_A_TAG.items() if (found := re.search(pattern, label))}
    here = versions()
    if other := [
        f"{name} {value}, not {here[name]}" for name, value in named.items() if value not in (None, here[name])
    ]:
        raise UserError(
            f"The image {image} has other versions than this machine: {'; '.join(other)}. "
            "Build one that matches with deploy/dataflow-deploy."
        )
    if gpu and label.endswith("-cpu"):
        raise UserError(f"The image {image} is for CPUs, and the job asks for a GPU. Give the GPU image.")
