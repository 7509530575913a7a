"""A CSV file as spreadsheets and profilers save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

_MOST_BYTES = 64 << 20
_BLANKS = {"", "-", "n/a", "na", "#n/a", "nan", "null", "none"}
# By decimal mark: a number, perhaps with its thousands set apart.
_NUMBERS = {
    ".": re.compile(r"\+?([1-9]\d{0,2}([, ']\d{3})+|\d*)(\.\d*)?(e[-+]?\d+)?", re.IGNORECASE),
    ",": re.compile(r"\+?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d*)?(e[-+]?\d+)?", re.IGNORECASE),
}


@dataclass(frozen=True)
class Row:
    where: str
    """The file and line, for messages."""
    text: Mapping[str, str]
    numbers: Mapping[str, float]
    """Both by column, without blank cells."""


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    ignored: list[str]
    """The headings that mean nothing to the caller."""


def plain(heading: str) -> str:
    """A heading without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).lower().replace("μ", "u"))


def read_sheet(path: Path, columns: Mapping[str, str], key: str, numeric: Collection[str]) -> Sheet:
    """`columns` names the column of each plain heading. The header is the first row with `key`."""
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{path} is larger than {_MOST_BYTES >> 20} MiB: keep fewer rows")
    try:
        text = path.read_text("utf-8-sig")
        headings, records = _split(text, {h for h, name in columns.items() if name == key})
    except (UnicodeError, csv.Error) as error:
        raise ValueError(f"{path} cannot be read ({error}): save it as CSV in UTF-8") from None
    if not headings:
        raise ValueError(f"{path} has no column named {key}: add one, or save it as CSV in UTF-8")
    names = [columns.get(plain(heading)) for heading in headings]
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise ValueError(f"{path} has two columns for {twice[0]}: remove one")

    cells = {}
    for line, record in records:
        where = f"{path}, line {line}"
        if any(record[len(names) :]):
            raise ValueError(f"{where} has more cells than the header: quote those with a comma")
        row = {n: c for n, c in zip(names, record, strict=False) if n and c.lower() not in _BLANKS}
        if row and record != headings:
            cells[where] = row
    figures = {
        (where, n): unicodedata.normalize("NFKC", row[n])
        for where, row in cells.items()
        for n in row
        if n in numeric
    }
    values = _numbers(figures)
    return Sheet(
        [
            Row(where, row, {name: values[where, name] for name in row if name in numeric})
            for where, row in cells.items()
        ],
        [heading for heading, name in zip(headings, names, strict=True) if heading and not name],
    )


def _split(text: str, keys: set[str]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        records = ((reader.line_num, [cell.strip() for cell in record]) for record in reader)
        for _, record in records:
            if keys.intersection(map(plain, record)):
                return record, [(n, r) for n, r in records if r and not r[0].startswith("#")]
    return [], []


def _numbers(figures: Mapping[tuple[str, str], str]) -> dict[tuple[str, str], float]:
    """A file has one decimal mark, which all its figures together must settle."""
    point, comma = ({at: _number(text, mark) for at, text in figures.items()} for mark in _NUMBERS)
    reading = min(point, comma, key=lambda values: list(values.values()).count(None))
    both_fit = None not in point.values() and None not in comma.values()
    values = {}
    for (where, name), text in figures.items():
        value = reading[where, name]
        if value is None:
            raise ValueError(f"{where}: {name} is {text!r}; write a plain number such as 1234.5")
        if both_fit and "," in text:
            raise ValueError(
                f"{where}: {name} is {text!r}, where the comma may mark decimals or thousands; "
                "write it as 1.234 or as 1234"
            )
        values[where, name] = value
    return values


def _number(text: str, mark: str) -> float | None:
    digits = text.removesuffix("%").strip()
    if not _NUMBERS[mark].fullmatch(digits) or not re.match(r"\W*\d", digits):
        return None
    value = float(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(",", "."))
    return value / 100 if text.endswith("%") else value
