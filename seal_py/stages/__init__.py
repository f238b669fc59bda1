"""Stages that several tools share: splitting inputs, steps over sorted reads, and outputs."""
