"""An ordinary TensorFlow 1 script: it trains a small network to tell three spirals apart.

Run it with `python -m tfcompat examples/train_classifier.py`. It also runs on TensorFlow 1.15.
"""

import numpy as np
import tensorflow as tf

flags = tf.app.flags
flags.DEFINE_integer("steps", 1500, "Number of training steps.")
flags.DEFINE_integer("batch_size", 128, "Examples in each step.")
flags.DEFINE_float("learning_rate", 0.01, "Adam's step size.")
flags.DEFINE_string("checkpoint", None, "Where to save the trained model, as a prefix.")
FLAGS = flags.FLAGS

CLASSES = 3


def spirals(count, random):
    labels = random.randint(CLASSES, size=count)
    radius = random.uniform(0.1, 1.0, count)
    angle = 2 * np.pi * labels / CLASSES + 5 * radius + random.normal(0, 0.2, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1), labels


def dense(x, units, name):
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [x.shape[1].value, units])
        biases = tf.get_variable("biases", [units], initializer=tf.zeros_initializer())
        return tf.matmul(x, weights) + biases


def main(_):
    tf.set_random_seed(0)
    random = np.random.RandomState(0)

    points = tf.placeholder(tf.float32, [None, 2], name="points")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    hidden = tf.nn.relu(dense(points, 64, "hidden1"))
    hidden = tf.nn.relu(dense(hidden, 64, "hidden2"))
    logits = dense(hidden, CLASSES, "logits")
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits), name="loss")
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), labels), tf.float32))
    train = tf.train.AdamOptimizer(FLAGS.learning_rate).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(FLAGS.steps):
            x, y = spirals(FLAGS.batch_size, random)
            _, value = session.run([train, loss], {points: x, labels: y})
            if step % 250 == 0:
                print(f"step {step:4d}  loss {value:.4f}")
        x, y = spirals(2000, random)
        print(f"test accuracy {accuracy.eval({points: x, labels: y}):.3f}")
        if FLAGS.checkpoint:
            tf.train.Saver(tf.trainable_variables()).save(session, FLAGS.checkpoint)


if __name__ == "__main__":
    tf.app.run()
