"""Syntax that AutoGraph's rewrite must leave meaning the same."""

import logging

import pytest

import tfcompat as tf


class Secretive:
    __offset = 10

    @tf.function
    def __call__(self, x):
        if x > 0:
            x = x + self.__offset
        return x


def test_private_names_are_mangled():
    assert Secretive()(tf.constant(1)) == 11


def test_a_method_keeps_a_temporary_instance_alive():
    assert Secretive().__call__(tf.constant(1)) == 11


def test_exception_names_and_annotations():
    def length_of_message(x):
        size: int = 0
        try:
            raise KeyError("four")
        except KeyError as error:
            if x > 0:
                size: int = len(error.args[0])
        return size

    assert tf.function(length_of_message)(tf.constant(1)) == 4


def test_lambdas_on_one_line_are_told_apart():
    pair = (lambda x: 1 if x > 0 else 2), (lambda x: (lambda x: 3 if x > 0 else 4)(x))
    assert [tf.function(each)(tf.constant(-1)).numpy() for each in pair] == [2, 4]


def test_a_global_assigned_in_a_python_branch():
    def remember(value):
        global _remembered
        if value:
            _remembered = value

    tf.function(remember)(5)
    assert _remembered == 5


def test_unsupported_syntax_warns_and_still_converts_what_it_calls(caplog):
    def absolute(x):
        return x if x > 0 else -x

    def with_loop_else(x):
        for _ in range(2):
            x = absolute(x) - 5
        else:
            return x

    with caplog.at_level(logging.WARNING):
        assert tf.function(with_loop_else)(tf.constant(-1)) == -1
    assert "else block" in caplog.text


def test_an_op_remembers_the_users_line():
    def divide(x):
        if x >= 0:
            x = 1 // x
        return x

    with pytest.raises(tf.errors.InvalidArgumentError, match=f"line {divide.__code__.co_firstlineno + 2}"):
        tf.function(divide)(tf.constant(0))


def test_builtins_on_tensors():
    results = tf.function(lambda x: (len(x), max(x), min(x[0], 0.0), sorted(x)[0], int(x[1])))(tf.constant([2.0, 1.5]))
    assert [result.numpy() for result in results] == [2, 2.0, 0.0, 1.5, 1]


def test_to_code_shows_the_rewrite():
    assert "ag__.if_stmt" in tf.autograph.to_code(Secretive.__call__.python_function)
