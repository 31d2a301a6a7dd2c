"""Running steps: op by op, as one XLA program, or on replicas."""
