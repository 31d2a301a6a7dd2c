"""Earlier names of registered ops. A stored node under one of them is imported as the later op."""

from tfcompat._src.graph import op_table
from tfcompat._src.graph.registry import Op

# Before 1.0 these named their queue, reader or table by a reference to a string, where V2 has a resource.
_WITH_STRING_HANDLES = """
    FIFOQueue PaddingFIFOQueue PriorityQueue RandomShuffleQueue QueueClose QueueDequeue QueueDequeueMany
    QueueDequeueUpTo QueueEnqueue QueueEnqueueMany QueueIsClosed QueueSize
    FixedLengthRecordReader IdentityReader TFRecordReader TextLineReader WholeFileReader ReaderNumRecordsProduced
    ReaderNumWorkUnitsCompleted ReaderRead ReaderReadUpTo ReaderReset ReaderRestoreState ReaderSerializeState
    HashTable MutableHashTable MutableHashTableOfTensors InitializeTable InitializeTableFromTextFile
    LookupTableExport LookupTableFind LookupTableImport LookupTableInsert LookupTableSize
"""
_ONCE_EXPERIMENTAL = """
    CSVDataset DatasetCardinality DatasetToTFRecord DenseToSparseBatchDataset
    DirectedInterleaveDataset GroupByReducerDataset GroupByWindowDataset IgnoreErrorsDataset MapAndBatchDataset
    MapDataset MatchingFilesDataset MaxIntraOpParallelismDataset NonSerializableDataset ParallelInterleaveDataset
    ParseExampleDataset PrivateThreadPoolDataset RandomDataset ScanDataset SlidingWindowDataset TakeWhileDataset
    UnbatchDataset UniqueDataset
"""
_ONCE_FOR_BATCHES = """
    Cholesky CholeskyGrad MatrixBandPart MatrixDeterminant MatrixDiag MatrixDiagPart MatrixInverse MatrixSetDiag
    MatrixSolve MatrixSolveLs MatrixTriangularSolve SelfAdjointEigV2 Svd FFT FFT2D FFT3D IFFT IFFT2D IFFT3D
"""
LATER_NAMES = {
    "Variable": "VariableV2",
    "PlaceholderV2": "Placeholder",
    "RefIdentity": "Identity",
    "Addons>GatherTree": "GatherTree",
    "Addons>ImageProjectiveTransformV2": "ImageProjectiveTransformV2",
    **{name: f"{name}V2" for name in _WITH_STRING_HANDLES.split()},
    **{f"Experimental{name}": name for name in _ONCE_EXPERIMENTAL.split()},
    **{f"Batch{name}": name for name in _ONCE_FOR_BATCHES.split()},
}


def find_op(name: str) -> Op | None:
    """The op that does what a stored node of this type does."""
    return op_table.find(name) or (op_table.find(LATER_NAMES[name]) if name in LATER_NAMES else None)
