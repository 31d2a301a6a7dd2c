"""The names of `tf.image`."""

from tfcompat._src.names.table import export

_INNER = "python.ops.image_ops python.ops.image_ops_impl"
_BOTH, _OLD, _NEW = f"tf.image {_INNER}", f"v1.image {_INNER}", f"v2.image {_INNER}"


def _versioned(module: str, names: str) -> None:
    for name in names.split():
        export(module, name, to="v2.image")
        export(module, f"{name}={name}_v1", to="v1.image")
        export(module, f"{name}={name}_v1 {name}_v2={name}", to=_INNER)


export(
    "ops.image.geometry",
    "flip_left_right flip_up_down transpose rot90 crop_to_bounding_box pad_to_bounding_box central_crop "
    "resize_with_crop_or_pad extract_patches",
    to=_BOTH,
)
export("ops.image.geometry", "transpose_image=transpose resize_image_with_crop_or_pad=resize_with_crop_or_pad", to=_OLD)
export("ops.image.geometry", "pad_to_bounding_box_internal", to=_INNER)
export("ops.image.geometry", "extract_image_patches", to="v1 v1.image python.ops.array_ops")
export("ops.image.geometry", "extract_image_patches_v2=extract_patches", to="python.ops.array_ops")
export("ops.image.geometry", "extract_volume_patches", to="tf python.ops.array_ops")
_versioned("ops.image.geometry", "extract_glimpse")

export("ops.image.resize", "resize resize_with_pad ResizeMethod", to="v2.image")
export(
    "ops.image.resize",
    "resize=resize_v1 resize_image_with_pad=resize_with_pad_v1 ResizeMethod=ResizeMethodV1",
    to="v1.image",
)
export(
    "ops.image.resize",
    "resize_images=resize_v1 resize_area resize_bicubic resize_bilinear resize_nearest_neighbor",
    to=_OLD,
)
export(
    "ops.image.resize",
    "ResizeMethod ResizeMethodV1 resize_images_v2=resize resize_image_with_pad_v1=resize_with_pad_v1 "
    "resize_image_with_pad_v2=resize_with_pad crop_and_resize_v1",
    to=_INNER,
)
_versioned("ops.image.resize", "crop_and_resize")

export(
    "ops.image.colour",
    "convert_image_dtype adjust_brightness adjust_contrast adjust_gamma adjust_hue adjust_saturation "
    "adjust_jpeg_quality per_image_standardization rgb_to_grayscale grayscale_to_rgb rgb_to_hsv hsv_to_rgb "
    "rgb_to_yiq yiq_to_rgb rgb_to_yuv yuv_to_rgb",
    to=_BOTH,
)

for _change in "flip_left_right flip_up_down brightness contrast hue saturation jpeg_quality crop".split():
    export("ops.image.augmentation", f"random_{_change}", to=_BOTH)
    export("ops.image.augmentation", f"stateless_random_{_change}", to=_NEW)
export("ops.image.augmentation", "random_crop", to="v1 python.ops.random_ops python.ops.random_crop_ops")
export("ops.image.augmentation", "stateless_random_crop", to="python.ops.random_crop_ops")
export("ops.image.augmentation", "stateless_sample_distorted_bounding_box", to=_NEW)
_versioned("ops.image.augmentation", "sample_distorted_bounding_box")

export(
    "ops.image.boxes",
    "non_max_suppression non_max_suppression_with_scores non_max_suppression_overlaps non_max_suppression_padded "
    "combined_non_max_suppression",
    to=_BOTH,
)
export(
    "ops.image.boxes",
    "non_max_suppression_with_overlaps=non_max_suppression_overlaps non_max_suppression_padded_v1",
    to=_INNER,
)
export("ops.image.boxes", "non_max_suppression_padded=non_max_suppression_padded_v1", to="tf1.image")
_versioned("ops.image.boxes", "draw_bounding_boxes")

export("ops.image.quality", "total_variation image_gradients sobel_edges psnr ssim ssim_multiscale", to=_BOTH)

export("ops.image.codecs", "decode_image encode_png is_jpeg", to=f"tf.io {_BOTH}")
export(
    "ops.image.codecs",
    "decode_jpeg decode_and_crop_jpeg decode_png decode_gif decode_bmp decode_webp encode_jpeg extract_jpeg_shape",
    to=f"tf.io {_BOTH}",
)
