"""Rare alleles, of tumours and of mitochondria, by the model of GATK's Mutect2."""
