"""Check an output against its manifest: digests, counts, unique ids, parents and weights."""

import argparse
import json

from varitext.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="The output of `varitext run`: a path, or an s3:// or gs:// URL.")
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")


def main(args: argparse.Namespace) -> int:
    from varitext.output.verify import verify

    try:
        findings = verify(args.folder)
    except OSError as error:
        raise UserError(f"{args.folder} cannot be read: {error}. Check the path and your access to it.") from None
    if args.json:
        print(json.dumps({"ok": not findings.problems} | vars(findings)))
    elif findings.problems:
        print(f"{findings.output} is not sound:", *findings.problems, sep="\n  ")
        print("Repeat the `varitext run` that made it, which repairs shards and finishes a commit.")
    else:
        print(f"{findings.output} is sound: {findings.rows:,} rows in {findings.shards:,} shards.")
    return 1 if findings.problems else 0
