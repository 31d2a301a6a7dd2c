"""From a graph to steps, and from steps to a traced JAX function."""
