"""Races full-size `tf.data` pipelines on tfcompat and, if given, on TensorFlow. A step is one batch.

python benchmarks/input_pipelines.py [--tensorflow PYTHON] [--rounds N] [NAME...]

A step's time is the mean, since a pipeline that works ahead does several steps' work in one.
"""

import importlib
import math
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import sides
from PIL import Image

WARM_UP_STEPS, STEPS = 10, 100
rng = np.random.RandomState(0)


def feature(tf: Any, values: Any) -> Any:
    if isinstance(values, bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[values]))
    if values.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=values.tolist()))
    if values.dtype.kind == "S":
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=values.tolist()))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values.tolist()))


def features(tf: Any, **values: Any) -> Any:
    return tf.train.Features(feature={name: feature(tf, each) for name, each in values.items()})


def record_file(tf: Any, path: Path, messages: Iterable[Any]) -> str:
    with tf.io.TFRecordWriter(str(path)) as writer:
        for message in messages:
            writer.write(message.SerializeToString())
    return str(path)


def recommender(tf: Any, folder: Path) -> Any:
    """Histories and tags of varying length and an embedding, from four shards, parsed a batch at a time."""

    def row() -> Any:
        history, tags = rng.randint(10**5, size=rng.randint(50)), rng.randint(999, size=rng.randint(1, 6)).astype("S")
        values = features(tf, history=history, tags=tags, embedding=rng.randn(64), label=rng.randint(2, size=1))
        return tf.train.Example(features=values)

    files = [record_file(tf, folder / f"shard{i}", (row() for _ in range(1024))) for i in range(4)]
    spec = {
        "history": tf.io.VarLenFeature(tf.int64),
        "tags": tf.io.VarLenFeature(tf.string),
        "embedding": tf.io.FixedLenFeature([64], tf.float32),
        "label": tf.io.FixedLenFeature([], tf.int64, 0),
    }

    def parse(records: Any) -> Any:
        row = tf.io.parse_example(records, spec)
        tags = tf.strings.to_hash_bucket_fast(tf.sparse.to_dense(row["tags"]), 1000)
        return tf.sparse.to_dense(row["history"]), tags, row["embedding"], row["label"]

    records = tf.data.Dataset.from_tensor_slices(files).interleave(tf.data.TFRecordDataset, 4)
    return records.shuffle(2000, seed=1).repeat().batch(512).map(parse, tf.data.AUTOTUNE)


def augmented_images(tf: Any, folder: Path) -> Any:
    """CIFAR as raw bytes, parsed record by record, padded, cropped, flipped and brightened at random."""
    rows = (features(tf, image=rng.bytes(3072), label=rng.randint(10, size=1)) for _ in range(4096))
    path = record_file(tf, folder / "images", (tf.train.Example(features=row) for row in rows))
    spec = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}

    def load(record: Any) -> Any:
        row = tf.io.parse_single_example(record, spec)
        image = tf.transpose(tf.reshape(tf.io.decode_raw(row["image"], tf.uint8), [3, 32, 32]), [1, 2, 0])
        image = tf.image.resize_with_crop_or_pad(tf.cast(image, tf.float32), 40, 40)
        image = tf.image.random_flip_left_right(tf.image.random_crop(image, [32, 32, 3], seed=1), seed=2)
        image = tf.image.per_image_standardization(tf.image.random_brightness(image, 63, seed=3))
        return image[:16], tf.one_hot(row["label"], 10)

    return tf.data.TFRecordDataset(path).repeat().map(load).batch(128)


def translation(tf: Any, folder: Path) -> Any:
    """Pairs of sentences, as ids between a start and an end mark, filtered and bucketed by length."""
    lengths = rng.randint(3, 60, 5000)
    for name in ("source", "target"):
        lines = (" ".join(f"w{i}" for i in rng.zipf(1.3, n + rng.randint(4)) % 9000) for n in lengths)
        (folder / name).write_text("\n".join(lines))
    words = tf.lookup.KeyValueTensorInitializer([f"w{i}" for i in range(8000)], np.arange(8000) + 3)
    table = tf.lookup.StaticHashTable(words, 0)

    def encode(line: Any) -> Any:
        return tf.concat([[1], tf.cast(table.lookup(tf.strings.split([line]).values), tf.int32), [2]], 0)

    pairs = tf.data.Dataset.zip(tuple(tf.data.TextLineDataset(str(folder / name)) for name in ("source", "target")))
    pairs = pairs.repeat().map(lambda a, b: (encode(a), encode(b)))
    pairs = pairs.filter(lambda a, b: tf.logical_and(tf.size(a) <= 50, tf.size(b) <= 50))
    return pairs.bucket_by_sequence_length(lambda a, b: tf.shape(a)[0], [10, 20, 30, 40], [128] * 5)


