"""Reads the frames of an SVG flame graph: ours, or flamegraph.pl's."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from support.product import bpfflame

SVG = "{http://www.w3.org/2000/svg}"


@dataclass(frozen=True)
class Frame:
    name: str
    facts: str
    x: float
    y: float
    width: float
    height: float
    color: tuple  # empty for a gradient
    label: str


def parse_color(fill):
    if fill.startswith("#"):
        return tuple(bytes.fromhex(fill[1:]))
    return tuple(map(int, fill[4:-1].split(","))) if fill.startswith("rgb(") else ()


class Graph:
    def __init__(self, document):
        self.root = ElementTree.fromstring(document)

    def element(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def frames(self, panel="frames"):
        found = []
        holder = self.element(panel)
        if holder is None and panel != "frames":
            return found
        for group in (self.root if holder is None else holder).findall(f"{SVG}g"):
            name, facts = re.fullmatch(r"(.*) \((.*)\)", group.findtext(f"{SVG}title")).groups()
            rect = group.find(f".//{SVG}rect")
            box = (float(rect.get(side)) for side in ("x", "y", "width", "height"))
            found.append(Frame(name, facts, *box, parse_color(rect.get("fill")),
                               group.findtext(f".//{SVG}text") or ""))
        return found

    def __getitem__(self, name):
        [frame] = [frame for frame in self.frames() if frame.name == name]
        return frame

    def legend(self):
        return [text.text for text in self.root.findall(f"{SVG}text[@class='legend']")]


def draw(folded, *flags, **options):
    data = folded.encode() if isinstance(folded, str) else folded
    return Graph(bpfflame("render", *flags, input=data, text=False, **options).stdout)
