"""Germline SNPs and indels of one sample, by the model of GATK's HaplotypeCaller."""
