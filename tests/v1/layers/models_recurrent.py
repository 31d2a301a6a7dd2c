"""Models of recurrent cells, decoders and conditional random fields."""

import numpy as np


def models(tf, x):
    R, S, old, lengths = tf.contrib.rnn, tf.contrib.seq2seq, tf.contrib.legacy_seq2seq, [3, 1]
    cells = {
        "plain": lambda: R.BasicRNNCell(2),
        "gru": lambda: tf.nn.rnn_cell.GRUCell(2),
        "flat_lstm": lambda: R.MultiRNNCell([R.BasicLSTMCell(2, state_is_tuple=False) for _ in "ab"], False),
        "lstm": lambda: R.LSTMCell(3, True, 0.2, num_proj=2, proj_clip=0.03, num_unit_shards=2),
        "wrapped": lambda: R.MultiRNNCell(
            [
                R.DropoutWrapper(R.BasicLSTMCell(2), tf.placeholder_with_default(1.0, [])),
                R.DeviceWrapper(R.ResidualWrapper(R.GRUCell(2)), "/cpu:0"),
            ]
        ),
        "variational": lambda: R.DropoutWrapper(R.LSTMCell(3), 0.7, 0.7, 0.7, True, 2, tf.float32, 3),
        "block": lambda: R.MultiRNNCell(
            [R.LSTMBlockCell(2, use_peephole=True), R.GRUBlockCell(2), R.GRUBlockCellV2(2)]
        ),
        "layer_norm": lambda: R.LayerNormBasicLSTMCell(4, norm_gain=2.0),
        "nas": lambda: R.NASCell(3, 2, True),
        "projected": lambda: R.OutputProjectionWrapper(R.InputProjectionWrapper(R.UGRNNCell(3), 2), 4),
        "highway": lambda: R.HighwayWrapper(R.GRUCell(2), False),
        "own_attention": lambda: R.AttentionCellWrapper(R.LSTMCell(2), 2),
    }
    found = {
        f"cell_{name}": lambda cell=cell: tf.nn.dynamic_rnn(cell(), x(2, 4, 2), lengths, dtype=tf.float32)
        for name, cell in cells.items()
    }

    def model(function):
        found[function.__name__] = function

    def inference(function):
        function.inference = True
        return function

    def steps(count=3):
        return tf.unstack(x(count, 2, 2))

    @model
    def unrolled():
        options = {"dtype": tf.float32, "sequence_length": lengths}
        return [
            R.static_rnn(R.BasicLSTMCell(2), steps(), **options),
            R.static_bidirectional_rnn(R.GRUCell(2), R.GRUCell(2), steps(), **options),
            R.stack_bidirectional_rnn([R.GRUCell(2)], [R.GRUCell(2)], steps(), **options),
        ]

    @model
    def bidirectional():
        inputs = tf.placeholder_with_default(x(2, 3, 2), [None, None, 2])
        return [
            tf.nn.bidirectional_dynamic_rnn(R.LSTMCell(2), R.GRUCell(2), inputs, lengths, dtype=tf.float32),
            R.stack_bidirectional_dynamic_rnn(
                *[[R.BasicRNNCell(2) for _ in "ab"] for _ in "ab"], inputs, dtype=tf.float32
            ),
        ]

    @model
    def fused():
        cells = (
            R.LSTMBlockFusedCell(2),
            R.TimeReversedFusedRNN(R.LSTMBlockFusedCell(2, cell_clip=0.1)),
            R.FusedRNNCellAdaptor(R.GRUCell(2)),
        )
        return [cell(x(3, 2, 2), dtype=tf.float32, sequence_length=lengths) for cell in cells]

    @model
    def convolutional_lstm():
        return tf.nn.dynamic_rnn(
            R.Conv1DLSTMCell(input_shape=[3, 1], output_channels=2, kernel_shape=[2]), x(2, 2, 3, 1), dtype=tf.float32
        )

    @model
    def raw_rnn():
        cell, inputs = R.GRUCell(2), x(2, 2)

        def loop(time, output, state, _):
            return time >= lengths, inputs, cell.zero_state(2, tf.float32) if state is None else state, output, None

        emitted, state, _ = tf.nn.raw_rnn(cell, loop)
        return emitted.stack(), state

    def attending(mechanism, times=1, history=True, steps=4, **options):
        memory = tf.placeholder_with_default(x(2, 4, 2), [2, steps, 2])
        mechanism = mechanism(3, S.tile_batch(memory, times), S.tile_batch(tf.constant([4, 2]), times), **options)
        cell = S.AttentionWrapper(R.LSTMCell(3), mechanism, 2, history)
        return cell, cell.zero_state(2 * times, tf.float32)

    def decoded(helper, cell, state, **options):
        outputs, state, sizes = S.dynamic_decode(S.BasicDecoder(cell, helper, state, tf.layers.Dense(5)), **options)
        return outputs, state._replace(alignment_history=state.alignment_history.stack()), sizes

    for name, options in {
        "Luong": {"scale": True},
        "Bahdanau": {"normalize": True},
        "LuongMonotonic": {"mode": "recursive"},
        "BahdanauMonotonic": {},
    }.items():
        found[f"attention_{name}"] = lambda name=name, options=options: decoded(
            S.TrainingHelper(x(2, 4, 2), lengths),
            *attending(getattr(S, f"{name}Attention"), **options),
            impute_finished="Luong" in name,
        )

    helpers = {
        "greedy": lambda: S.GreedyEmbeddingHelper(x(5, 2), [0, 1], 2),
        "sampled": lambda: S.SampleEmbeddingHelper(x(5, 2), [0, 1], 2, 0.5, seed=4),
        "scheduled": lambda: S.ScheduledEmbeddingTrainingHelper(
            x(2, 4, 2), lengths, x(5, 2), 0.5, seed=1, scheduling_seed=2
        ),
    }
    for name, helper in helpers.items():  # TensorFlow's parallel iterations would race for the random numbers
        found[f"decode_{name}"] = inference(
            lambda helper=helper: decoded(
                helper(), *attending(S.BahdanauAttention), maximum_iterations=4, parallel_iterations=1
            )
        )

    def beams(end, steps=4, **options):
        cell, state = attending(S.LuongAttention, 3, steps=steps)
        decoder = S.BeamSearchDecoder(
            cell, x(5, 2) * 9, [0, 1], end, state, 3, tf.layers.Dense(5, lambda y: y * 3), **options
        )
        results = tf.nest.flatten(S.dynamic_decode(decoder, maximum_iterations=5))
        return [(each.stack(), 1) if isinstance(each, tf.TensorArray) else each for each in results]

    found["beams_with_sorted_history"] = inference(lambda: beams(1, None))
    found["beams"] = inference(lambda: beams(2))
    found["beams_with_penalties"] = inference(lambda: beams(1, length_penalty_weight=1.0, coverage_penalty_weight=0.2))

    @model
    def sequence_losses():
        given = x(2, 3, 4), tf.constant([[0, 1, 2], [3, 0, 0]]), tf.constant([[1, 0.5, 1], [2, 0, 0]])
        flags = [(1, 1, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 0, 0), (0, 0, 1, 1), (0, 0, 1, 0), (0, 0, 0, 1)]
        listed = [tf.unstack(each, axis=1) for each in given]
        return (
            [S.sequence_loss(*given, *each) for each in flags],
            old.sequence_loss(*listed),
            old.sequence_loss_by_example(*listed),
        )

    @model
    def legacy():
        tokens = tf.unstack(tf.constant([[0, 1], [2, 3]]))
        return [
            old.rnn_decoder(steps(), x(2, 2), R.GRUCell(2), lambda previous, _: previous * 2),
            old.basic_rnn_seq2seq(steps(2), steps(2), R.GRUCell(2)),
            old.tied_rnn_seq2seq(steps(2), steps(2), R.GRUCell(2)),
            old.embedding_rnn_seq2seq(
                tokens, tokens, R.GRUCell(2), 4, 4, 2, feed_previous=tf.placeholder_with_default(True, [])
            ),
            old.model_with_buckets(
                tokens,
                tokens,
                tokens,
                [tf.ones(2)] * 2,
                [(1, 1), (2, 2)],
                lambda a, b: old.embedding_attention_seq2seq(a, b, R.GRUCell(2), 4, 4, 2),
            ),
        ]

    @model
    def packed_states():
        state = R.LSTMStateTuple(x(2, 2), x(2, 2, seed=1))
        return tf.identity(state), tf.identity((state, state)), tf.stack([state, state]), tf.concat(state, 1)

    @model
    def other_helpers():
        def unchanged(time, outputs, state, sample_ids):
            return tf.fill([2], time > 0), outputs, state

        helpers = [
            S.ScheduledOutputTrainingHelper(x(2, 4, 2), lengths, 1.0, auxiliary_inputs=x(2, 4, 1)),
            S.InferenceHelper(tf.tanh, [2], tf.float32, x(2, 2), lambda ids: ids[:, 0] > 9),
            S.CustomHelper(lambda: (tf.fill([2], False), x(2, 2)), lambda **_: tf.constant([1, 2]), unchanged),
        ]
        decoders = [S.BasicDecoder(R.BasicRNNCell(2), helper, x(2, 2)) for helper in helpers]
        return [S.dynamic_decode(decoder, True, maximum_iterations=3) for decoder in decoders], S.hardmax(x(2, 3))

    @model
    def two_memories():
        mechanisms = [S.LuongAttention(2, x(2, 3, 2)), S.BahdanauAttention(3, x(2, 4, 1))]
        cell = S.AttentionWrapper(R.GRUCell(2), mechanisms, [2, 1], name="attention")
        return tf.nn.dynamic_rnn(cell, x(2, 4, 2), lengths, dtype=tf.float32)

    @model
    def shared_cells():
        cell = R.MultiRNNCell([R.GRUCell(2)] * 2)
        first = tf.nn.dynamic_rnn(cell, x(2, 2, 2), dtype=tf.float32, scope="one")
        with tf.variable_scope("two", reuse=tf.AUTO_REUSE):
            others = [tf.nn.dynamic_rnn(R.BasicRNNCell(2), x(2, 2, 2), dtype=tf.float32) for _ in "ab"]
        return first, others, cell(x(2, 2), first[1]), R.GRUCell(2)(x(2, 2), x(2, 2), scope="three")

    def crf(count):
        scores, sizes = x(3, count, 3), tf.constant([count, 1, max(count - 1, 1)])
        likelihood, transitions = tf.contrib.crf.crf_log_likelihood(
            scores, tf.argmin(scores, 2, output_type=tf.int32), sizes
        )
        return (
            likelihood,
            tf.contrib.crf.crf_decode(scores, transitions, sizes),
            tf.contrib.crf.viterbi_decode(np.eye(4, 3), -np.eye(3)),
        )

    found["crf"], found["crf_of_one_step"] = lambda: crf(4), lambda: crf(1)
    return found
