"""VCF and BCF: writing them with their index, and the IDs of known variants."""
