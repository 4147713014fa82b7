"""The options of --measure, which `bisect` and `compare` share."""

import click

from triage.cli.options.general import option_group, regex
from triage.jobs.benchmark import MeasureOptions
from triage.measure.estimate import FEWEST_ROUNDS
from triage.measure.sampler import MOST_RUNS

measure_options = option_group(
    "measuring",
    MeasureOptions,
    click.option(
        "--measure",
        metavar="CMD",
        help="Run this benchmark in turn in the built checkouts, and compare the last number that it prints.",
    ),
    click.option(
        "--metric", type=regex, help="Take the number from this expression's first group, or name benchmarks."
    ),
    click.option("--higher-is-better", is_flag=True, help="The number is a score, or a rate with no unit."),
    click.option(
        "--warmup",
        type=click.IntRange(0, 100),
        metavar="N",
        help="Leave out the first N runs of each build. Default: 1.",
    ),
    click.option(
        "--max-runs",
        type=click.IntRange(FEWEST_ROUNDS, 500),
        metavar="N",
        help=f"The most runs of a commit in one comparison. Default: {MOST_RUNS} for --measure.",
    ),
)
