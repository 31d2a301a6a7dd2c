"""Datasets of the records in files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import stages, structure
from tfcompat._src.data.dataset import DatasetV1, DatasetV2, _VariantDataset
from tfcompat._src.data.stages import int64
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.types import dtypes, nest

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.dtypes import DType
    from tfcompat._src.types.nest import Nest

_RECORD = TensorSpec([], dtypes.string)
_BUFFER_BYTES = 256 * 1024


def _names(filenames: Nest[TensorLike | Path] | DatasetV2) -> Tensor:
    def as_text(name: object) -> object:
        return os.fspath(name) if isinstance(name, os.PathLike) else name

    names = convert(nest.map_structure(as_text, filenames), hint=dtypes.string, name="filenames")
    if names.dtype.base_dtype is not dtypes.string:
        raise TypeError(f"The `filenames` argument must contain `tf.string` elements. Got `{names.dtype!r}` elements.")
    return raw.Reshape(names, [-1], name="flat_filenames")


def _kind(compression_type: TensorLike | None) -> Tensor:
    return convert("" if compression_type is None else compression_type, dtypes.string, "compression_type")


class _FileDataset(_VariantDataset):
    def _read(
        self,
        read: Callable[[Any], Any],
        filenames: Nest[TensorLike | Path] | DatasetV2,
        parallel_reads: TensorLike | None,
        name: str | None,
    ) -> None:
        stages.require_name(name)
        if not isinstance(filenames, DatasetV2):
            if parallel_reads is None:
                op_count.add(1)
                super().__init__(read(names := _names(filenames)), _RECORD)
                self._file_by_file = lambda: DatasetV2.from_tensor_slices(names).flat_map(
                    lambda path: _VariantDataset(read(path), _RECORD)
                )
                return
            filenames = DatasetV2.from_tensor_slices(_names(filenames))
        if (found := structure.get_legacy_output_types(filenames)) is not dtypes.string:
            raise TypeError(
                f"The `filenames` argument must contain `tf.string` elements. Got a dataset of `{found!r}` elements."
            )
        if not filenames.element_spec.shape.is_compatible_with([]):
            raise TypeError(
                f"The `filenames` argument must contain `tf.string` elements of shape [] (i.e. scalars). "
                f"Got `tf.string` element of shape {filenames.element_spec.shape}."
            )
        cycle = 1 if parallel_reads is None else parallel_reads
        op_count.add(-2 if parallel_reads is None else 3)
        records = filenames.interleave(lambda path: _VariantDataset(read(path), _RECORD), cycle)
        super().__init__(records._variant_tensor, _RECORD, [records])


class _RecordDataset(_FileDataset):
    _op_name: str

    def __init__(
        self,
        filenames: Nest[TensorLike | Path] | DatasetV2,
        compression_type: TensorLike | None = None,
        buffer_size: TensorLike | None = None,
        num_parallel_reads: TensorLike | None = None,
        name: str | None = None,
    ) -> None:
        with op_count.counted_as(0):
            settings = _kind(compression_type), int64(buffer_size, "buffer_size", _BUFFER_BYTES)
        self._read(lambda names: getattr(raw, self._op_name)(names, *settings), filenames, num_parallel_reads, name)


class TextLineDatasetV2(_RecordDataset):
    """The lines of text files as byte strings, without their line ends. `compression_type` is "GZIP" or "ZLIB".

    >>> with open("lines.txt", "w") as file:
    ...     print("one", file=file)
    >>> list(tf.data.TextLineDataset("lines.txt").as_numpy_iterator())
    [b'one']
    """

    _op_name = "TextLineDataset"


class TFRecordDatasetV2(_RecordDataset):
    """The records of TFRecord files, as byte strings. A damaged record raises DataLossError.

    `filenames` is a path, several, or a dataset of them. `num_parallel_reads` takes records from that many files in
    turn.

    >>> with tf.io.TFRecordWriter("data.tfrecord") as writer:
    ...     writer.write(b"one")
    >>> list(tf.data.TFRecordDataset("data.tfrecord").as_numpy_iterator())
    [b'one']
    """

    _op_name = "TFRecordDataset"


class FixedLengthRecordDatasetV2(_FileDataset):
    """Binary files cut into records of one length."""

    def __init__(
        self,
        filenames: Nest[TensorLike | Path] | DatasetV2,
        record_bytes: TensorLike,
        header_bytes: TensorLike | None = None,
        footer_bytes: TensorLike | None = None,
        buffer_size: TensorLike | None = None,
        compression_type: TensorLike | None = None,
        num_parallel_reads: TensorLike | None = None,
        name: str | None = None,
    ) -> None:
        layout = int64(header_bytes, "header_bytes", 0), int64(record_bytes, "record_bytes")
        settings = *layout, int64(footer_bytes, "footer_bytes", 0), int64(buffer_size, "buffer_size", _BUFFER_BYTES)
        kind = _kind(compression_type)
        op_count.add(-5)
        self._read(
            lambda names: raw.FixedLengthRecordDatasetV2(names, *settings, kind), filenames, num_parallel_reads, name
        )


class CsvDatasetV2(_VariantDataset):
    """The rows of CSV files, as tuples of scalars. A dtype in `record_defaults` marks a required column."""

    def __init__(
        self,
        filenames: Nest[TensorLike | Path] | DatasetV2,
        record_defaults: Sequence[TensorLike | DType],
        compression_type: TensorLike | None = None,
        buffer_size: TensorLike | None = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: TensorLike | None = None,
        exclude_cols: TensorLike | None = None,
    ) -> None:
        defaults = [convert([], each) if isinstance(each, dtypes.DType) else convert(each) for each in record_defaults]
        spec = tuple(TensorSpec([], each.dtype) for each in defaults)
        chosen, excluded = (int64([] if given is None else given, "columns") for given in (select_cols, exclude_cols))
        files = _names(filenames), _kind(compression_type), int64(buffer_size, "buffer_size", _BUFFER_BYTES)
        layout = header, field_delim, use_quote_delim, na_value, chosen, defaults, excluded
        op_count.add(-3)
        super().__init__(raw.CSVDatasetV2(*files, *layout, **structure.flat_attrs(spec)), spec)


class SqlDatasetV2(_VariantDataset):
    """The rows that `query` selects from a local SQLite file, as tuples of `output_types`. The driver is "sqlite"."""

    def __init__(
        self, driver_name: TensorLike, data_source_name: TensorLike, query: TensorLike, output_types: Nest[DType]
    ) -> None:
        spec = nest.map_structure(lambda dtype: TensorSpec([], dtype), output_types)
        super().__init__(raw.SqlDataset(driver_name, data_source_name, query, **structure.flat_attrs(spec)), spec)


class SqlDatasetV1(SqlDatasetV2, DatasetV1):
    """The rows that a query selects from a local SQLite file, with TensorFlow 1's iterators."""


