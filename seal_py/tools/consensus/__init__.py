"""Consensus reads of UMI families, by fgbio's model and filter."""
