"""Reads the Prometheus text format."""

import re
from typing import NamedTuple

_LINE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Sample(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


class Metrics:
    """One scrape. Names may leave out `landfall_`; the label `class` is spelt `class_`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = []
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                name, labels, value = _LINE.fullmatch(line).groups("")
                pairs = {key: _unescape(raw) for key, raw in _LABEL.findall(labels)}
                self.samples.append(Sample(name, pairs, float(value)))

    def select(self, name: str, /, **labels: str) -> list[Sample]:
        wanted = {key.rstrip("_"): value for key, value in labels.items()}.items()
        names = (name, f"landfall_{name}")
        return [s for s in self.samples if s.name in names and wanted <= s.labels.items()]

    def get(self, name: str, /, **labels: str) -> float | None:
        """The value of the one matching series, or None if it is absent."""
        found = self.select(name, **labels)
        assert len(found) <= 1, f"more than one series matches: {found}"
        return found[0].value if found else None

    def sum(self, name: str, /, **labels: str) -> float:
        return sum(sample.value for sample in self.select(name, **labels))
