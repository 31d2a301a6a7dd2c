"""Saving must not set up the program's logging for it."""

import logging


def test_a_save_leaves_the_root_logger_without_handlers(tf1, tmp_path, monkeypatch):
    variable = tf1.Variable([1.0])
    with monkeypatch.context() as unconfigured, tf1.Session() as session:
        unconfigured.setattr(logging.root, "handlers", [])
        session.run(variable.initializer)
        prefix = tf1.train.Saver().save(session, str(tmp_path / "model"))
        assert tf1.train.load_variable(prefix, "Variable").tolist() == [1.0]
        assert (tmp_path / "model.data-00000-of-00001").is_file()
        assert logging.root.handlers == []


def test_a_program_that_logs_everything_gets_no_lines_for_each_save_or_image(tf1, tmp_path, caplog):
    variable = tf1.Variable([1.0])
    image = tf1.image.decode_png(tf1.image.encode_png(tf1.ones([2, 2, 1], tf1.uint8)))
    with tf1.Session() as session:
        session.run(variable.initializer)
        caplog.set_level(logging.DEBUG)
        tf1.train.Saver().save(session, str(tmp_path / "model"))
        assert session.run(image).sum() == 4
    assert [record.message for record in caplog.records if record.name.startswith(("asyncio", "PIL"))] == []
