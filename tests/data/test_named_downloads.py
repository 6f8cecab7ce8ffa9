import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from claa_mcu.data import load_split
from claa_mcu.data.named import PUBLICATIONS, Publication
from claa_mcu.errors import ClaaError
from tests.data import layouts


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The archive that a loopback server offers as cifar10."""
    archive = layouts.write(layouts.cifar10_binary(), tmp_path / "set.tar.gz")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        files = {archive.name: hashlib.md5(archive.read_bytes()).hexdigest()}
        monkeypatch.setitem(PUBLICATIONS, "cifar10", Publication(f"http://127.0.0.1:{server.server_port}", files))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield archive
        server.shutdown()


def test_a_named_set_is_downloaded_once(published):
    assert len(load_split("cifar10", "train")) == 10
    published.unlink()
    assert load_split("cifar10", "test").class_names == layouts.NAMES


@pytest.mark.parametrize(
    ("spoil", "message"), [(lambda path: path.write_text("<html>"), "checksum"), (lambda path: path.unlink(), "404")]
)
def test_a_failed_download_caches_nothing_and_says_where_the_file_belongs(published, tmp_path, spoil, message):
    spoil(published)
    with pytest.raises(ClaaError, match=f"{message}.*save it as .*cifar10.set.tar.gz"):
        load_split("cifar10", "test")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
