"""`--report` and `--save`, and `kernelfarm show`, which opens what was saved."""

from pathlib import Path
from typing import Annotated

import typer

from kernelfarm.cli.output import JsonOption, console, errors, print_json
from kernelfarm.results.result import Result
from kernelfarm.tuning.comparison import Comparison
from kernelfarm.tuning.loading import load
from kernelfarm.tuning.trials import Sweep

ReportOption = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE", dir_okay=False, help="Write an HTML report."),
]
SaveOption = Annotated[
    Path | None,
    typer.Option(
        "--save", metavar="FILE", dir_okay=False, help="Save it all, for `kernelfarm show`."
    ),
]


def keep(subject: Result | Comparison | Sweep, report: Path | None, save: Path | None) -> None:
    if save:
        errors.print(f"saved {subject.save(save)}", soft_wrap=True)
    if report:
        errors.print(f"wrote {subject.report(report)}", soft_wrap=True)


def show(
    file: Annotated[Path, typer.Argument(help="A file from --save or from save().")],
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a saved result, comparison or sweep."""
    subject = load(file)
    keep(subject, report, None)
    print_json(subject.to_json()) if as_json else console.print(subject)
