import csv
import json
import logging
from importlib.resources import files
from math import dist
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.colors import to_rgb
from matplotlib.ft2font import FT2Font
from PIL import Image
from support.commands import output, refusal
from support.invented import CLASSES, in_memory, invented_row, written
from support.sweeps import run_jobs

from fer_bench.analysis.boards import Board, read_boards
from fer_bench.analysis.breakdown import misread_sample
from fer_bench.analysis.samplers.styles import sampler_styles
from fer_bench.reports.figures import fonts, search_figures
from fer_bench.reports.figures.drawing import encoded, styled
from fer_bench.reports.figures.misread_faces import misread_faces
from fer_bench.reports.figures.row_figures import confusion_matrix
from fer_bench.reports.page import page_figures
from fer_bench.results.outcome import Outcome
from fer_bench.results.store import Store

RIGHT = np.ones((2, 6, 4), bool)
BUILT_IN = list(json.loads((files("fer_bench.dashboards") / "samplers.json").read_text()))
ENDINGS = ("pdf", "png", "csv")


def test_report_deletes_only_what_it_wrote_and_no_name_passes_to_another_plot(tmp_path):
    first = written(tmp_path / "first", [invented_row("a", RIGHT, [1, 1])])
    # Another pipeline of the same name.
    second = written(tmp_path / "second", [invented_row("a", ~RIGHT, [1, 1], seeds=[1], pipeline_digest="other")])
    folder = tmp_path / "page_figures"
    folder.mkdir()
    (folder / "01_mine.png").write_text("mine")

    def reported(*stores):
        output("report", *stores, "-o", tmp_path / "page.html")
        return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}

    before = reported(first)
    edited, stale, data = (next(name for name in before if name.endswith(end) and "-" in name) for end in ENDINGS)
    assert reported(second, first)[data] == before[data]
    (folder / edited).write_text("touched up")
    after = reported(second)
    assert (after["01_mine.png"], after[edited]) == (b"mine", b"touched up")
    assert stale not in after and data not in after
    assert len(after) == 2 + 3


def test_figures_are_one_column_wide_at_300_dpi_and_hold_their_data(report):
    folder = report.with_name("report_figures")
    for kind in ("accuracy", "accuracy_by_time", "confusion", "roc", "size_n_components", "size_hidden"):
        picture = next(folder.glob(f"a_synthetic-holdout*-LEAKS-*{kind}-*.png"))
        with Image.open(picture) as image:
            assert (image.width, round(image.info["dpi"][0])) == (3.5 * 300, 300)
        assert len(list(csv.DictReader(picture.with_suffix(".csv").read_text().splitlines()))) > 1
    assert not list(folder.glob("*subject_kfold*LEAKS*"))


def test_a_pipeline_far_down_gets_figures_when_asked_for(tmp_path):
    found = [invented_row(name, RIGHT, [1, 1]) for name in "abcde"]
    board = Board([in_memory(*each) for each in found])

    def drawn(*asked):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(type(board.rows[0]), "records", lambda row: found[0][1])
            drawings = page_figures.drawings(board, sampler_styles(row.plan for row in board.rows), asked, None)
            return [each.subject[0] for each in drawings if each.kind == "confusion"]

    assert (drawn(), drawn("e")) == (list("abc"), list("abce"))
    assert "Choose from: a, b" in refusal("report", written(tmp_path, found), "--pipeline", "z")


def test_an_identity_set_gets_its_error_rates(tmp_path, faces):
    for at, (image, subject) in enumerate(zip(faces.images[:56], faces.subjects, strict=False)):
        (tmp_path / "faces" / f"s{subject[-1]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "faces" / f"s{subject[-1]}" / f"{at}.pgm")
    dataset = {"path": str(tmp_path / "faces"), "align": False, "protocol": {"n_per_class": {"repeats": 1}}}
    run_jobs(
        tmp_path, {"datasets": {"ids": dataset}, "features": "pixels", "classifiers": "svm", "samplers": "default"}
    )
    (board,) = read_boards([Store(tmp_path)])
    drawings = {each.kind: each for each in page_figures.drawings(board, sampler_styles([board.plan]), (), None)}
    far, frr = np.array([(point["far"], point["frr"]) for point in drawings["far frr"].data]).T
    assert np.interp(0, far - frr, far) == pytest.approx(board.rows[0].equal_error_rate, abs=0.01)
    assert "roc" in drawings


def styles_of(*names):
    return sampler_styles(SimpleNamespace(sampler=name) for name in names)


def test_a_sampler_keeps_its_look_among_others():
    alone, among = styles_of("mine", "ssa"), styles_of("grid", "ssa", "mine", "grid(points=14)")
    assert all(among[name] == alone[name] for name in alone)
    assert styles_of(*reversed(among)) == among


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(BUILT_IN), max_size=8), st.sets(st.text(min_size=1), max_size=4))
@example({"ssa", "ga", "random", "grid"}, {"grid(points=14)"})
def test_no_sampler_passes_for_another(built_in, own):
    styles = styles_of(*own, *built_in)
    assert all(len(set(looks)) == len(styles) for looks in zip(*styles.values(), strict=True))
    for name in own - {*BUILT_IN}:
        others = [each.colour for other, each in styles.items() if other != name]
        assert all(dist(to_rgb(styles[name].colour), to_rgb(colour)) >= 90 / 255 for colour in others)


