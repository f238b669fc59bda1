"""VCF and BCF: one reader and one writer, and their index."""
