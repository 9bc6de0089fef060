"""What a command prints, as it is described before a format is chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fer_bench.analysis.wording import METRIC_NAMES, factor, percent
from fer_bench.core.errors import printable
from fer_bench.core.masks import abridged

if TYPE_CHECKING:
    from fer_bench.analysis.predictions import PooledScores

Values: TypeAlias = Mapping[str, Any]


class Column(NamedTuple):
    title: str
    text: Callable[[Values], str]
    # The key of the number behind the text, by which a page sorts. Such columns are set flush right.
    number: str | None = None
    # Left out of a terminal that is too narrow.
    is_minor: bool = False
    # Whether the first click on the page's header puts the highest value first, as for an accuracy.
    high_is_good: bool = False
    # A heading that it shares with its neighbours. Within one table, a title may repeat only under another group.
    group: str = ""
    # What a reader needs to understand it, which is printed wherever the column is.
    meaning: str = ""
    # Whether a row's cell is set in bold.
    is_best: Callable[[Values], bool] = lambda row: False
    in_paper: bool = True
    # What stands in for it in a paper and a terminal, such as a score without its interval.
    brief: "Column | None" = None
    # Whether a terminal may break its text at spaces. Names and numbers stay whole.
    is_prose: bool = False


@dataclass
class Section:
    title: str
    columns: list[Column]
    rows: list[dict[str, Any]]
    # What a reader of these rows must know.
    notes: list[str] = field(default_factory=list)
    # The data set under which the page shows it. Empty for a table about several.
    dataset: str = ""
    # Whether it is laid out for 100 columns also in a pipe or a log. Lists that scripts read keep their lines whole.
    is_fitted: bool = False
    # A shorter title for the page, which has named the data set and row already.
    heading: str = ""
    # Whether the columns after the first are the rows again, as in a confusion matrix.
    is_matrix: bool = False
    # What the table comes to, which people read before it. A paper says that in its text.
    answer: str = ""
    # Notes for whoever runs the sweep, which a paper leaves out.
    advice: list[str] = field(default_factory=list)
    # For a paper: sentences that need nothing around them, and the words of its label. By default, the title.
    caption: str = ""
    label: str = ""
    # What stands in for it in a paper and a terminal, such as the same scores with a column for each pipeline.
    brief: "Section | None" = None

    @property
    def legend(self) -> list[str]:
        return list(dict.fromkeys(column.meaning for column in self.columns if column.meaning))

    @property
    def footnotes(self) -> list[str]:
        """All that stands under it on a screen."""
        return [*self.legend, *self.notes, *self.advice]

    @property
    def needs_groups(self) -> bool:
        """Whether its columns' titles alone do not tell them apart."""
        return len({column.title for column in self.columns}) < len(self.columns)

    @property
    def headings(self) -> list[str]:
        """A name for each column, where there is only one line for them."""
        return [
            f"{each.group}: {each.title}" if each.group and self.needs_groups else each.title for each in self.columns
        ]


@dataclass
class Printout:
    """People get the sections. Programs get `rows`, with every value unrounded."""

    sections: list[Section]
    rows: list[dict[str, Any]]


def cells(section: Section) -> list[list[str]]:
    """The text of each cell, by row."""
    return [[printable(column.text(row)) for column in section.columns] for row in section.rows]


def first_rows(section: Section, most: int, remedy: str) -> Section:
    """Cut short if it is longer, with a note that says how to see the rest."""
    if len(section.rows) <= most:
        return section
    note = f"These are the first {most:,} of {len(section.rows):,} rows; {remedy}."
    return replace(section, rows=section.rows[:most], notes=[note, *section.notes])


def without_repeats(section: Section, titles: Sequence[str]) -> Section:
    """Those of the named columns that say the same in every row become a note, which leaves room for the rest."""
    texts = {column.title: set(map(column.text, section.rows)) for column in section.columns if column.title in titles}
    same = {title: found.pop() for title, found in texts.items() if len(found) == 1}
    note = " ".join(f"{title}: {value}." for title, value in same.items())
    columns = [column for column in section.columns if column.title not in same]
    return replace(section, columns=columns, notes=[note, *section.notes]) if same else section


def text(title: str, key: str) -> Column:
    return Column(title, lambda row: "" if row[key] is None else str(row[key]))


def row_names() -> list[Column]:
    """The columns of `Row.names`."""
    return [
        text("Data set", "dataset"),
        text("Protocol", "protocol"),
        text("Pipeline", "pipeline"),
        text("Sampler", "sampler"),
    ]


def number(title: str, key: str, form: Callable[[Any], str] = "{:,.0f}".format) -> Column:
    return Column(title, lambda row: "-" if row[key] is None else form(row[key]), key)


def interval(title: str, key: str, sign: str = "") -> Column:
    """A share in percent, with `key`_low and `key`_high."""

    def shown(row: Values) -> str:
        if row[key] is None:
            return "-"
        value, low, high = (f"{100 * row[key + end]:{sign}z.1f}" for end in ("", "_low", "_high"))
        return f"{value} [{low}, {high}]"

    return Column(title, shown, key, high_is_good=True)


def scores(metric: str, found: "PooledScores") -> list[Column]:
    """The score that counts, then the same with or without what training has seen, then the minor other metrics."""
    whole = interval(f"{METRIC_NAMES[metric].title} %", metric)
    others = [minor(interval(f"{name.title} %", each)) for each, name in METRIC_NAMES.items() if each != metric]
    if found.leads_with_unseen:
        return [interval("Unshared %", f"{metric}_unseen"), share("All %", metric), *others]
    return [whole, *([share("Copy-free %", f"{metric}_unseen")] if found.seen_in_training else []), *others]


def minor(column: Column) -> Column:
    return column._replace(is_minor=True)


def high_first(column: Column) -> Column:
    return column._replace(high_is_good=True)


def share(title: str, key: str) -> Column:
    return high_first(number(title, key, percent))


def p_value(title: str, key: str) -> Column:
    return number(title, key, p_text)


def p_text(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def seconds(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def times(value: float, low: float | None, high: float | None) -> str:
    """A speed-up, with its interval if it has one."""
    return f"{factor(value)}x" + ("" if low is None or high is None else f" [{factor(low)}, {factor(high)}]")


def size(count: int) -> str:
    """Of bytes."""
    return f"{count / 1e9:.1f} GB" if count >= 1e8 else f"{count / 1e6:.1f} MB"


def duration(value: float) -> str:
    return f"{value / 3600:.1f} h" if value >= 5400 else f"{value / 60:.0f} min" if value >= 180 else f"{value:.3g} s"


def short_names(names: list[str]) -> dict[str, str]:
    """`svm__C` as `C`, unless another step has a C too."""
    endings = [name.rpartition("__")[2] for name in names]
    return {
        name: ending if endings.count(ending) == 1 and not name.startswith("weight__") else name.replace("__", ".")
        for name, ending in zip(names, endings, strict=True)
    }


def parameters(values: Values) -> str:
    names = short_names(list(values))
    return ", ".join(
        f"{names[key]}={f'{value:.3g}' if isinstance(value, float) else abridged(value)}"
        for key, value in values.items()
    )
