rule seqal:
    """Aligns all of a sample's lanes, marks duplicates, sorts, recalibrates and measures."""
    input:
        index=index_of,
        fastq=fastq_checksums,
        way=way_made_for("seqal"),
    output:
        alignments=ALIGNMENTS,
        record="bam/{sample}.job.json",
        checksum=f"{ALIGNMENTS}.md5",
    log:
        "logs/seqal/{sample}.log",
    benchmark:
        "logs/seqal/{sample}.benchmark.tsv"
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "fused" and not sample.call),
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(aligning)
    resources:
        **resources_for(aligning),
    params:
        arguments=arguments("seqal"),
        version=version("seqal"),
    shell:
        """
        logged {log:q}
        warm {input.index:q}
        recorded seqal {wildcards.sample:q} {threads} seqal {params.arguments} \
            -o {output.alignments:q} -t {threads} --memory {resources.own_mb}M
        """


use rule seqal as seqal_vcf with:
    output:
        alignments=ALIGNMENTS,
        record="bam/{sample}.job.json",
        checksum=f"{ALIGNMENTS}.md5",
        variants="vcf/{sample}.vcf.gz",
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "fused" and sample.call == "vcf"),


use rule seqal as seqal_gvcf with:
    output:
        alignments=ALIGNMENTS,
        record="bam/{sample}.job.json",
        checksum=f"{ALIGNMENTS}.md5",
        variants="vcf/{sample}.g.vcf.gz",
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "fused" and sample.call == "gvcf"),
