"""A file of pairs, sorted into two of its own format: those that are kept, and those that are rejected."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import IO, Any, TextIO, TypeVar, cast

from lxml import etree

from ...errors import InputError
from ..paths import format_suffix
from .corpus import holds_documents, is_yes, pair_in, read_corpus
from .document import Languages
from .left_out import LeftOut
from .memories import MEMORY_SUFFIXES, UNIT_NAMES, open_memory, read_units
from .pair_tables import PairTable
from .writers import WRITERS

Item = TypeVar("Item")
# It is given pairs and their languages, and gives each one's reason for rejection, or None.
Judge = Callable[[Iterable[tuple[str, str]], Languages], Iterator[str | None]]


class PairFile:
    """A table streams. Aligned documents and translation memories are held in memory."""

    def __init__(self, path: Path, languages: Languages | None, encoding: str) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file. Name one file of pairs.")
        self.path, self.suffix = path, format_suffix(path)
        if self.suffix in MEMORY_SUFFIXES:
            self._units = [(each, pair_in(each, languages, path)) for each in read_units(path, LeftOut())]
            if not any(pair for _, pair in self._units):
                raise InputError(
                    f"{path} holds no pair{f' in {languages[0]} and {languages[1]}' if languages else ''}."
                )
            self._sort = self._sort_units
        elif holds_documents(path, encoding):
            self._documents, self._sort = read_corpus(path, None, languages, encoding), self._sort_links
        else:
            self._table, self._sort = PairTable.open(path, languages, encoding), self._sort_rows

    def sort(self, judge: Judge, kept: IO[bytes], rejected: IO[bytes]) -> Counter[str | None]:
        """Counts the reasons for rejection, and the kept pairs under None. What a person confirmed is kept."""
        return Counter(self._sort(judge, kept, rejected))

    def _sort_rows(self, judge: Judge, kept: IO[bytes], rejected: IO[bytes]) -> Iterator[str | None]:
        with self._table.writer(kept) as keep, self._table.writer(rejected, with_reasons=True) as reject:
            rows, again = tee(self._table.rows())
            faults = judge((texts for _, texts in again), self._table.reader.languages)
            for (row, _), fault in zip(rows, faults, strict=True):
                reason = None if is_yes(row.get("confirmed")) else fault
                (reject if reason else keep)(row, reason)
                yield reason

    def _sort_links(self, judge: Judge, kept: IO[bytes], rejected: IO[bytes]) -> Iterator[str | None]:
        """Every document goes to both files, each with its share of the links."""
        good, bad = ([replace(each, links=[]) for each in self._documents] for _ in range(2))
        confirmed = [{link[:2] for link in each.confirmed} for each in self._documents]
        entries = [
            ((number, link), each.languages, each.texts(link))
            for number, each in enumerate(self._documents)
            for link in each.links or []
        ]
        for (number, link), fault in _by_language(judge, entries):
            reason = None if link[:2] in confirmed[number] else fault
            document = (bad if reason else good)[number]
            assert document.links is not None
            document.links.append(link)
            if reason:
                document.link_fields[link[:2]] = document.link_fields.get(link[:2], {}) | {"reason": reason}
            yield reason
        for documents, stream in ((good, kept), (bad, rejected)):
            WRITERS["json" if self.suffix == ".json" else "jsonl"](
                documents, cast(TextIO, codecs.getwriter("utf-8")(stream))
            )

    def _sort_units(self, judge: Judge, kept: IO[bytes], rejected: IO[bytes]) -> Iterator[str | None]:
        """Each file is the memory as it came, less the other's units. A unit goes whole if one of its pairs is bad."""
        reasons: dict[int, str | None] = {}
        for unit, fault in _by_language(judge, [(unit, *pair) for unit, pair in self._units if pair]):
            is_confirmed = is_yes(unit.properties.get("x-confirmed"))
            reasons[unit.place] = reasons.get(unit.place) or (None if is_confirmed else fault)
        with open_memory(self.path) as stream:  # `read_units` has refused a file with entities
            good = etree.parse(stream, etree.XMLParser(resolve_entities=False, strip_cdata=False, huge_tree=True))
        bad, names = deepcopy(good), [f"{{*}}{name}" for name in UNIT_NAMES]
        for place, (unit, copy) in enumerate(zip(list(good.iter(*names)), list(bad.iter(*names)), strict=True)):
            reason = reasons.get(place, "untranslated")
            unwanted = unit if reason else copy
            unwanted.getparent().remove(unwanted)
            if reason:
                _note_reason(copy, reason)
            yield reason
        for memory, output in ((good, kept), (bad, rejected)):
            output.write(etree.tostring(memory, encoding="UTF-8", xml_declaration=True) + b"\n")


def _by_language(
    judge: Judge, entries: list[tuple[Item, Languages, tuple[str, str]]]
) -> Iterator[tuple[Item, str | None]]:
    for languages in dict.fromkeys(own for _, own, _ in entries):
        items, _, pairs = zip(*(entry for entry in entries if entry[1] == languages), strict=True)
        yield from zip(items, judge(pairs, languages), strict=True)


def _note_reason(unit: Any, reason: str) -> None:
    """Each format has its own element for a remark, and its own place for that."""
    namespace, _, name = unit.tag.rpartition("}")
    namespace += "}" * bool(namespace)
    tag, attribute = {"tu": ("prop", "type"), "trans-unit": ("note", "from"), "unit": ("note", "category")}[name]
    note = unit.makeelement(namespace + tag, {attribute: "x-reason"})
    note.text = reason
    if name == "unit" and unit.find("{*}notes") is None:
        unit.insert(0, unit.makeelement(f"{namespace}notes"))
    holder = unit.find("{*}notes") if name == "unit" else unit
    holder.insert(0 if name == "tu" else len(holder), note)
