localrules:
    history,
    make_way,


rule history:
    """Without these folders, changed options would go unseen. So all is then done again."""
    output:
        touch(".snakemake/seal-history"),
        touch(".seal/history"),


rule make_way:
    """A finished BAM or VCF waits in superseded/ until its successor is whole."""
    input:
        lambda wildcards: ancient(index_of(wildcards)),
        fastq_checksums,
    output:
        temp(touch(f"{WAY_MADE}/{{step}}/{{sample}}")),
    log:
        temp(f"{WAY_MADE}/{{step}}/{{sample}}.log"),
    conda:
        "../envs/coreutils.yaml"
    shell:
        "make_way {wildcards.step} {wildcards.sample:q}"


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
        arguments=arguments("index"),
        version=version("index"),
    shell:
        """
        logged {log:q}
        recorded index {wildcards.key} {threads} index --if-missing {params.arguments} \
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
        arguments=arguments("demux"),
        version=version("demux"),
    shell:
        """
        spill_beside_output
        logged {log:q}
        recorded demux {wildcards.flowcell} {threads} demux {params.arguments} \
            -o {wildcards.flowcell} -t {threads} --memory {resources.own_mb}M
        """


rule gather:
    """Copies in a table's files, for a sample that is delivered without being aligned."""
    input:
        rules.history.output,
        fastq_checksums,
    output:
        touch(f"{GATHERED}/{{sample}}"),
    log:
        "logs/gather/{sample}.log",
    benchmark:
        "logs/gather/{sample}.benchmark.tsv"
    localrule: True
    conda:
        "../envs/coreutils.yaml"
    params:
        version=version("gather"),
    shell:
        """
        logged {log:q}
        SPILLS= seal rule gather -- {wildcards.sample:q}
        """
