import hashlib
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from scipy.io import savemat
from support.commands import output, refusal
from support.pictures import face, save

from fer_bench import load_faces
from fer_bench.datasets.files.downloads import DOWNLOADS


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Serves a file on loopback in place of a set's official one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

        def serve(name, file):
            url, digest = (
                f"http://127.0.0.1:{server.server_port}/{file}",
                hashlib.sha256((tmp_path / file).read_bytes()),
            )
            monkeypatch.setitem(DOWNLOADS, name, DOWNLOADS[name]._replace(url=url, sha256=digest.hexdigest()))

        yield serve
        server.shutdown()


def test_cmu_comes_as_a_zip_of_tar_archives(tmp_path, offer):
    for archive, suffix in (("faces", ""), ("faces_4", "_4")):
        for name in ("an2i_left_angry_open", "at33_up_sad_open"):
            save(tmp_path / archive / archive / f"{name}{suffix}.pgm", face(size=12 if suffix else 48))
        shutil.make_archive(tmp_path / "inner" / archive, "gztar", tmp_path / archive)
    shutil.make_archive(tmp_path / "cmu", "zip", tmp_path / "inner")
    offer("cmu", "cmu.zip")
    assert load_faces(output("data", "fetch", "cmu", "--out", tmp_path / "data").strip()).images.shape == (2, 48, 48)


def test_olivetti_becomes_orl_folders(tmp_path, offer):
    stack = np.stack([face(number // 10, take=number, size=64) for number in range(20)])
    savemat(tmp_path / "faces.mat", {"faces": stack.transpose(0, 2, 1).reshape(20, -1).T})
    offer("olivetti", "faces.mat")
    faces = load_faces(output("data", "fetch", "olivetti", "--out", tmp_path / "data").strip())
    assert (faces.layout, set(faces.labels)) == ("orl", {"s1", "s2"})
    assert (faces.images == stack).all()
    output("data", "fetch", "olivetti", "--out", tmp_path / "data")
    mine = save(tmp_path / "data" / "olivetti" / "s1" / "1.png").read_bytes()
    assert "left as it is" in refusal("data", "fetch", "olivetti", "--out", tmp_path / "data")
    assert (tmp_path / "data" / "olivetti" / "s1" / "1.png").read_bytes() == mine


def test_a_changed_or_missing_download_leaves_nothing(tmp_path, offer):
    (tmp_path / "cmu.zip").write_text("as published")
    offer("cmu", "cmu.zip")
    (tmp_path / "cmu.zip").write_text("changed")
    assert "wrong checksum" in refusal("data", "fetch", "cmu", "--out", tmp_path / "data")
    (tmp_path / "cmu.zip").unlink()
    assert "could not be fetched" in refusal("data", "fetch", "cmu", "--out", tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_restricted_set_says_where_to_apply():
    assert "zenodo" in refusal("data", "fetch", "JAFFE")
