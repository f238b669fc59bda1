rule report:
    """When a sample fails this can't run, and the Snakefile's `onerror` writes the report."""
    input:
        results,
    output:
        DELIVERY,
    log:
        "logs/report.log",
    benchmark:
        "logs/report.benchmark.tsv"
    localrule: True
    conda:
        "../envs/coreutils.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: 300 + len(input),
        disk_mb=lambda wildcards, input: 10 + len(input),
    params:
        plan=lambda wildcards: digest(plan.to_json()),
    shell:
        """
        logged {log:q}
        SPILLS= seal rule conclude
        """
