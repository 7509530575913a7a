"""`--report` and `--save`, and `kernelfarm show`, which opens what was saved."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from kernelfarm.cli.output import JsonOption, console, errors, print_json
from kernelfarm.results.result import Result
from kernelfarm.tuning.comparison import Comparison
from kernelfarm.tuning.loading import load
from kernelfarm.tuning.trials import Sweep


def _writable(path: Path | None) -> Path | None:
    """Refuses a bad path before the run, whose results would else be lost."""
    if path and not (target := path.expanduser().resolve()).exists():
        folder = next(parent for parent in target.parents if parent.exists())
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise typer.BadParameter(f"cannot write in {folder} ({error.strerror})") from None
    return path


ReportOption = Annotated[
    Path | None,
    typer.Option(
        "--report", metavar="FILE", dir_okay=False, callback=_writable, help="Write an HTML report."
    ),
]
SaveOption = Annotated[
    Path | None,
    typer.Option(
        "--save",
        metavar="FILE",
        dir_okay=False,
        callback=_writable,
        help="Save it all, for `kernelfarm show`.",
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