class TextLineDatasetV1(TextLineDatasetV2, DatasetV1):
    """The lines of text files, without their line ends, with TensorFlow 1's iterators."""


class TFRecordDatasetV1(TFRecordDatasetV2, DatasetV1):
    """The records of TFRecord files, as byte strings, with TensorFlow 1's iterators."""


class FixedLengthRecordDatasetV1(FixedLengthRecordDatasetV2, DatasetV1):
    """Binary files cut into records of one length, with TensorFlow 1's iterators."""


class CsvDatasetV1(CsvDatasetV2, DatasetV1):
    """The rows of CSV files, with TensorFlow 1's iterators. A dtype in `record_defaults` marks a required column."""


class TFRecordWriter:
    """Writes a dataset of strings to a TFRecord file."""

    def __init__(self, filename: TensorLike, compression_type: TensorLike | None = None) -> None:
        self._filename, self._kind = convert(filename, dtypes.string, "filename"), _kind(compression_type)

    def write(self, dataset: DatasetV2) -> Operation:
        """Writes every element, replacing the file. In a graph, returns the op that does so."""
        if not isinstance(dataset, DatasetV2) or not structure.are_compatible(dataset.element_spec, _RECORD):
            raise TypeError(f"Invalid `dataset`. Expected a `tf.data.Dataset` of scalar `tf.string`, not {dataset!r}.")
        return raw.DatasetToTFRecord(dataset._variant_tensor, self._filename, self._kind)
