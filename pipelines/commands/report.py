"""Write one self-contained HTML page about a finished run."""

import argparse
import posixpath
import sys

from varitext.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="The output of `varitext run`: a path, or an s3:// or gs:// URL.")
    parser.add_argument("--output", metavar="PAGE", required=True, help="The page to write, such as report.html.")


def main(args: argparse.Namespace) -> int:
    from varitext import storage
    from varitext.dataset.view import Dataset
    from varitext.output.snapshot import read_latest
    from varitext.report.page import render

    url, folder = storage.full_url(args.output), storage.full_url(args.folder)
    filesystem, path = storage.locate(url)
    if filesystem.isdir(path):
        raise UserError(f"{url} is a folder. Give --output the name of a page, such as report.html.")
    if not path.lower().endswith((".html", ".htm")) and filesystem.isfile(path) and filesystem.size(path):
        raise UserError(f"{url} exists and is not named like a page. Give --output a name that ends in .html.")
    page = read_latest(folder, lambda snapshot: render(Dataset.of(snapshot)))
    try:
        if storage.is_local(url):
            filesystem.makedirs(posixpath.dirname(path), exist_ok=True)
        filesystem.pipe_file(path, page.encode())
    except OSError as error:
        raise UserError(f"{url} cannot be written: {error.strerror or error}. Give another --output.") from None
    print(f"Wrote {url}")
    if url.startswith(f"{folder}/") and not url.removeprefix(f"{folder}/").startswith(("_", ".")):
        print(
            f"pandas would take this page for a shard of {folder}. Move it, or name it _report.html.", file=sys.stderr
        )
    return 0
