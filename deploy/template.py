"""The Flex Template's entry point. It turns the parameters in `metadata.json` into a job's graph, and does not wait."""

import argparse
import os
import sys

from podlake.cli.arguments import label
from podlake.cli.durations import duration
from podlake.lake import PodlakeError
from podlake.lake.storage.interface import BILLING_PROJECT
from podlake.pipelines import submit
from podlake.pipelines.jobs import EVERY


def _labels(text: str) -> dict[str, str]:
    return dict(label(part) for part in text.split(",") if part)


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--sources", required=True)
    parser.add_argument("--lake", required=True)
    parser.add_argument("--run_labels", type=_labels, default={})  # `--labels` is Dataflow's own.
    parser.add_argument("--loader")
    parser.add_argument("--recompute", choices=["true", "false"], default="false")
    parser.add_argument("--subscription")
    parser.add_argument("--every", type=duration, default=EVERY)
    parser.add_argument("--billing_project")
    args, beam_args = parser.parse_known_args()
    if args.billing_project:
        os.environ[BILLING_PROJECT] = args.billing_project
    try:
        submit(
            args.sources.split(","),
            args.lake,
            subscription=args.subscription or None,
            every=args.every,
            labels=args.run_labels,
            loader_patterns=[args.loader] if args.loader else [],
            recompute=args.recompute == "true",
            beam_args=["--sdk_location=container", *beam_args],
        )
    except PodlakeError as error:
        sys.exit(f"podlake: {error}")


if __name__ == "__main__":
    main()