@pytest.mark.slow
def test_a_crowd_of_samplers_has_a_colour_each():
    styles = styles_of(*BUILT_IN, *map(str, range(137)))
    assert len({each.colour for each in styles.values()}) == len(styles) == 150


def picture_of(*classes):
    with styled():
        row = in_memory(*invented_row("a", RIGHT, [1, 1], classes=list(classes)))
        return encoded(confusion_matrix(row).figure, "png", 50)


def test_names_in_other_scripts_get_their_glyphs(caplog):
    if not any(FT2Font(path).get_char_index(ord("怒")) for path in font_manager.findSystemFonts() if "CJK" in path):
        pytest.skip("needs a Noto CJK font")
    # The boxes for the characters of one script are all alike.
    assert picture_of("怒り", "高兴") != picture_of("悲し", "厌恶")
    assert not caplog.records


def test_names_with_no_font_get_a_message(caplog, monkeypatch):
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", list)
    with caplog.at_level(logging.WARNING, "fer_bench"):
        picture_of("驚", "plain")
    assert "No installed font has the characters 驚" in caplog.text


@pytest.mark.parametrize("asked", [False, True])
def test_faces_are_shown_only_when_asked_for(tmp_path, asked):
    run_jobs(tmp_path, settings=["samplers=default"])
    output("report", tmp_path, *["--faces"] * asked)
    assert any((tmp_path / "report_figures").glob("*mistakes*")) == asked


def test_misread_images_are_sampled_across_people_and_each_face_is_named():
    # One person has most of the mistakes, and every image is tested twice.
    hits = np.ones((2, 15, 40), bool)
    hits[0, 0], hits[:, :, :2] = False, False
    row = in_memory(*invented_row("a", hits, [1, 1], seeds=[0, 1]))
    sample = misread_sample(row, 60)
    assert (sample.total, len({each.image for each in sample.images})) == (98, 60)
    assert len({(each.subject, each.label) for each in sample.images}) == 60

    # Each face's grey level tells its position.
    faces = SimpleNamespace(in_view=lambda view, positions: np.multiply.outer(positions, np.ones((2, 2))))
    (drawing,) = misread_faces(row, faces)
    assert len({line["subject"] for line in drawing.data}) == len(drawing.figure.axes) == 24
    for axes in drawing.figure.axes:
        at = int(axes.images[0].get_array()[0, 0])
        assert axes.texts[0].get_text() == f"{CLASSES[at % 2]} as {CLASSES[1 - at % 2]}\nS{at // 40}\n{at}"
    assert not list(misread_faces(in_memory(*invented_row("a", RIGHT, [1, 1])), faces))


@pytest.mark.parametrize("has_gamma", [True, False])
def test_a_caption_promises_a_star_where_one_is_drawn(results, monkeypatch, has_gamma):
    board = read_boards([Store(results)])[0]
    if not has_gamma:
        monkeypatch.setattr(Outcome, "best_params", {"svm__C": 1.0})
    drawings = search_figures.drawings(board, sampler_styles(row.plan for row in board.rows))
    surface = next(each for each in drawings if each.kind == "surface")
    stars = [line for axes in surface.figure.axes for line in axes.lines if line.get_marker() == "*"]
    assert len(stars) == 2 * has_gamma and not any(star.get_clip_on() for star in stars)
    assert ("star" in surface.caption, "no gamma" in surface.caption) == (has_gamma, not has_gamma)
