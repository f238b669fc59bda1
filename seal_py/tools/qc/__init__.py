"""A sample's figures, contamination, sex and fingerprint, gathered while sorted records pass by."""
