"""Input that would take for ever is refused."""

import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from support.commands import refusal
from support.pictures import class_folders, save
from support.sweeps import saved

from fer_bench.config.files import parse_yaml
from fer_bench.core.errors import InputError
from fer_bench.datasets.depth import MAX_FOLDER_DEPTH
from fer_bench.datasets.files.tree import scan


def multiplied(first, level):
    """Ten levels, each of which holds the one before ten times."""
    levels = [f"a{at}: &a{at} {level.format(', '.join([f'*a{at - 1}'] * 10))}" for at in range(1, 11)]
    return "{" + ", ".join([f"a0: &a0 {first}", *levels]) + "}"


BOMBS = {
    "merge keys": multiplied("{k: 1}", "{{<<: [{}]}}"),
    "empty merges": multiplied("{}", "{{<<: [{}]}}"),
    "aliases": multiplied("[1]", "[{}]"),
    "aliases as keys": multiplied("[1]", "{{? [{}] : 1}}"),
    "a long text": f"{{a: &a {'x' * 10_000}, b: [{'*a, ' * 200}]}}",
    "itself": "&a {a: *a}",
    "merged with itself": "&a {<<: *a}",
    "brackets": "[" * 200,
    "values": f"[{'1,' * 200_000}]",
}


@pytest.mark.parametrize("text", BOMBS.values(), ids=BOMBS)
def test_yaml_is_limited_with_its_aliases_written_out(tmp_path, text):
    (tmp_path / "bomb.yaml").write_text(text)
    assert "the limit of" in refusal("run", tmp_path / "bomb.yaml")
    assert "the limit of" in refusal("run", saved(tmp_path), "--set", f"about={text}")


def test_merge_keys_and_aliases_give_copies():
    read = parse_yaml("a: &a {C: [1], k: 1}\nb: {<<: *a, k: 2}")
    assert read == {"a": {"C": [1], "k": 1}, "b": {"C": [1], "k": 2}}
    assert read["a"]["C"] is not read["b"]["C"]


SCALARS = st.sampled_from(["1", "1e-3", "null", "None", "'None'", "none", "true", "a b", "[]"])
DOCUMENTS = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=4).flatmap(
        lambda items: st.sampled_from(
            [f"[{', '.join(items)}]", "{" + ", ".join(f"k{at}: {each}" for at, each in enumerate(items)) + "}"]
        )
    ),
)


@given(DOCUMENTS)
def test_within_the_limits_it_is_plain_yaml(text):
    assert parse_yaml(text) == YAML(typ="safe", pure=True).load(text)


def test_folders_are_read_to_the_limit_of_depth_and_refused_past_it(tmp_path):
    photo = save(tmp_path.joinpath("data", *"d" * MAX_FOLDER_DEPTH, "a.png"))
    assert len(scan(tmp_path / "data").images) == 1
    (photo.parent / "d").mkdir()
    with pytest.raises(InputError, match="limit of 64 levels"):
        scan(tmp_path / "data")
    with zipfile.ZipFile(tmp_path / "deep.zip", "w") as archive:
        archive.write(photo, "d/" * 1200 + "a.png")
    assert "limit of 64 levels" in refusal("data", "check", tmp_path / "deep.zip")


@pytest.mark.parametrize("command", ["run bomb.yaml", "plan sweep.yaml", "run starter --data a=d", "data check d"])
def test_the_refusal_does_not_wait_for_the_engine_to_be_imported(tmp_path, command):
    (tmp_path / "bomb.yaml").write_text(BOMBS["merge keys"])
    tmp_path.joinpath(*"d" * 70).mkdir(parents=True)
    saved(tmp_path, datasets={"deep": {"path": "d"}})
    arguments = [sys.executable, "-X", "importtime", "-m", "fer_bench", *command.split()]
    ended = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ended.returncode == 1 and "the limit of" in ended.stderr and "numpy" not in ended.stderr


def test_links_in_a_loop_add_no_image(tmp_path):
    data = class_folders(tmp_path / "data")
    save(tmp_path / "elsewhere" / "private.png")
    before = scan(data).images
    for name, target in {"here": ".", "root": "..", "above": "../..", "itself": "itself", "a": "b", "b": "a"}.items():
        (data / "anger" / name).symlink_to(target)
    assert scan(data).images == before
    assert len(scan(data).unused()) == 6
