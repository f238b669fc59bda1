"""Joint genotyping: from the gVCFs of a cohort to its one VCF."""
