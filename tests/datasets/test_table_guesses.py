"""Label tables, ids and selections: what is settled, named or refused."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.listings import column, distinct, folders, listed, manifest, notes, touch, write

from fer_bench.core.errors import InputError
from fer_bench.datasets.ids import one_number_format
from fer_bench.datasets.listing import ListedImage, Listing
from fer_bench.datasets.selection import select


@pytest.mark.parametrize(
    ("file", "header", "row", "words"),
    [
        ("labels.csv", ",pth,label", "{number},{folder}/{stem}.png,{label}", ("HAPPY", "sad")),
        ("labels.csv", "id;emotion", "{stem};{label}", ("3", "4")),
        ("lists/all.txt", "", "{stem}.png {label}", ("0", "1")),
        ("labels.tsv", "", "{stem}.png\t{label}", ("happy", "sad")),
    ],
)
def test_a_table_beside_class_folders(tmp_path, file, header, row, words):
    folders(tmp_path, "happy", "sad")

    def table(flipped):
        rows = [
            row.format(
                number=4 * place + n, folder=folder, stem=f"x{place}y{n}", label=words[place ^ (n == flipped > place)]
            )
            for place, folder in enumerate(("happy", "sad"))
            for n in range(4)
        ]
        write(tmp_path / file, header, *rows)

    table(flipped=-1)
    assert f"not from {file}" in notes(listed(tmp_path))
    table(flipped=1)
    with pytest.raises(InputError, match=rf"{file} is not used, but it disagrees .* 1 of 8 .* happy/x0y1.png"):
        listed(tmp_path)


@pytest.mark.parametrize(("header", "message"), [("file,person", "who is shown"), ("file,part", "gives a split")])
def test_people_or_a_split_in_an_unused_table_are_refused(tmp_path, header, message):
    write(folders(tmp_path, "happy", "sad") / "info.csv", header, "x0y0.png,train", "x1y0.png,test")
    with pytest.raises(InputError, match=message):
        listed(tmp_path)


def test_a_manifest_names_what_it_overrules_and_leaves_out(tmp_path):
    folders(tmp_path, "pain", "bored", "calm")
    write(tmp_path / "labels.csv", "path,label,site,Width", "pain/x0y0.png,pain,a,48", "pain/x0y1.png,bored,b,48")
    told = notes(listed(tmp_path))
    assert re.search(r"1 images lie in another class's folder.* pain/x0y1\.png, listed as bored", told)
    assert "They are in bored, calm, pain" in told
    assert "site went unused" in told


@pytest.mark.parametrize("words", [("happy", "sad"), ("3", "4")])
def test_a_table_of_bare_file_names_is_used_and_compared_with_the_folders(tmp_path, words):
    rows = [f"x{place}y{n}.png,{words[place ^ (n == 3 > place + 2)]}" for place in (0, 1) for n in range(4)]
    write(folders(tmp_path, "images/happy", "images/sad") / "labels.csv", "filename,label", *rows)
    assert re.search(r"1 images lie in another class's folder.* images/happy/x0y3\.png", notes(listed(tmp_path)))
    with pytest.raises(InputError, match=r"row 2: 'x0y0\.png' could be any of"):
        listed(touch(tmp_path, "images/sad/x0y0.png"))


def test_a_misfiled_row_is_named_with_the_reason(tmp_path):
    rows = [f"{label},{who},{'test' if who == 'cy' else 'train'}" for who in ("ann", "bo", "cy") for label in "aba"]
    assert listed(manifest(tmp_path, "label,subject,split", *rows)).notes == []
    rows[4] = "b,bo,test"
    path = manifest(tmp_path, "label,subject,split", *rows)
    assert re.search(r"on both sides.*row 6 \(4\.png\) has bo in test, but row 5", notes(listed(path)))
    assert "both sides" not in notes(listed(path, task="identity"))


def test_ids_that_lost_their_prefix_and_missing_labels_are_refused(tmp_path):
    with pytest.raises(InputError, match="7 and S07 could be one person"):
        listed(manifest(tmp_path, "label,subject", "a,S07", "b,7", "a,S08"))
    with pytest.raises(InputError, match="row 4: the label 'NA' stands for a missing value"):
        listed(manifest(tmp_path, "label", "happy", "sad", "NA"))


@pytest.mark.parametrize(
    ("header", "last", "message"),
    [
        ("split", "tset", "row 4: unknown split 'tset'. Did you mean 'test'"),
        ("split", "", "row 4: the split is empty"),
        ("phase", "test", "set columns: {split: phase}"),
        ("Patient ID", "3", "set columns: {subject: Patient ID}"),
    ],
)
def test_a_column_that_would_be_lost_is_refused(tmp_path, header, last, message):
    with pytest.raises(InputError, match=message):
        listed(manifest(tmp_path, f"label,{header}", "a,train", "b,test", f"a,{last}"))


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("010 10 10.0 007", "010 010 010 007"),
        ("'010 1.00E+01 100", "'010 '010 100"),
        ("S01 s1 S_1 S-1 S10", "S01 S01 S01 S01 S10"),
        ("1.1 1.10 1_1 11", "1.1 1.10 1_1 11"),
    ],
)
def test_one_number_written_in_several_ways_is_one_person(tmp_path, typed, read):
    listing = listed(manifest(tmp_path, "label,subject", *(f"a,{subject}" for subject in typed.split())))
    found, expected = column(listing, "subject"), read.split()
    assert [found.index(each) for each in found] == [expected.index(each) for each in expected]
    assert found[-1] == expected[-1]
    assert ("are taken as one" in notes(listing)) == (typed != read)


@given(st.lists(st.tuples(st.integers(0, 120), st.sampled_from(["{}", "{:03}", "{}.0", "{},00"])), min_size=1))
def test_ids_are_joined_exactly_when_their_numbers_are_equal(ids):
    names = one_number_format([form.format(number) for number, form in ids], "Ids")[0]
    numbers = [number for number, _ in ids]
    assert [names.index(name) for name in names] == [numbers.index(number) for number in numbers]


@pytest.mark.parametrize("ids", ["1 2 NA", "S1 S2 na", "KA KL #N/A", "KA KL NaN", "ann bo unknown", "1 2 -1", "a b ?"])
def test_a_missing_subject_is_refused(tmp_path, ids):
    with pytest.raises(InputError, match=r"row 4: the subject .* stands for a missing value"):
        listed(manifest(tmp_path, "label,subject", *(f"a,{subject}" for subject in ids.split())))


def test_jaffes_na_is_a_person(tmp_path):
    listing = listed(manifest(tmp_path, "label,subject", "a,KA", "a,NA", "b,NM"))
    assert column(listing, "subject") == ["KA", "NA", "NM"]
    assert "'NA' (row 3) is taken for one person" in notes(listing)


def test_classes_in_any_spelling(tmp_path):
    folders(tmp_path, "angry", "happy", "Pain", "7")
    listing = listed(tmp_path, classes=["AN", "PAIN", 7])
    assert (distinct(listing, "label"), len(listing.skipped)) == (["7", "Pain", "anger"], 4)
    for classes, message in ((["anger", "sad"], "unknown class 'sad'"), (["happy", "HA"], "at least two")):
        with pytest.raises(InputError, match=message):
            listed(tmp_path, classes=classes)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=6), st.integers(6, 40))
def test_a_subset_keeps_every_class(sizes, size):
    images = [ListedImage(f"{label}/{n}", None, str(label)) for label, count in enumerate(sizes) for n in range(count)]
    chosen = select(Listing(images), subset=size)
    assert (len({image.name for image in chosen.images}), len(distinct(chosen, "label"))) == (
        min(size, len(images)),
        len(sizes),
    )


def test_a_rare_class_in_a_subset_is_named(tmp_path):
    touch(folders(tmp_path, "a", "b", each=40), "rare/1.png")
    assert "rare classes: rare" in notes(listed(tmp_path, subset=10))
