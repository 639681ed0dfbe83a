import pytest
from numba.core.caching import IndexDataCacheFile

from sksupclust._kernels import kernel


def double(number):
    return 2 * number


def count_hits():
    compiled = kernel(double)
    assert compiled(2) == 4
    return sum(compiled.stats.cache_hits.values())


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    return tmp_path


def refuse(*_, **__):
    raise OSError("No space left on device")


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
def test_a_damaged_cache_is_made_again(cache, kind):
    count_hits()
    (path,) = cache.rglob(f"*.{kind}")
    path.write_bytes(b"")
    assert [count_hits(), count_hits()] == [0, 1]


def test_a_full_disk_stops_nothing(monkeypatch):
    monkeypatch.setattr(IndexDataCacheFile, "save", refuse)
    assert [count_hits(), count_hits()] == [0, 0]


def test_a_warm_cache_serves_where_nothing_can_be_written(monkeypatch):
    count_hits()
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    assert count_hits() == 1
