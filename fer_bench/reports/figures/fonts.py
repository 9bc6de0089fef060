"""Fonts for names in any script. Matplotlib's own covers Latin, Greek and Cyrillic, and draws boxes for the rest."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

USUAL_FONT = "DejaVu Sans"

logger = logging.getLogger(__name__)


def supply_glyphs(figure: Figure) -> bool:
    """Give installed fonts to the texts that need them, and warn if none will do. Returns whether any text did."""
    needy = {text: missing for text in figure.findobj(Text) if (missing := _missing(text.get_text()))}
    if not needy:
        return False
    families = _families_for(frozenset().union(*needy.values()))
    for text in needy:
        text.set_fontfamily([USUAL_FONT, *families, "sans-serif"])
    return True


def _missing(text: str) -> set[str]:
    return {each for each in text if each.isprintable() and ord(each) not in _usual_characters()}


@cache
def _usual_characters() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(USUAL_FONT)).get_charmap())


@cache
def _families_for(characters: frozenset[str]) -> list[str]:
    """The system is asked afresh, because Matplotlib's list lacks any font installed since its first use."""
    missing, families = set(characters), []
    for path in sorted(font_manager.findSystemFonts(), key=_unlike_usual):
        # Not every font file is one that Matplotlib can draw.
        with suppress(OSError, RuntimeError):
            font = FT2Font(path)
            if font.scalable and (found := {each for each in missing if font.get_char_index(ord(each))}):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            return families
    _warn("".join(sorted(missing)[:5]))
    return families


def _unlike_usual(path: str) -> tuple[bool, bool, str]:
    """Upright fonts without serifs come first."""
    name = Path(path).name.lower()
    return any(style in name for style in ("bold", "italic", "oblique", "light", "thin")), "sans" not in name, name


@cache
def _warn(characters: str) -> None:
    logger.warning(
        "No installed font has the characters %s, so PDF and PNG figures show boxes for them. "
        "Install one that does, such as Noto Sans for their script, and run the command again.",
        characters,
    )
