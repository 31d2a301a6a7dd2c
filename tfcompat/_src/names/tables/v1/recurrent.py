"""Recurrent cells and loops, `contrib.rnn`, `contrib.seq2seq` and `contrib.crf`."""

from tfcompat._src.names.table import export, include

_RNN, _IMPL = "tf1.contrib.rnn", "python.ops.rnn_cell_impl"
_CELLS = f"v1.nn.rnn_cell python.ops.rnn_cell {_IMPL} {_RNN}"
_LOOPS = "v1.nn python.ops.rnn python.ops.nn"

export("v1.rnn.base", "LSTMStateTuple RNNCell", to=_CELLS)
export("v1.rnn.base", "LayerRNNCell", to=f"{_IMPL} {_RNN}")
export("v1.rnn.base", "assert_like_rnncell _concat=joined_shape _zero_state_tensors=zero_tensors", to=_IMPL)
export("v1.rnn.cells", "BasicLSTMCell BasicRNNCell GRUCell LSTMCell", to=_CELLS)
export("v1.rnn.wrappers", "DeviceWrapper DropoutWrapper MultiRNNCell ResidualWrapper", to=_CELLS)
export("v1.rnn.dynamic_rnn", "bidirectional_dynamic_rnn dynamic_rnn raw_rnn", to=_LOOPS)
export("v1.rnn.dynamic_rnn", "best_effort_input_batch_size transpose_batch_time", to=_RNN)
export("v1.rnn.dynamic_rnn", "_transpose_batch_time=transpose_batch_time", to="python.ops.rnn")
export("v1.rnn.static_rnn", "static_bidirectional_rnn static_rnn static_state_saving_rnn", to=f"{_LOOPS} {_RNN}")
export("v1.rnn.cells", "LSTMBlockCell", to=_RNN)
export(
    "v1.contrib.rnn.cells",
    "Conv1DLSTMCell Conv2DLSTMCell Conv3DLSTMCell ConvLSTMCell GRUBlockCell GRUBlockCellV2 "
    "LayerNormBasicLSTMCell NASCell UGRNNCell",
    to=_RNN,
)
export("v1.contrib.rnn.cells", "_linear=linear", to=f"{_RNN}.python.ops.core_rnn_cell")
export(
    "v1.contrib.rnn.wrappers",
    "AttentionCellWrapper CompiledWrapper EmbeddingWrapper HighwayWrapper InputProjectionWrapper "
    "OutputProjectionWrapper",
    to=_RNN,
)
export(
    "v1.contrib.rnn.fused_cells",
    "FusedRNNCell FusedRNNCellAdaptor LSTMBlockFusedCell TimeReversedFusedRNN "
    "stack_bidirectional_dynamic_rnn stack_bidirectional_rnn",
    to=_RNN,
)
for _module in "core_rnn core_rnn_cell fused_rnn_cell gru_ops lstm_ops rnn rnn_cell".split():
    include(_RNN, to=f"{_RNN}.python.ops.{_module}")
include(_IMPL, to="python.ops.rnn.rnn_cell_impl")

_SEQ = "tf1.contrib.seq2seq"
_OPS = f"{_SEQ}.python.ops"

export(
    "v1.contrib.seq2seq.helpers",
    "CustomHelper GreedyEmbeddingHelper Helper InferenceHelper SampleEmbeddingHelper "
    "ScheduledEmbeddingTrainingHelper ScheduledOutputTrainingHelper TrainingHelper",
    to=f"{_SEQ} {_OPS}.helper",
)
export("v1.contrib.seq2seq.decoding", "Decoder dynamic_decode", to=f"{_SEQ} {_OPS}.decoder")
export("v1.contrib.seq2seq.decoding", "BasicDecoder BasicDecoderOutput", to=f"{_SEQ} {_OPS}.basic_decoder")
export("v1.contrib.seq2seq.decoding", "sequence_loss", to=f"{_SEQ} {_OPS}.loss")
export(
    "v1.contrib.seq2seq.attention",
    "AttentionMechanism BahdanauAttention BahdanauMonotonicAttention LuongAttention LuongMonotonicAttention "
    "hardmax monotonic_attention safe_cumprod",
    to=f"{_SEQ} {_OPS}.attention_wrapper",
)
export("v1.contrib.seq2seq.attention", "_BaseAttentionMechanism=BaseAttentionMechanism", to=f"{_OPS}.attention_wrapper")
export(
    "v1.contrib.seq2seq.attention_wrapper",
    "AttentionWrapper AttentionWrapperState",
    to=f"{_SEQ} {_OPS}.attention_wrapper",
)
export("v1.contrib.seq2seq.attention_wrapper", "_compute_attention=compute_attention", to=f"{_OPS}.attention_wrapper")
export(
    "v1.contrib.seq2seq.beam_search",
    "BeamSearchDecoder BeamSearchDecoderOutput BeamSearchDecoderState FinalBeamSearchDecoderOutput "
    "gather_tree tile_batch",
    to=f"{_SEQ} {_OPS}.beam_search_decoder",
)
export(
    "v1.contrib.seq2seq.legacy",
    "attention_decoder basic_rnn_seq2seq embedding_attention_decoder embedding_attention_seq2seq "
    "embedding_rnn_decoder embedding_rnn_seq2seq model_with_buckets rnn_decoder sequence_loss "
    "sequence_loss_by_example tied_rnn_seq2seq",
    to="tf1.contrib.legacy_seq2seq tf1.contrib.legacy_seq2seq.python.ops.seq2seq",
)
export(
    "v1.contrib.crf",
    "crf_binary_score crf_decode crf_log_likelihood crf_log_norm crf_multitag_sequence_score "
    "crf_sequence_score crf_unary_score viterbi_decode",
    to="tf1.contrib.crf tf1.contrib.crf.python.ops.crf",
)
export("v1.rnn.cells", "_WEIGHTS_VARIABLE_NAME=KERNEL _BIAS_VARIABLE_NAME=BIAS", to=_IMPL)
export("v1.contrib.rnn.light_cells", "CoupledInputForgetGateLSTMCell IndRNNCell SRUCell", to=_RNN)

_CUDNN = "tf1.contrib.cudnn_rnn"
_LAYERS, _CUDNN_OPS = f"{_CUDNN}.python.layers.cudnn_rnn", f"{_CUDNN}.python.ops.cudnn_rnn_ops"
export("v1.contrib.rnn.cudnn", "CudnnGRU CudnnLSTM CudnnRNNRelu CudnnRNNTanh", to=f"{_CUDNN} {_LAYERS}")
export("v1.contrib.rnn.cudnn_functions", "CudnnGRU CudnnLSTM", to=_CUDNN_OPS)
export("v1.contrib.rnn.cudnn", "CudnnCompatibleGRUCell", to=f"{_CUDNN} {_CUDNN_OPS}")
export("v1.contrib.rnn.cells", "CudnnCompatibleLSTMCell", to=f"{_CUDNN} {_CUDNN_OPS}")
export(
    "v1.contrib.rnn.cudnn",
    "CUDNN_RNN_UNIDIRECTION=UNIDIRECTION CUDNN_RNN_BIDIRECTION=BIDIRECTION CUDNN_INPUT_LINEAR_MODE=LINEAR_INPUT",
    to=f"{_LAYERS} {_CUDNN_OPS}",
)
