"""The header and separator of a seed file, and the reasons to refuse one."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from headrace.core.errors import Diagnostic, ProjectError
from headrace.core.files import decode, read_bytes
from headrace.core.values import plural
from headrace.warehouses.connection import CsvFile

_SEPARATORS = ",;\t|"
_HEAD = 1 << 20


class Layout(NamedTuple):
    names: list[str]
    delimiter: str
    # Lines above the header.
    skipped: int
    # Cells in a row. More than there are names when rows end in spare separators.
    width: int
    quote: str = '"'


def inspect(file: CsvFile, warn: Callable[[Diagnostic], None] = lambda _: None) -> Layout:
    with open(file.path, "rb") as opened:
        text = decode(opened.read(_HEAD) + opened.readline(), file.shown)
    if "\0" in text:
        raise ProjectError("The file is not UTF-8 text.", file=file.shown, line=1)
    lines = io.StringIO(text, newline="").readlines()
    skipped = next((number for number, line in enumerate(lines) if line.strip()), None)
    if skipped is None:
        raise ProjectError("The file is empty; a seed needs a header row.", file=file.shown)
    delimiter = file.delimiter
    if lines[skipped].lower().startswith("sep=") and len(lines[skipped].strip("\r\n")) == 5:
        delimiter, skipped = lines[skipped][4], skipped + 1
    lines = lines[skipped:]
    delimiter = delimiter or _separator(lines)
    header, *rows = [row for row in _sample(lines, delimiter) if row] or [[""]]
    # Spaces around a name are part of it, as in dbt, unless names are not quoted.
    names = [name if name.strip() and not file.folds_names else name.strip() for name in header]
    while len(names) > 1 and not names[-1] and not _is_used(file, delimiter, len(names) - 1):
        names.pop()
    if len(names) > 1 and not names[0] and all(names[1:]):
        # A data frame's index is saved without a name. These are the names that dbt gives.
        names = ["a", *("a_2" if name == "a" else name for name in names[1:])]
        message = "The first column has no name, so it is called 'a'."
        warn(Diagnostic(message, "SeedUnnamedColumn", file.shown, skipped + 1))
    problem = None
    if "" in names or (rows and len(names) == 1 and all(len(row) > 1 for row in rows)):
        problem = "The first row does not name every column, so it cannot be the header."
    elif repeated := [name for name, n in Counter(map(str.lower, names)).items() if n > 1]:
        problem = f"The header names the column '{repeated[0]}' twice."
    if problem:
        hint = "Make the first row the header: remove any title, and give each column one name."
        raise ProjectError(problem, file=file.shown, line=skipped + 1, hint=hint)
    if padded := [name for name in names if name != name.strip()]:
        message = f"The column name '{padded[0]}' has spaces around it, which queries must repeat."
        hint = "Remove them from the header, or set quote_columns: false."
        warn(Diagnostic(message, "SeedPaddedName", file.shown, skipped + 1, hint=hint))
    single = (
        file.guesses_quote and "'" in text and '"' not in text and _quotes_singly(file, delimiter)
    )
    return Layout(names, delimiter, skipped, len(header), "'" if single else '"')


def _quotes_singly(file: CsvFile, delimiter: str) -> bool:
    """As for dbt: the file has no double quote, and its single quotes all wrap whole cells."""
    text, edge = "".join(_lines(file)), f"[^{re.escape(delimiter)}\r\n]"
    wrapped = re.compile(f"(?<!{edge})'(?:[^'\r\n]|'')*+'(?!{edge})")
    return '"' not in text and "'" not in wrapped.sub("", text)


def escapes_quotes(file: CsvFile) -> bool:
    """Whether quotes inside a cell may be written with a backslash."""
    return b'\\"' in read_bytes(file.path, file.shown, limited=False)


def rewrite(
    file: CsvFile, layout: Layout, destination: str, warn: Callable[[Diagnostic], None]
) -> Layout:
    """Write the rows again in a regular form, or say which line cannot be read."""
    width = len(layout.names)
    lines = _lines(file)[layout.skipped :]
    while not lines[-1].strip():
        lines.pop()
    reader = csv.reader(lines, delimiter=layout.delimiter, quotechar=layout.quote, strict=True)
    short, line = [], layout.skipped + 1
    with open(destination, "w", encoding="utf-8", newline="") as output:
        writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_ALL)
        try:
            for row in reader:
                if "".join(row[width:]).strip():
                    raise csv.Error(f"it has {len(row)} cells, and the header has {width}")
                # With one column, a blank line is how programs write a NULL.
                if width == 1 or len(row) > 1 or "".join(row).strip():
                    short += [line] * (len(row) < width)
                    writer.writerow(row[:width] + [""] * (width - len(row)))
                line = reader.line_num + layout.skipped + 1
        except csv.Error as error:
            raise ProjectError(
                f"Cannot read the row: {error}.", file=file.shown, line=line
            ) from None
    if short:
        message = f"Cells are missing from {plural(len(short), 'row')}, and load as NULL."
        warn(Diagnostic(message, "SeedShortRow", file.shown, short[0]))
    return Layout(layout.names, ",", 0, width)


def _lines(file: CsvFile) -> list[str]:
    text = decode(read_bytes(file.path, file.shown, limited=False), file.shown)
    return io.StringIO(text, newline="").readlines()


def _sample(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    try:
        yield from islice(csv.reader(lines, delimiter=delimiter), 50)
    except csv.Error:
        return


def _is_used(file: CsvFile, delimiter: str, index: int) -> bool:
    rows = csv.reader(_lines(file), delimiter=delimiter)
    try:
        return any(len(row) > index and row[index].strip() for row in rows)
    except csv.Error:
        return True


def _separator(lines: list[str]) -> str:
    """A comma, unless the header has none and another separator splits every row alike."""
    for candidate in _SEPARATORS:
        widths = [len(row) for row in _sample(lines, candidate) if "".join(row).strip()]
        if widths and widths[0] > 1 and (candidate == "," or len(set(widths)) == 1):
            return candidate
    return ","
