localrules:
    history,


rule history:
    """Without .snakemake, changed options would go unseen. So all is done again when it is lost."""
    output:
        touch(".snakemake/seal-history"),


rule index:
    """The index lies beside its reference and serves other runs too, so only its path is ours."""
    input:
        rules.history.output,
    output:
        ".seal/index/{key}",
    log:
        "logs/index/{key}.log",
    benchmark:
        "logs/index/{key}.benchmark.tsv"
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(indexing)
    resources:
        **resources_for(indexing),
    params:
        reference=lambda wildcards: plan.references[wildcards.key],
    shell:
        """
        logged {log:q}
        seal index --if-missing {params.reference:q} \
            -t {threads} --memory {resources.own_mb}M > {output:q}
        """


checkpoint demux:
    input:
        rules.history.output,
    output:
        "{flowcell}/checksums.md5",
    log:
        "logs/demux/{flowcell}.log",
    benchmark:
        "logs/demux/{flowcell}.benchmark.tsv"
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(demultiplexing)
    resources:
        **resources_for(demultiplexing),
    params:
        arguments=lambda wildcards: commands.demux_arguments(plan, wildcards.flowcell),
        version=lambda wildcards: plan.flowcells[wildcards.flowcell].version,
    shell:
        """
        spill_beside_output
        logged {log:q}
        seal demux {params.arguments:q} -o {wildcards.flowcell} \
            -t {threads} --memory {resources.own_mb}M
        (cd {wildcards.flowcell}; find . -name '*.fastq.gz' -printf '%P\\0' |
            xargs -0 -r -n 8 -P {threads} md5sum -- | sort -k 2) > {output}
        """
