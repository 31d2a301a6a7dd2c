"""A crop that is taken while a JPEG file is decoded.

TensorFlow decodes from the block of the window's first column to its last column, and takes those for the image's
edges. Where colours are stored at half the width, the pixels there are then not blended with their outer neighbours.
simplejpeg cannot crop, so those columns are made from a second decoding, which gives the components as stored.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfcompat._src.ops.image.kernels import jpeg
from tfcompat._src.types.arrays import Array

_MARKER = re.compile(rb"\xff[^\0\1\xd0-\xd9\xff]..", re.DOTALL)  # one that has a length, and that length
_FRAMES = {0xC0, 0xC1, 0xC2, 0xC9, 0xCA}
_FRAME, _SCAN, _JFIF, _ADOBE, _COMMENT = 0xC0, 0xDA, 0xE0, 0xEE, 0xFE
_SIGNATURES = {_JFIF: b"JFIF\0", _ADOBE: b"Adobe"}
_NO_CONVERSION = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"
_TO_RGB = np.array([[0, -22554, 116130], [91881, -46802, 0]])  # from blue and red chroma, out of 2**16


class _Layout(NamedTuple):
    """What a file's header says."""

    factors: list[tuple[int, int]]  # each component's samples in a block, across and down
    is_ycc: bool
    is_adobe: bool


def _header(data: bytes) -> Iterator[tuple[int, slice]]:
    """The marker and the place of each segment before the pixels. Any kind of frame counts as `_FRAME`."""
    start = 2
    while (found := _MARKER.search(data, start)) and (marker := found[0][1]) != _SCAN:
        start = found.start() + 2 + int.from_bytes(found[0][2:])
        yield _FRAME if marker in _FRAMES else marker, slice(found.start(), start)


def shortened(data: bytes, rows: int) -> bytes:
    """The file with a header that says it has `rows`, so that the others are not decoded. One cut short stays."""
    for marker, place in _header(data) if data.endswith(jpeg.END) else ():
        if marker == _FRAME and 0 < rows < int.from_bytes(data[(at := place.start + 5) : at + 2]):
            return b"".join([data[:at], rows.to_bytes(2), data[at + 2 :]])
    return data


def _unconverted(data: bytes) -> tuple[_Layout, bytes]:
    """With the layout, a file whose pixels are this one's components."""
    changed, found = bytearray(data), {}
    for marker, place in _header(data):
        if marker == _FRAME or data.startswith(_SIGNATURES.get(marker, ()), place.start + 4):
            found[marker] = data[place]
            changed[place.start + 1] = changed[place.start + 1] if marker == _FRAME else _COMMENT
    names, factors = found[_FRAME][10::3], [divmod(byte, 16) for byte in found[_FRAME][11::3]]
    if len(names) == 3 and _JFIF in found:
        is_ycc = True
    else:
        is_ycc = bool(found[_ADOBE][15]) if _ADOBE in found else len(names) == 3 and names != b"RGB"
    return _Layout(factors, is_ycc, _ADOBE in found), b"".join([data[:2], _NO_CONVERSION, changed[2:]])


def _as_rgb(components: Array, layout: _Layout) -> Array:
    if layout.is_ycc:
        colours = (components[..., :1] + (((components[..., 1:3] - 128) @ _TO_RGB + 2**15) >> 16)).clip(0, 255)
        components[..., :3] = 255 - colours if len(layout.factors) == 4 else colours
    return jpeg.from_inks(components, layout.is_adobe, False) if len(layout.factors) == 4 else components


def redo_edges(data: bytes, pixels: Array, window: Sequence[int], ratio: int, dct_method: str) -> None:
    """Changes the colours in the window's outer columns, in `pixels` of the whole image, to TensorFlow's."""
    import simplejpeg

    top, left, height, width = window
    start, end = left - left % (16 // ratio), left + width
    is_narrow = end - start <= 2  # libjpeg then blends in neither direction
    edges = [left] * (0 < left == start) + [end - 1] * (end % 2 == 0 and end < pixels.shape[1])
    if not (columns := list(range(left, end)) if is_narrow else edges) or pixels.shape[1] <= 4:
        return
    layout, unconverted = _unconverted(data)
    across, down = layout.factors[0]
    if across != 2 or layout.factors[1:3] != [(1, 1)] * 2 or ratio == 8 or (ratio > 1 and down > 1):
        return
    size = {"min_height": len(pixels), "min_width": pixels.shape[1], "min_factor": ratio} if ratio > 1 else {}
    space, is_fast = "CMYK" if len(layout.factors) == 4 else "RGB", dct_method != "INTEGER_ACCURATE"
    with contextlib.suppress(ValueError):  # a sampling that only Pillow reads
        whole = simplejpeg.decode_jpeg(unconverted + jpeg.END, space, is_fast, True, strict=False, **size)
        stored, rows = whole[:, columns].astype(int), np.arange(top, top + height)
        components = stored[rows]
        if down == 2 and not is_narrow:
            others = stored[(rows + rows % 2 * 2 - 1).clip(0, len(stored) - 1)]
            blended = ((3 * components + others) * 4 + 8 - np.array(columns)[:, None] % 2) >> 4
            components = np.where([factors == (1, 1) for factors in layout.factors], blended, components)
        pixels[top : top + height, columns, :3] = _as_rgb(components, layout)
