"""What a command prints, as it is described before a format is chosen."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fer_bench.analysis.wording import METRIC_NAMES, factor, percent
from fer_bench.core.errors import printable
from fer_bench.core.masks import abridged

if TYPE_CHECKING:
    from fer_bench.analysis.predictions import PooledScores

Values: TypeAlias = Mapping[str, Any]
NO_VALUE = "-"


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
    # Whether its title is a name, such as a sampler's, and so stays whole too.
    is_titled_by_name: bool = False

    def printed(self, row: Values) -> str:
        return printable(self.text(row))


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
    # What the tables come to, by the set and protocol that it is about. People read these first.
    answers: dict[str, str] = field(default_factory=dict)


def cells(section: Section) -> list[list[str]]:
    """The text of each cell, by row."""
    return [[column.printed(row) for column in section.columns] for row in section.rows]


def first_rows(section: Section, most: int, remedy: str) -> Section:
    """Cut short if it is longer, with a note that says how to see the rest."""
    if len(section.rows) <= most:
        return section
    note = f"These are the first {most:,} of {len(section.rows):,} rows; {remedy}."
    return replace(section, rows=section.rows[:most], notes=[note, *section.notes], brief=None)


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
        prose(text("Protocol", "protocol")),
        text("Pipeline", "pipeline"),
        text("Sampler", "sampler"),
    ]


def number(title: str, key: str, form: Callable[[Any], str] = "{:,.0f}".format) -> Column:
    return Column(title, lambda row: NO_VALUE if row[key] is None else form(row[key]), key)


def interval(title: str, key: str, sign: str = "") -> Column:
    """A share in percent, with `key`_low and `key`_high."""

    def shown(row: Values) -> str:
        if row[key] is None:
            return NO_VALUE
        value, low, high = (f"{100 * row[key + end]:{sign}z.1f}" for end in ("", "_low", "_high"))
        return f"{value} [{low}, {high}]"

    return Column(title, shown, key, high_is_good=True)


def scores(metric: str, found: "PooledScores") -> list[Column]:
    """The score that counts, then the same with or without what training has seen, then the minor other metrics."""

    def other(name: str) -> Column:
        title = f"{METRIC_NAMES[name].title} %"
        return interval(title, name)._replace(is_minor=True, brief=share(title, name)._replace(is_minor=True))

    whole = interval(f"{METRIC_NAMES[metric].title} %", metric)
    others = [other(name) for name in METRIC_NAMES if name != metric]
    if found.leads_with_unseen:
        return [interval("Unshared %", f"{metric}_unseen"), share("All %", metric), *others]
    return [whole, *([share("Copy-free %", f"{metric}_unseen")] if found.seen_in_training else []), *others]


def minor(column: Column) -> Column:
    """For whoever asks, and for a terminal that has room."""
    return column._replace(is_minor=True, in_paper=False)


def prose(column: Column) -> Column:
    return column._replace(is_prose=True)


def explained(column: Column, meaning: str) -> Column:
    return column._replace(meaning=meaning)


def grouped(group: str, columns: Iterable[Column]) -> list[Column]:
    return [each._replace(group=group, brief=each.brief and each.brief._replace(group=group)) for each in columns]


def with_best(column: Column, rows: Sequence[Values], low_is_good: bool = False, within: Sequence[str] = ()) -> Column:
    """With the best of `rows` in bold, and any that is printed as the same number. If all are alike, none is.

    Rows compete only if they agree in the keys `within`.
    """
    key, rivals = column.number or "", defaultdict(list)

    def contest(row: Values) -> tuple[Any, ...]:
        return tuple(row[each] for each in within)

    for row in rows:
        if row[key] is not None:
            rivals[contest(row)].append(row)
    best = {
        name: point_text(column, (min if low_is_good else max)(own, key=itemgetter(key)))
        for name, own in rivals.items()
        if len({point_text(column, row) for row in own}) > 1
    }
    return column._replace(
        is_best=lambda row: point_text(column, row) == best.get(contest(row)),
        brief=column.brief and with_best(column.brief, rows, low_is_good, within),
    )


def point_text(column: Column, row: Values) -> str:
    """A cell's number, without its interval or spread."""
    return column.text(row).partition(" ")[0]


def starred(column: Column, is_clear: Callable[[Values], bool], meaning: str) -> Column:
    """A difference whose interval gives way, in a paper and a terminal, to a star where it is clear."""

    def shown(row: Values) -> str:
        value = point_text(column, row)
        return f"{value}*" if value != NO_VALUE and is_clear(row) else value

    return column._replace(brief=column._replace(text=shown, meaning=meaning))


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
