"""tf.data."""

from tfcompat.namespaces.table import export

_OPS = "python.data.ops"
_CARDINALITIES = "INFINITE_CARDINALITY=INFINITE UNKNOWN_CARDINALITY=UNKNOWN"

export("data.dataset", "Dataset=DatasetV2", to=f"v2.data {_OPS}.dataset_ops")
export("data.dataset", "Dataset=DatasetV1", to="v1.data")
export("data.dataset", f"AUTOTUNE DatasetSpec {_CARDINALITIES}", to="tf.data")
export("data.dataset", f"AUTOTUNE from_variant to_variant {_CARDINALITIES}", to="tf.data.experimental")
export("data.dataset", "DatasetStructure=DatasetSpec", to="v1.data.experimental")
export(
    "data.dataset",
    "AUTOTUNE INFINITE UNKNOWN DatasetV1 DatasetV2 DatasetV1Adapter DatasetSpec _VariantDataset from_variant to_variant",
    to=f"{_OPS}.dataset_ops",
)
export("data.dataset", "DatasetV1 DatasetV2 DatasetSpec", to="python.types.data")

export("data.iterators", "Iterator=OwnedIterator", to="v2.data")
export("data.iterators", "IteratorSpec", to="v2.data")
export("data.iterators", "NumpyIterator", to=f"tf.data {_OPS}.dataset_ops")
export("data.iterators", "Iterator", to="v1.data tf1.contrib.data")
export("data.iterators", "make_initializable_iterator make_one_shot_iterator", to=f"v1.data {_OPS}.dataset_ops")
export("data.iterators", "get_next_as_optional", to="tf.data.experimental tf1.contrib.data")
export("data.iterators", "Iterator=EagerIterator", to="tf1.contrib.eager tf1.contrib.eager.python.tfe")
export(
    "data.iterators",
    "GLOBAL_ITERATORS Iterator IteratorBase=OwnedIterator IteratorV2=OwnedIterator OwnedIterator IteratorSpec "
    "get_next_as_optional",
    to=f"{_OPS}.iterator_ops",
)

export("data.optional", "Optional", to="tf.experimental tf.data.experimental tf1.contrib.data")
export("data.optional", "OptionalSpec", to="tf")
export("data.optional", "OptionalStructure=OptionalSpec", to="v1.data.experimental")
export("data.optional", "Optional _OptionalImpl=Optional OptionalSpec", to=f"{_OPS}.optional_ops")

export("data.options", "Options", to=f"tf.data {_OPS}.options {_OPS}.dataset_ops")
export("data.options", "ThreadingOptions", to="tf.data")
export(
    "data.options",
    "AutoShardPolicy AutotuneAlgorithm AutotuneOptions DistributeOptions ExternalStatePolicy OptimizationOptions "
    "ServiceOptions ThreadingOptions",
    to=f"tf.data.experimental {_OPS}.options",
)

export(
    "data.structure",
    "get_output_types=get_legacy_output_types get_output_shapes=get_legacy_output_shapes "
    "get_output_classes=get_legacy_output_classes",
    to="v1.data",
)
export("data.structure", "get_structure", to="tf.data.experimental")
export("data.structure", "NoneTensorSpec", to="tf python.framework.none_tensor")
export(
    "data.structure",
    "get_structure get_legacy_output_types get_legacy_output_shapes get_legacy_output_classes",
    to=f"{_OPS}.dataset_ops",
)
export(
    "data.structure",
    "NoneTensorSpec are_compatible convert_legacy_structure from_compatible_tensor_list from_tensor_list "
    "get_flat_tensor_shapes get_flat_tensor_specs get_flat_tensor_types normalize_element to_batched_tensor_list "
    "to_tensor_list type_spec_from_value",
    to="python.data.util.structure",
)
