"""Keras 1's names for arguments, which standalone Keras took to the end. It imports no Keras: the launcher reads it."""


def _pairs(text: str) -> dict[str, str]:
    return {old: new for old, _, new in (each.partition("=") for each in text.split())}


_WEIGHTS = """init=kernel_initializer bias=use_bias W_regularizer=kernel_regularizer b_regularizer=bias_regularizer
    W_constraint=kernel_constraint b_constraint=bias_constraint """
_RECURRENT = """inner_init=recurrent_initializer inner_activation=recurrent_activation dropout_W=dropout
    dropout_U=recurrent_dropout U_regularizer=recurrent_regularizer forget_bias_init=unit_forget_bias """
_LAYOUT = "dim_ordering=data_format "
_WINDOW = _LAYOUT + "border_mode=padding "
_CONVOLUTION = _WINDOW + _WEIGHTS + "nb_filter=filters subsample=strides "
_GENERATOR = "nb_worker=workers pickle_safe=use_multiprocessing max_q_size=max_queue_size "

_OF_LAYERS = {
    "Dense": _WEIGHTS + "output_dim=units",
    "Embedding": """init=embeddings_initializer W_regularizer=embeddings_regularizer W_constraint=embeddings_constraint
        dropout=""",
    "Dropout GaussianDropout SpatialDropout1D": "p=rate",
    "SpatialDropout2D SpatialDropout3D": _LAYOUT + "p=rate",
    "GaussianNoise": "sigma=stddev",
    "PReLU": "init=alpha_initializer",
    "BatchNormalization": "beta_init=beta_initializer gamma_init=gamma_initializer mode=",
    "SimpleRNN GRU LSTM": _WEIGHTS + _RECURRENT + "output_dim=units consume_less=implementation",
    "Conv1D": _CONVOLUTION + "filter_length=kernel_size subsample_length=strides",
    "Conv2D Conv3D": _CONVOLUTION,
    "Conv2DTranspose": _CONVOLUTION + "output_shape=",
    "SeparableConv2D": _CONVOLUTION + "init=depthwise_initializer,pointwise_initializer",
    "ConvLSTM2D": _CONVOLUTION + _RECURRENT,
    "MaxPooling1D AveragePooling1D": _WINDOW + "pool_length=pool_size stride=strides",
    "MaxPooling2D MaxPooling3D AveragePooling2D AveragePooling3D": _WINDOW,
    "GlobalMaxPooling2D GlobalMaxPooling3D GlobalAveragePooling2D GlobalAveragePooling3D": _LAYOUT,
    "UpSampling2D UpSampling3D ZeroPadding2D ZeroPadding3D Cropping2D Cropping3D": _LAYOUT,
    "UpSampling1D": "length=size",
    "InputLayer": "input_dtype=dtype",
}

# By callee: each old keyword, and the keywords that take its value now. There may be two, or none.
OF_LAYERS = {name: _pairs(text) for names, text in _OF_LAYERS.items() for name in names.split()}
OF_MODEL = _pairs("input=inputs output=outputs")
OF_METHODS = {
    "fit": _pairs("nb_epoch=epochs"),
    "fit_generator": _pairs(
        _GENERATOR + "nb_epoch=epochs samples_per_epoch=steps_per_epoch nb_val_samples=validation_steps"
    ),
    "evaluate_generator": _pairs(_GENERATOR + "val_samples=steps"),
    "predict_generator": _pairs(_GENERATOR + "val_samples=steps"),
}

# The decorators of `keras.legacy.interfaces`, each with the layer whose old arguments it accepts.
LAYER_DECORATORS = {
    f"legacy_{kind}_support": layer
    for kind, layer in _pairs(
        """dense=Dense dropout=Dropout embedding=Embedding prelu=PReLU gaussiannoise=GaussianNoise recurrent=LSTM
        gaussiandropout=GaussianDropout pooling1d=MaxPooling1D pooling2d=MaxPooling2D pooling3d=MaxPooling3D
        global_pooling=GlobalMaxPooling2D upsampling1d=UpSampling1D upsampling2d=UpSampling2D upsampling3d=UpSampling3D
        conv1d=Conv1D conv2d=Conv2D conv3d=Conv3D separable_conv2d=SeparableConv2D deconv2d=Conv2DTranspose
        convlstm2d=ConvLSTM2D batchnorm=BatchNormalization zeropadding2d=ZeroPadding2D zeropadding3d=ZeroPadding3D
        cropping2d=Cropping2D cropping3d=Cropping3D spatialdropout1d=SpatialDropout1D spatialdropoutNd=SpatialDropout2D
        lambda=Lambda input=InputLayer"""
    ).items()
}

# The keywords that gave a kernel's size, one axis each.
KERNEL_AXES = {
    **dict.fromkeys(("Conv2D", "Conv2DTranspose", "SeparableConv2D", "ConvLSTM2D"), ("nb_row", "nb_col")),
    "Conv3D": ("kernel_dim1", "kernel_dim2", "kernel_dim3"),
}

# Parts of dotted names below `keras` that no `tf.keras` ever had.
NAMES = frozenset(
    """tensorflow_backend image_dim_ordering set_image_dim_ordering topology objectives interfaces
    AtrousConvolution1D AtrousConvolution2D AtrousConv1D AtrousConv2D Deconvolution2D Deconv2D""".split()
)
