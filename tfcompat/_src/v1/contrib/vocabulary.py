"""`contrib.learn`'s text preprocessing: words to ids, and the pickle that stores the mapping."""

from __future__ import annotations

import collections
import inspect
import io
import os
import pickle
import pickletools
import re
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np

from tfcompat._src.formats.files import gfile
from tfcompat._src.formats.files.file_object import GFile
from tfcompat._src.types import errors

Tokenizer: TypeAlias = Callable[[Iterable[str]], Iterable[Iterable[str]]]

# An acronym, a capitalized part of a camel-case word, or any run of word characters, apostrophes and hyphens.
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|[-'\w]+")
_PACKAGE = "tensorflow.contrib.learn.python.learn.preprocessing"


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    """Yields each text's words. Apostrophes and hyphens stay inside a word, and other punctuation is dropped."""
    return map(_WORD.findall, iterator)


class CategoricalVocabulary:
    """Numbers categories in the order seen; 0 is for the unknown. The attributes are those of TensorFlow's pickles."""

    def __init__(self, unknown_token: str = "<UNK>", support_reverse: bool = True) -> None:
        self._unknown_token, self._support_reverse, self._freeze = unknown_token, support_reverse, False
        self._freq: dict[Any, int] = collections.defaultdict(int)
        self._number([])

    def _number(self, categories: Iterable[Hashable]) -> None:
        self._reverse_mapping: list[Hashable] = [self._unknown_token, *categories]
        self._mapping = {category: index for index, category in enumerate(self._reverse_mapping)}

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        """Stops new categories from getting ids, or with False allows it again."""
        self._freeze = freeze

    def get(self, category: Hashable) -> int:
        """The category's id. A new one gets the next id, or 0 once the vocabulary is frozen."""
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self._mapping)
            if self._support_reverse:
                self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Hashable, count: int = 1) -> None:
        """Counts a category, for `trim`. A new one gets an id unless the vocabulary is frozen."""
        if self.get(category):
            self._freq[category] = self._freq.get(category, 0) + count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keeps the categories whose counts lie strictly between the limits, and numbers them most frequent first."""
        ranked = sorted(self._freq.items(), key=lambda item: (-item[1], isinstance(item[0], str), item[0]))
        self._freq = {key: count for key, count in ranked if count > min_frequency and not 0 < max_frequency <= count}
        self._number(self._freq)

    def reverse(self, class_id: int) -> Any:
        """The category that has this id."""
        if not self._support_reverse:
            raise ValueError("This vocabulary wasn't initialized with support_reverse to support reverse() function.")
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    """Turns documents into rows of word ids, cut or padded with zeros to `max_document_length`."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: CategoricalVocabulary | None = None,
        tokenizer_fn: Tokenizer | None = None,
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[str], unused_y: object = None) -> Self:
        """Learns the documents' words, keeps those seen more than `min_frequency` times, and freezes the vocabulary."""
        for words in self._tokenizer(raw_documents):
            for word in words:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def fit_transform(self, raw_documents: Iterable[str], unused_y: object = None) -> Iterator[np.ndarray]:
        """`fit`, then `transform`. The documents are read twice, so an iterator will not do."""
        return self.fit(raw_documents).transform(raw_documents)

    def transform(self, raw_documents: Iterable[str]) -> Iterator[np.ndarray]:
        """Yields an int64 row of ids for each document. After `fit`, an unknown word is 0."""
        for words in self._tokenizer(raw_documents):
            row = np.zeros(self.max_document_length, np.int64)
            for place, word in zip(range(len(row)), words):
                row[place] = self.vocabulary_.get(word)
            yield row

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        """Yields each row's words, joined by spaces. Padding reads as the unknown token."""
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Writes a pickle that TensorFlow 1.15 reads too."""
        gfile.atomic_write_string_to_file(filename, _with_tensorflow_names(pickle.dumps(self, protocol=2)))

    @classmethod
    def restore(cls, filename: str | os.PathLike[str]) -> VocabularyProcessor:
        """Reads what `save` wrote. The file can call nothing; it may name a tokenizer that the program has defined."""
        with GFile(filename, "rb") as file:
            data = file.read()
        try:
            processor = _VocabularyReader(io.BytesIO(data), encoding="utf-8").load()
            if not isinstance(processor, VocabularyProcessor):
                raise pickle.UnpicklingError("it holds something else")
            if isinstance(processor._tokenizer, _ForeignName):
                processor._tokenizer = processor._tokenizer.as_tokenizer()
        except (pickle.UnpicklingError, EOFError, TypeError, ValueError, AttributeError, LookupError) as error:
            raise errors.DataLossError(None, None, f"Cannot read {filename} as a vocabulary: {error}") from None
        return processor


_OURS: dict[tuple[str, str], Callable[..., object]] = {
    (f"{_PACKAGE}.text", "VocabularyProcessor"): VocabularyProcessor,
    (f"{_PACKAGE}.text", "tokenizer"): tokenizer,
    (f"{_PACKAGE}.categorical_vocabulary", "CategoricalVocabulary"): CategoricalVocabulary,
}


def _with_tensorflow_names(data: bytes) -> bytes:
    theirs = {f"{ours.__module__} {ours.__qualname__}": "\n".join(name) for name, ours in _OURS.items()}
    pieces, done = [], 0
    for code, argument, position in pickletools.genops(data):
        if code.name == "GLOBAL" and argument in theirs and position is not None:
            pieces += [data[done : position + 1], theirs[argument].encode()]
            done = position + 1 + len(argument)
    return b"".join([*pieces, data[done:]])


def _blank(cls: type, *_: object) -> object:
    """Stands for the function with which Python 2's pickles make an object."""
    if cls not in (VocabularyProcessor, CategoricalVocabulary):
        raise pickle.UnpicklingError("it holds an object of another class")
    return object.__new__(cls)


class _ForeignName:
    """A name in a pickle that is not ours. It is not looked up while reading, and cannot be called."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def __call__(self, *_: object) -> NoReturn:
        raise pickle.UnpicklingError(f"it would call {self.module}.{self.name}")

    def as_tokenizer(self) -> Tokenizer:
        found = getattr(sys.modules.get(self.module), self.name, None)
        if not inspect.isfunction(found) or found.__module__.partition(".")[0] in sys.stdlib_module_names:
            raise pickle.UnpicklingError(f"its tokenizer, {self.module}.{self.name}, is not a function of this program")
        return found


class _VocabularyReader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if module in ("builtins", "__builtin__") and name in ("int", "long", "object"):
            return object if name == "object" else int
        plain = {
            ("collections", "defaultdict"): collections.defaultdict,
            ("copy_reg", "_reconstructor"): _blank,
            ("copyreg", "_reconstructor"): _blank,
            ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
        }
        return {**_OURS, **plain}.get((module, name)) or _ForeignName(module, name)
