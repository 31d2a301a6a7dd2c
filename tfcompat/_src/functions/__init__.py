"""Functions traced into graphs, AutoGraph, and the bridge to JAX."""
