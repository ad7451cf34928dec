"""Checks of what the readers give and refuse."""

import numpy as np
import pytest

from harness import InputError, read_image
from harness.data.decode import probe


def check(path, expected, **options):
    image = read_image(path, **options)
    header = probe(path)[options.get("page", 0)]
    np.testing.assert_array_equal(image, expected, strict=True)
    assert image.flags.c_contiguous and image.dtype.isnative
    assert (header.height, header.width, header.bits) == (*image.shape[-2:], 8 * image.itemsize)


def refusal(call, path):
    with pytest.raises(InputError) as caught:
        call(path)
    assert str(path) in str(caught.value)
    return str(caught.value).removeprefix(str(path))
