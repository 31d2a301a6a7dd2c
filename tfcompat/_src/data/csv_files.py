"""Whole pipelines from file patterns to batches of features: `make_csv_dataset` and its twin for Examples."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.data import experimental, file_datasets
from tfcompat._src.data.dataset import DatasetV1Adapter, DatasetV2
from tfcompat._src.data.kernels.files import CsvDialect
from tfcompat._src.formats.files import gfile
from tfcompat._src.graph.conversion import convert
from tfcompat._src.types import dtypes
from tfcompat._src.util import text

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.ops.io.parsing import Feature
    from tfcompat._src.types.dtypes import DType

_WIDENING = (dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64, dtypes.string)
_LARGEST_FLOAT32 = 3.4028235e38


def _file_names(file_pattern: Path | Sequence[Path]) -> list[str]:
    patterns = file_pattern if isinstance(file_pattern, (list, tuple)) else [file_pattern]
    if not (names := [name for pattern in patterns for name in gfile.glob(pattern)]):
        raise ValueError(f"No files match `file_pattern` {file_pattern!s}.")
    return sorted(names)


def _narrowest(field: str) -> int:
    """The place in `_WIDENING` of the first type that holds the field."""
    try:
        if (size := max(number := int(field), -number - 1)) < 2**63:
            return int(size >= 2**31)
    except ValueError:
        pass
    try:
        return 2 if float(field) < _LARGEST_FLOAT32 else 3
    except ValueError:
        return 4


def _inferred_defaults(rows: Iterator[list[str]], columns: Sequence[int], width: int, na_value: str) -> list[Any]:
    kinds = dict.fromkeys(columns, -1)
    for row in rows:
        if len(row) != width:
            raise ValueError(f"Problem inferring types: CSV row {row} has {len(row)} fields. Expected: {width}.")
        for column in columns:
            if row[column] not in ("", na_value):
                kinds[column] = max(kinds[column], _narrowest(row[column]))
    return [convert([""] if _WIDENING[kind] is dtypes.string else [0], _WIDENING[kind]) for kind in kinds.values()]


def _chosen_columns(select_columns: Sequence[int | str] | None, names: Sequence[str]) -> list[int]:
    if select_columns is None:
        return list(range(len(names)))
    for column in select_columns:
        if column not in (range(len(names)) if isinstance(column, int) else names):
            raise ValueError(f"Column {column!r} specified in `select_columns` is not one of {list(names)}.")
    chosen = sorted(column if isinstance(column, int) else names.index(column) for column in select_columns)
    if len(set(chosen)) != len(chosen):
        raise ValueError(f"The `select_columns` argument contains duplicate columns: {select_columns}.")
    return chosen


def _epochs(
    dataset: DatasetV2, num_epochs: int | None, shuffle: bool, buffer_size: int, seed: TensorLike | None
) -> DatasetV2:
    dataset = dataset.shuffle(buffer_size, seed) if shuffle else dataset
    return dataset if num_epochs == 1 else dataset.repeat(num_epochs)


def make_csv_dataset(
    file_pattern: Path | Sequence[Path],
    batch_size: TensorLike,
    column_names: Any = None,
    column_defaults: Sequence[TensorLike | DType] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[int | str] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: TensorLike | None = None,
    prefetch_buffer_size: TensorLike | None = None,
    num_parallel_reads: TensorLike | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
    encoding: str = "utf-8",
) -> DatasetV2:
    """Batches of CSV rows as dictionaries of columns. Names and types that are not given come from the files."""
    files, dialect = _file_names(file_pattern), CsvDialect(text.as_bytes(field_delim), use_quote_delim)

    def rows_of(path: str) -> Iterator[list[str]]:
        for _, line, record in dialect.records(path, compression_type or ""):
            try:
                yield [field.decode(encoding) for field in dialect.fields(record)]
            except ValueError as error:
                raise ValueError(f"{error} (line {line} of {path})") from None

    if column_names is None:
        if not header:
            raise ValueError("Expected `column_names` or `header` arguments. Neither is provided.")
        column_names = next(rows_of(files[0]), None)
        for path in files:
            if column_names is None or next(rows_of(path), None) != column_names:
                raise ValueError(f"All CSV files should have the same header row, but {path} has another or none.")
    if len(set(column_names)) != len(column_names):
        raise ValueError(f"Either `column_names` argument or CSV header row contains duplicate names: {column_names}.")
    columns = _chosen_columns(select_columns, column_names)
    if column_defaults is None:
        rows = itertools.chain.from_iterable(itertools.islice(rows_of(path), int(header), None) for path in files)
        sample = itertools.islice(rows, num_rows_for_inference)
        column_defaults = _inferred_defaults(sample, columns, len(column_names), na_value)
    if select_columns is not None and len(column_defaults) != len(columns):
        raise ValueError("If specified, `column_defaults` and `select_columns` must have the same length.")
    names = [column_names[column] for column in columns]
    if label_name is not None and label_name not in names:
        raise ValueError(f"`label_name` provided must be one of the columns: {names}. Received: {label_name}.")
    layout = header, field_delim, use_quote_delim, na_value, None if select_columns is None else columns

    def read(path: Tensor) -> DatasetV2:
        rows = file_datasets.CsvDatasetV2(path, column_defaults, compression_type, None, *layout)
        return rows.ignore_errors() if ignore_errors else rows

    def named(*values: Tensor) -> Any:
        features = collections.OrderedDict(zip(names, values))
        return features if label_name is None else (features, features.pop(label_name))

    dataset = DatasetV2.from_tensor_slices(files)
    dataset = dataset.shuffle(len(files), shuffle_seed) if shuffle else dataset
    dataset = _epochs(
        dataset.interleave(read, num_parallel_reads or 1), num_epochs, shuffle, shuffle_buffer_size, shuffle_seed
    )
    return dataset.batch(batch_size, num_epochs is None).map(named).prefetch(prefetch_buffer_size)


def make_batched_features_dataset(
    file_pattern: TensorLike,
    batch_size: TensorLike,
    features: Mapping[str, Feature],
    reader: Callable[..., DatasetV2] | None = None,
    label_key: str | None = None,
    reader_args: Sequence[Any] | None = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: TensorLike | None = None,
    prefetch_buffer_size: TensorLike | None = None,
    reader_num_threads: TensorLike | None = None,
    parser_num_threads: TensorLike | None = None,
    sloppy_ordering: bool = False,
    drop_final_batch: bool = False,
) -> DatasetV2:
    """Batches of parsed Examples, with the label apart if `label_key` names one."""
    if label_key and label_key not in features:
        raise ValueError(
            f"The `label_key` provided ({label_key}) must be one of the `features` keys: {features.keys()}."
        )
    reader = reader or file_datasets.TFRecordDatasetV2
    files = DatasetV2.list_files(file_pattern, shuffle, shuffle_seed)
    dataset = files.interleave(lambda path: reader(path, *(reader_args or ())), reader_num_threads or 1)
    if isinstance(dataset.element_spec, tuple):
        dataset = dataset.map(lambda key, value: value)
    dataset = _epochs(dataset, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed)
    dataset = dataset.batch(batch_size, drop_final_batch or num_epochs is None)
    dataset = dataset.apply(experimental.parse_example_dataset(features))
    if label_key:
        dataset = dataset.map(lambda parsed: (parsed, parsed.pop(label_key)))
    return dataset.prefetch(prefetch_buffer_size)


def _in_first_era(make: Any) -> Any:
    return functools.wraps(make)(lambda *args, **kwargs: DatasetV1Adapter(make(*args, **kwargs)))


make_csv_dataset_v1 = _in_first_era(make_csv_dataset)
make_batched_features_dataset_v1 = _in_first_era(make_batched_features_dataset)


def read_batch_features(
    file_pattern: TensorLike,
    batch_size: TensorLike,
    features: Mapping[str, Feature],
    reader: Callable[..., DatasetV2] | None = None,
    reader_args: Sequence[Any] | None = None,
    randomize_input: bool = True,
    num_epochs: int | None = None,
    capacity: int = 10000,
) -> Any:
    """The tensors for the next batch of parsed `Example`s from files, as a dict by feature.

    It is a one-shot iterator's `get_next()` on `make_batched_features_dataset`. `capacity` sizes the shuffle buffer.
    """
    settings = reader, None, reader_args, num_epochs, randomize_input, capacity
    return (
        make_batched_features_dataset_v1(file_pattern, batch_size, features, *settings)
        .make_one_shot_iterator()
        .get_next()
    )
