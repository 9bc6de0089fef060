import cv2
import numpy as np
import pytest
from PIL import Image
from support.pictures import class_folders, face, save

from fer_bench import load_faces
from fer_bench.core.errors import InputError
from fer_bench.datasets.files import images

FACE = face()[:, 4:]


def distance(path):
    return np.abs(images.read_image(path).astype(int) - FACE).mean()


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        ("png", "RGBA"),
        ("png", "LA"),
        ("png", "P"),
        ("JPG", "RGB"),
        ("jpeg", "CMYK"),
        ("bmp", "RGB"),
        ("tif", "F"),
        ("gif", "L"),
        ("webp", "RGB"),
        ("ppm", "RGB"),
    ],
)
def test_any_format_and_mode_gives_the_same_face(tmp_path, suffix, mode):
    options = {"quality": 98} if suffix in ("JPG", "jpeg", "webp") else {}
    assert distance(save(tmp_path / "表情 é" / f"x.{suffix}", Image.fromarray(FACE).convert(mode), **options)) < 1.5


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_images_give_the_same_face(tmp_path, bits, channels, suffix):
    deep = np.rint(FACE * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / f"x.{suffix}"), np.dstack([deep] * channels))
    assert distance(tmp_path / f"x.{suffix}") < 0.5


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert distance(save(tmp_path / "x.jpg", np.rot90(FACE, turns), exif=exif, quality=98)) < 1.5


def test_a_truncated_image_is_named_with_the_remedy(tmp_path):
    path = class_folders(tmp_path) / "anger" / "s01_anger.png"
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(InputError, match=r"anger/s01_anger\.png: .*cut short.*Copy it again"):
        load_faces(tmp_path)


def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    (tmp_path / "x.pgm").write_bytes(b"P5 12000 12000 255\n")
    with pytest.raises(InputError, match="limit of 128,000,000 pixels"):
        images.read_image(tmp_path / "x.pgm")


def test_heic_gives_the_same_face(tmp_path):
    assert distance(save(tmp_path / "x.heic", Image.fromarray(FACE).convert("RGB"), quality=95)) < 2


@pytest.mark.parametrize("suffix", ["pgm", "ppm", "bmp", "png"])
def test_a_file_that_was_copied_as_text_is_named_as_damaged(tmp_path, suffix):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 48), np.uint8))
    path = save(
        class_folders(tmp_path) / "anger" / f"s09_anger.{suffix}", noise.convert("RGB" if suffix == "ppm" else "L")
    )
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(InputError, match=f"s09_anger.{suffix}: the image is damaged"):
        load_faces(tmp_path)
