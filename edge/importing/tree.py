"""Work out from their paths whose the files in a folder tree are. What is unclear is refused, not guessed."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from edge import names
from edge.capture.folder_files import list_folder
from edge.document.claims import as_kind
from edge.errors import InkgateError
from edge.importing.entries import ImportEntry, either
from edge.importing.pattern import NamePattern
from edge.verdict import Kind

SUBFOLDERS = "{name}/*"
DATE = re.compile(r"(19|20)\d\d([-_. ]?[01]\d([-_. ]?[0-3]\d)?)?|\d\d?[-_.]\d\d?[-_.](19|20)\d\d")
COPY_MARK = re.compile(r"copy of .+|.+(\(\d+\)|[ _-]copy( \d+)?)", re.IGNORECASE)  # as file managers add them
SAMPLE_NUMBER = re.compile(r"[ _-]\(?\d{1,2}\)?$")  # the ending of NAME_1 or NAME (2)
COUNTER = re.compile(r"\d{1,4}")  # a file of this name is numbered, even if somebody has that id


class FolderTree(NamedTuple):
    """What was found below the folder to import."""

    entries: list[ImportEntry]
    left_alone: int
    """How many files were passed over: hidden files, links, and what scanners write beside their scans."""


def read_tree(top: Path, pattern: str | None, kind: Kind, enrolled: Collection[str]) -> FolderTree:
    """Return an entry for each scan below `top`, in the order of their paths.

    Without a pattern, each subfolder is a person. Raises InkgateError if the tree does not plainly look like that.
    `enrolled` are the names that the desk knows already.
    """
    try:
        listing = list_folder(str(top))
    except OSError as error:
        raise InkgateError(f"Cannot read {top}: {error.strerror}") from error
    if listing.closed:
        raise InkgateError(f"Cannot read {listing.closed[0]}")
    paths = sorted((PurePosixPath(file).relative_to(top) for file in listing.files), key=_counting_order)
    if not paths:
        raise InkgateError(f"{top} holds no scans. Hidden files and links do not count")
    if pattern is None:
        _require_plain_subfolders(top, paths, kind)
    name_pattern = NamePattern(SUBFOLDERS if pattern is None else pattern)
    if not any(name_pattern.possible_names(path) for path in paths):
        raise InkgateError(f"No file in {top} fits --names '{name_pattern.text}'. The first is {paths[0]}")

    entries = [_entry(top, path, name_pattern) for path in paths]
    names_in_tree = [entry.name for entry in entries if entry.name]
    spellings = defaultdict[str, set[str]](set)
    for name in (*enrolled, *names_in_tree):
        spellings[name.casefold()].add(name)
    for index, (entry, path) in enumerate(zip(entries, paths, strict=True)):
        if not entry.name:
            continue
        if doubt := _doubt(entry.name, path, spellings, kind, enrolled):
            entries[index] = entry.doubted(doubt)
    return FolderTree(entries, listing.left_alone)


def _counting_order(path: PurePosixPath) -> list[str | int]:
    """2.png comes before 10.png. The order matters, since the newest references are the ones that are used."""
    pieces = re.split(r"([0-9]+)", str(path))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _require_plain_subfolders(top: Path, paths: Sequence[PurePosixPath], kind: Kind) -> None:
    """Raise InkgateError, with patterns to try, unless the scans all lie in subfolders that can be people."""
    unclear = f"It is not clear whose the files in {top} are"
    if loose := [path for path in paths if len(path.parts) == 1]:
        raise InkgateError(
            f"{unclear}: {loose[0]} lies in no subfolder. Give --names '{{name}}' if the person is {loose[0].stem}, "
            f"--names '{{name}}_#' for files such as NAME_1, or --names '{SUBFOLDERS}' to take only the subfolders. "
            "If all are one person's, use `inkgate enroll NAME FILE...`"
        )
    if deep := [path for path in paths if len(path.parts) > 2]:
        first, second, *_ = deep[0].parts
        raise InkgateError(
            f"{unclear}: {deep[0]} lies several folders deep. Give --names '{{name}}/**' if the person is {first}, "
            f"or --names '*/{{name}}/**' if it is {second}"
        )
    folders = {path.parts[0] for path in paths}
    are_dates = kind != "banknote" and all(DATE.fullmatch(folder) for folder in folders)
    are_kinds = any(as_kind(folder) or as_kind(folder.removesuffix("s")) for folder in folders)
    if are_dates or are_kinds:
        raise InkgateError(
            f"{unclear}: the subfolders look like dates or kinds. Give --names '{SUBFOLDERS}' if {paths[0]} is from "
            f"{paths[0].parts[0]}, or --names '*/{{name}}' if it is from {paths[0].stem}"
        )


def _entry(top: Path, path: PurePosixPath, pattern: NamePattern) -> ImportEntry:
    entry = ImportEntry(str(top / path), top / path, "")
    possible_names = pattern.possible_names(path)
    if not possible_names:
        return entry.doubted(f"The path does not fit --names '{pattern.text}'")
    if len(possible_names) > 1:
        return entry.doubted(f"By --names '{pattern.text}', the person could be {either(possible_names)}")
    return entry._replace(name=possible_names.pop())


def _doubt(
    name: str, path: PurePosixPath, spellings: dict[str, set[str]], kind: Kind, enrolled: Collection[str]
) -> str:
    """Why the file may not be this person's; empty if there is no doubt.

    `spellings` maps each name in lower case to the ways in which it is written, in the tree or at the desk.
    """
    if name not in enrolled:
        if COPY_MARK.fullmatch(name):
            return f"{name} may be a person, or a further copy of another's file or folder: rename it"
        if len(spellings[name.casefold()]) > 1:
            return f"Names that differ only in case may be one person or several: {either(spellings[name.casefold()])}"
    if kind == "banknote":
        return ""
    stem_without_number = SAMPLE_NUMBER.sub("", path.stem)
    for part in (*path.parent.parts, path.stem, stem_without_number):
        other = names.tidy(part).casefold()
        if other in spellings and not COUNTER.fullmatch(other) and not _is_part_of(other, name.casefold()):
            return f"The path names two people: is it from {either({name, *spellings[other]})}?"
    return ""


def _is_part_of(other: str, name: str) -> bool:
    """Whether `other` is the name itself, or what is left of it without the number that it ends in."""
    return other in (name, SAMPLE_NUMBER.sub("", name))
