from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.samples import Samples
from harness.data.pack import Pack, write_pack
from harness.patches.features import CachedFeatures
from harness.store.cache import Cache


def counting(builds):
    def build(stream):
        builds.append(1)
        stream.write(b"payload" * 50)
        return {"answer": np.arange(3)}

    return build


@pytest.mark.parametrize("damage", [0, 200, -30, -20, -1, "truncated", "empty"])
def test_a_damaged_entry_is_rebuilt(tmp_path, damage):
    cache, builds = Cache(tmp_path), []
    path = cache.get("patches", "key", counting(builds)).path
    content = bytearray(path.read_bytes())
    if isinstance(damage, int):
        content[damage] ^= 1
    path.write_bytes({"truncated": content[:100], "empty": b""}.get(damage, content))
    for _ in range(2):
        entry = cache.get("patches", "key", counting(builds))
    assert len(builds) == 2
    assert entry.meta["answer"].tolist() == [0, 1, 2]
    assert entry.path.read_bytes().startswith(b"payload" * 50)


def test_a_build_that_fails_leaves_nothing(tmp_path):
    def build(stream):
        stream.write(b"half")
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        Cache(tmp_path).get("patches", "key", build)
    assert Cache(tmp_path).sizes()["patches"] == 0


def test_a_pack_puts_both_depths_on_one_scale(tmp_path):
    shallow, deep = np.array([[0, 1, 255]], np.uint8), np.array([[0x1200, 0x12FF, 9]], np.uint16)
    pack = Pack.of(Cache(tmp_path).get("pixels", "k", lambda s: write_pack(s, [shallow, deep])))
    assert pack.read(np.array([1, 0])).tolist() == [[deep.tolist()], [[[0, 257, 65535]]]]
    assert pack.image(0).tolist() == [[0, 257, 65535]]
    assert pack.image(1).tolist() == deep.tolist()


@pytest.fixture(scope="module")
def cached(tmp_path_factory):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 500, 500), np.uint8)
    every = Samples.of(pixels)
    return pixels, every, CachedFeatures(every, Cache(Path(tmp_path_factory.mktemp("c"))), "key")


@given(rows=st.lists(st.integers(0, 39), min_size=1))
def test_cached_features_are_those_of_the_rows_asked_for(cached, rows):
    pixels, every, features = cached
    assert np.array_equal(
        features(every[rows], lambda b: b[:, 0, 0, :4], "corner"), pixels[rows, 0, :4]
    )


def test_features_normalised_over_the_batch_are_refused_as_a_leak(cached):
    _, every, features = cached
    with pytest.raises(ValueError, match="leak"):
        features(every, lambda batch: batch[:, 0, 0, :4] - batch[:, 0, 0, :4].mean(axis=0), "z")