def csv_table(tf: Any, folder: Path) -> Any:
    """`make_csv_dataset` on 8 floats, 4 integers and 3 words a row, with some fields missing."""

    def line() -> str:
        fields = [*(f"{x:.3f}" for x in rng.randn(8)), *map(str, rng.randint(999, size=4))]
        fields += [f"kind{i}" for i in rng.randint(50, size=3)]
        return ",".join("" if rng.rand() < 0.02 else field for field in fields)

    (folder / "table").write_text("\n".join([",".join(f"c{i}" for i in range(15)), *(line() for _ in range(20000))]))
    rows = tf.data.experimental.make_csv_dataset(str(folder / "table"), 512, label_name="c8", shuffle_seed=1)
    return rows.map(lambda row, label: (tf.stack([row[f"c{i}"] for i in range(8)], 1), label))


def speech(tf: Any, folder: Path) -> Any:
    """SequenceExamples of up to 100 frames and a transcript, parsed record by record and padded."""

    def utterance() -> Any:
        frames = tf.train.FeatureList(feature=[feature(tf, row) for row in rng.randn(rng.randint(20, 100), 40)])
        context = features(tf, text=rng.randint(30, size=rng.randint(5, 30)))
        lists = tf.train.FeatureLists(feature_list={"frames": frames})
        return tf.train.SequenceExample(context=context, feature_lists=lists)

    def parse(record: Any) -> Any:
        specs = {"text": tf.io.VarLenFeature(tf.int64)}, {"frames": tf.io.FixedLenSequenceFeature([40], tf.float32)}
        context, lists = tf.io.parse_single_sequence_example(record, *specs)
        return lists["frames"], tf.sparse.to_dense(context["text"]), tf.shape(lists["frames"])[0]

    path = record_file(tf, folder / "speech", (utterance() for _ in range(512)))
    return tf.data.TFRecordDataset(path).repeat().map(parse).padded_batch(64)


def time_series(tf: Any, folder: Path) -> Any:
    """Sliding windows of 48 steps, shuffled and cut into a history and a target."""
    steps = tf.data.Dataset.from_tensor_slices(rng.randn(20000, 8).astype(np.float32))
    windows = steps.window(48, 1, drop_remainder=True).flat_map(lambda window: window.batch(48))
    return windows.shuffle(1000, seed=1).map(lambda window: (window[:-1], window[-1, 0])).repeat().batch(256)


def photos(tf: Any, folder: Path) -> Any:
    """JPEG files of many sizes, decoded in parallel, resized and scaled."""
    for number in range(256):
        noise = Image.fromarray(rng.randint(0, 256, (30, 40, 3), np.uint8))
        noise.resize((rng.randint(300, 500), rng.randint(300, 500))).save(folder / f"{number}.jpg")

    def load(path: Any) -> Any:
        image = tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), 3), [224, 224])
        return image / 127.5 - 1, tf.strings.regex_full_match(path, ".*0.jpg")

    return tf.data.Dataset.list_files(str(folder / "*"), False).repeat().map(load, tf.data.AUTOTUNE).batch(32)


JOBS = {
    job.__name__: job for job in (recommender, augmented_images, translation, csv_table, speech, time_series, photos)
}


def measure(side: str, name: str) -> dict:
    tf = importlib.import_module(side.lower())
    tf.random.set_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        batches = iter(JOBS[name](tf, Path(folder)))
        total = sum(float(np.abs(part).sum(dtype=float)) for _ in range(WARM_UP_STEPS) for part in next(batches))
        start, start_cpu = time.perf_counter(), time.process_time()
        for _ in range(STEPS):
            next(batches)
        step, cpu = (time.perf_counter() - start) / STEPS, (time.process_time() - start_cpu) / STEPS
    return {"total": total, "step": step, "cpu": cpu}


def main() -> None:
    args = sides.parser_of(__doc__, JOBS).parse_args()
    pythons = sides.pythons_of(args)
    for name in args.names:
        runs = sides.run_rounds(name, pythons, args.rounds)
        if not all(
            math.isclose(runs[0]["tfcompat"]["total"], each["total"], rel_tol=1e-6) for each in runs[0].values()
        ):
            sys.exit(f"{name}: the elements differ: {runs[0]}")
        cpu = (f"{side} {min(run[side]['cpu'] for run in runs) * 1e3:.2f} ms" for side in pythons)
        sides.print_row(name, runs, "  CPU time:", ", ".join(cpu))


if __name__ == "__main__":
    sides.serve(measure, main)
