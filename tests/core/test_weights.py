import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from fer_bench.core.errors import InputError
from fer_bench.core.weights import WeightsFile, read_weights

CONTENT = bytes(range(256)) * 700


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The maker's copy, and what we know of it."""
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FER_BENCH_MODELS", str(tmp_path / "models"))
    (tmp_path / "models").mkdir()
    (tmp_path / "net.bin").write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/net.bin"
        yield tmp_path / "net.bin", WeightsFile("net.bin", url, len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_damaged(served, tmp_path):
    source, file = served
    assert read_weights(file) == CONTENT
    (tmp_path / "cache" / "models" / "net.bin").write_bytes(b"damaged")
    assert read_weights(file) == CONTENT
    source.unlink()
    assert read_weights(file) == CONTENT


def test_the_users_folder_comes_first_and_is_checked(served, tmp_path):
    _, file = served
    (tmp_path / "models" / "net.bin").write_bytes(CONTENT)
    assert read_weights(file) == CONTENT
    assert not (tmp_path / "cache").exists()
    (tmp_path / "models" / "net.bin").write_bytes(CONTENT[:-1])
    with pytest.raises(InputError, match=r"net\.bin has the wrong checksum"):
        read_weights(file)


def test_a_bad_download_is_not_kept_and_the_way_out_is_named(served, tmp_path):
    source, file = served
    source.write_bytes(CONTENT[:1000])
    with pytest.raises(InputError, match="wrong checksum"):
        read_weights(file)
    source.unlink()
    with pytest.raises(InputError, match=r"download failed .*404.*FER_BENCH_MODELS"):
        read_weights(file)
    assert not (tmp_path / "cache").exists()


def test_a_cache_that_cannot_be_written_does_not_stop_a_download(served, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert read_weights(served[1]) == CONTENT
