# A rule for each kind of job in seal_py/workflow/jobs.py, which gives its files and its command.


rule history:
    """Without these folders, changed options would go unseen. So all is then done again."""
    output:
        touch(".snakemake/seal-history"),
        touch(".seal/history"),
    localrule: True


rule set_aside_outputs:
    """A finished BAM or VCF waits in superseded/ until its successor is whole."""
    input:
        lambda wildcards: [ancient(file) for file in earlier_outputs(replaced_job(wildcards))],
    output:
        temp(touch(f"{SET_ASIDE}/{{kind}}/{{name,[^/]+}}")),
    log:
        temp(f"{SET_ASIDE}/{{kind}}.logs/{{name}}.log"),
    wildcard_constraints:
        kind=r"\w+",
    localrule: True
    conda:
        "../envs/coreutils.yaml"
    params:
        job=lambda wildcards: [replaced_job(wildcards).id, *replaced_job(wildcards).outputs],
    shell:
        "set_aside_outputs {params.job:q}"


checkpoint demux:
    input:
        rules.history.output,
    output:
        pattern_of(Demux).outputs,
    log:
        pattern_of(Demux).log,
    benchmark:
        pattern_of(Demux).benchmark
    wildcard_constraints:
        **constraint_of(Demux),
    conda:
        "../envs/coreutils.yaml"
    threads: of_job(Demux, lambda job: job.needs.threads)
    resources:
        **resources_of(Demux),
    params:
        **parameters_of(Demux),
    shell:
        """
        spill_beside_output
        logged {log:q}
        seal rule job -- {params.job:q} {threads} --memory {resources.own_mb}M
        """


for kind in (kind for kind in KINDS.values() if kind is not Demux):

    rule:
        name:
            kind.kind
        input:
            of_job(kind, inputs_of),
        output:
            pattern_of(kind).outputs,
        log:
            pattern_of(kind).log,
        benchmark:
            pattern_of(kind).benchmark
        wildcard_constraints:
            **constraint_of(kind),
        localrule: kind.is_local
        conda:
            "../envs/coreutils.yaml"
        threads: of_job(kind, lambda job: job.needs.threads)
        resources:
            **resources_of(kind),
        params:
            **parameters_of(kind),
        shell:
            """
            logged {log:q}
            warm {params.first:q}
            seal rule job -- {params.job:q} {threads} --memory {resources.own_mb}M
            """
