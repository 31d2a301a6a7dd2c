"""A process has one Keras, so this folder runs by itself, as `pytest tests/keras2`. Plain `pytest` leaves it out."""

import pytest

import tfcompat

tfcompat.install(keras=2)


@pytest.fixture(autouse=True)
def fresh_keras(fresh_state):
    yield
    tfcompat.keras.backend.clear_session()
