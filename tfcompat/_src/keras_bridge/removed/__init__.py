"""Parts of Keras 2 that tf-keras 2.21 no longer has."""
