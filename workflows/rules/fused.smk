rule seqal:
    """Aligns all of a sample's lanes, marks duplicates, sorts, recalibrates and measures."""
    input:
        index=index_of,
        fastq=fastq_checksums,
    output:
        alignments=ALIGNMENTS,
        record="bam/{sample}.job.json",
        checksum=f"{ALIGNMENTS}.md5",
    log:
        "logs/seqal/{sample}.log",
    benchmark:
        "logs/seqal/{sample}.benchmark.tsv"
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "fused"),
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(aligning)
    resources:
        **resources_for(aligning),
    params:
        arguments=arguments(
            commands.reference, commands.reads, commands.duplicates, commands.sites, commands.targets
        ),
        compression=compression,
        reads=read_versions,
        sites=site_versions,
    shell:
        """
        logged {log:q}
        remove_side_files {output.alignments:q}
        warm {input.index:q}
        seal seqal {params.arguments:q} {params.compression:q} -o {output.alignments:q} \
            -t {threads} --memory {resources.own_mb}M
        checksum {output.alignments:q}
        """
