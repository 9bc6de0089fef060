"""Text as LaTeX, and its estimated width. Widths are in digits of Computer Modern, which is wider than Times."""

import re

from fer_bench.core.errors import printable

# pdfLaTeX stops at a character that it has no glyph for, so there the code point stands in.
MISSING_GLYPHS = (
    r"\providecommand{\ferchar}[2]{\ifdefined\Umathchar#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else(U+\allowbreak#2)\fi\fi}"
)
BOLD_FACTOR = 1.15

_WIDTHS = (
    dict.fromkeys("ABCDEFGHKLNOPQRTUVXYZw&+-±=<>@x", 1.55)
    | dict.fromkeys("m%#", 1.7)
    | dict.fromkeys("MW", 2.0)
    | dict.fromkeys("bdhknpquvyS", 1.15)
    | dict.fromkeys("()rstfj_", 0.8)
    | dict.fromkeys(" .,:;[]il'!|", 0.62)
)
# That of the code point that stands in for a missing glyph.
_FOREIGN_WIDTH = 10.5
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}
_IN_NUMBERS = _ESCAPES | {"-": "$-$", "<": "$<$", "x": r"$\times$", "*": r"\rlap{$^*$}"}


def width(text: str) -> float:
    return sum(_WIDTHS.get(each, 1.0) if each < "\u0100" else _FOREIGN_WIDTH for each in text)


def escaped(text: str, line_width: float | None = None) -> str:
    """A word longer than `line_width` may break after its punctuation or, if that is not enough, anywhere."""

    def breakable(word: str, most: float) -> str:
        pieces = re.split(r"(?<=[_/=+])", word) if width(word) > most else [word]
        units = [unit for piece in pieces for unit in (piece if width(piece) > most else [piece])]
        return r"\allowbreak{}".join(_spelled(unit, _ESCAPES) for unit in units)

    text = printable(text)
    if line_width is None:
        return _spelled(text, _ESCAPES)
    return " ".join(breakable(word, 0.95 * line_width) for word in text.split(" "))


def number(text: str) -> str:
    """With the minus, times and other signs of mathematics."""
    return _spelled(text, _IN_NUMBERS)


def _spelled(text: str, escapes: dict[str, str]) -> str:
    spelled = "".join(
        escapes.get(each) or (each if each.isascii() else f"\\ferchar{{{each}}}{{{ord(each):04X}}}") for each in text
    )
    # Two hyphens would be set as a dash.
    return re.sub("-(?=-)", "-{}", spelled)
