# Step-by-step mode: the same records as the fused job gives, with a file kept from each tool.
# Every rule names `fastq` among its inputs, since its version stands for the sample's reads too.


rule align:
    input:
        index=index_of,
        fastq=fastq_checksums,
    output:
        alignments="steps/{sample}.aligned.bam",
    log:
        "logs/align/{sample}.log",
    benchmark:
        "logs/align/{sample}.benchmark.tsv"
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(aligning)
    resources:
        **resources_for(aligning),
    params:
        arguments=arguments("align"),
        version=version("align"),
    shell:
        """
        logged {log:q}
        warm {input.index:q}
        recorded align {wildcards.sample:q} {threads} seqal --unsorted \
            {params.arguments} -o {output.alignments:q} \
            -t {threads} --memory {resources.own_mb}M
        """


rule markdup:
    input:
        alignments="steps/{sample}.aligned.bam",
        fastq=fastq_checksums,
    output:
        alignments="steps/{sample}.marked.bam",
        metrics="bam/{sample}.duplicates.txt",
    log:
        "logs/markdup/{sample}.log",
    benchmark:
        "logs/markdup/{sample}.benchmark.tsv"
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(refining)
    resources:
        **resources_for(refining),
    params:
        arguments=arguments("markdup"),
        version=version("markdup"),
    shell:
        """
        logged {log:q}
        recorded markdup {wildcards.sample:q} {threads} markdup {input.alignments:q} \
            {params.arguments} -o {output.alignments:q} --metrics {output.metrics:q} \
            -t {threads} --memory {resources.own_mb}M
        """


rule readsort:
    input:
        alignments=to_sort,
        fastq=fastq_checksums,
    output:
        alignments="steps/{sample}.sorted.bam",
    log:
        "logs/readsort/{sample}.log",
    benchmark:
        "logs/readsort/{sample}.benchmark.tsv"
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(refining)
    resources:
        **resources_for(refining),
    params:
        arguments=arguments("readsort"),
        version=version("readsort"),
    shell:
        """
        logged {log:q}
        recorded readsort {wildcards.sample:q} {threads} readsort {input.alignments:q} \
            {params.arguments} -o {output.alignments:q} \
            -t {threads} --memory {resources.own_mb}M
        """


use rule readsort as readsort_last with:
    input:
        alignments=to_sort,
        fastq=fastq_checksums,
        way=way_made_for("readsort"),
    output:
        alignments=ALIGNMENTS,
        checksum=f"{ALIGNMENTS}.md5",
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "steps" and not sample.known_sites),


rule recab_table:
    input:
        alignments="steps/{sample}.sorted.bam",
        fastq=fastq_checksums,
    output:
        "bam/{sample}.recal.table",
    log:
        "logs/recab_table/{sample}.log",
    benchmark:
        "logs/recab_table/{sample}.benchmark.tsv"
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(refining)
    resources:
        **resources_for(refining),
    params:
        arguments=arguments("recab_table"),
        version=version("recab_table"),
    shell:
        """
        logged {log:q}
        recorded recab_table {wildcards.sample:q} {threads} recab table {input.alignments:q} \
            {params.arguments} -o {output:q} \
            -t {threads} --memory {resources.own_mb}M
        """


rule recab_apply:
    input:
        alignments="steps/{sample}.sorted.bam",
        table="bam/{sample}.recal.table",
        fastq=fastq_checksums,
        way=way_made_for("recab_apply"),
    output:
        alignments=ALIGNMENTS,
        checksum=f"{ALIGNMENTS}.md5",
    log:
        "logs/recab_apply/{sample}.log",
    benchmark:
        "logs/recab_apply/{sample}.benchmark.tsv"
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "steps" and sample.known_sites),
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(refining)
    resources:
        **resources_for(refining),
    params:
        arguments=arguments("recab_apply"),
        version=version("recab_apply"),
    shell:
        """
        logged {log:q}
        recorded recab_apply {wildcards.sample:q} {threads} recab apply {input.alignments:q} \
            --table {input.table:q} --allow-missing-read-group {params.arguments} \
            -o {output.alignments:q} \
            -t {threads} --memory {resources.own_mb}M
        """


# For the report's picture of the qualities after recalibration.
rule recount:
    input:
        alignments=ALIGNMENTS,
        fastq=fastq_checksums,
    output:
        plan.recount("{sample}"),
    log:
        "logs/recount/{sample}.log",
    benchmark:
        "logs/recount/{sample}.benchmark.tsv"
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(refining)
    resources:
        **resources_for(refining),
    params:
        arguments=arguments("recount"),
        version=version("recount"),
    shell:
        """
        logged {log:q}
        recorded recount {wildcards.sample:q} {threads} recab table {input.alignments:q} \
            {params.arguments} -o {output:q} \
            -t {threads} --memory {resources.own_mb}M
        """


rule qc:
    input:
        alignments=ALIGNMENTS,
        recount=recount_of,
        fastq=fastq_checksums,
    output:
        "bam/{sample}.job.json",
    log:
        "logs/qc/{sample}.log",
    benchmark:
        "logs/qc/{sample}.benchmark.tsv"
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "steps"),
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(refining)
    resources:
        **resources_for(refining),
    params:
        arguments=arguments("qc"),
        version=version("qc"),
    shell:
        """
        logged {log:q}
        recorded qc {wildcards.sample:q} {threads} qc {input.alignments:q} \
            {params.arguments} -o {output:q} \
            -t {threads} --memory {resources.own_mb}M
        """


rule call:
    input:
        alignments=ALIGNMENTS,
        fastq=fastq_checksums,
        way=way_made_for("call"),
    output:
        "vcf/{sample}.vcf.gz",
    log:
        "logs/call/{sample}.log",
    benchmark:
        "logs/call/{sample}.benchmark.tsv"
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "steps" and sample.call == "vcf"),
    conda:
        "../envs/coreutils.yaml"
    threads: threads_for(refining)
    resources:
        **resources_for(refining),
    params:
        arguments=arguments("call"),
        version=version("call"),
    shell:
        """
        logged {log:q}
        recorded call {wildcards.sample:q} {threads} call {input.alignments:q} \
            {params.arguments} -o {output:q} \
            -t {threads} --memory {resources.own_mb}M
        """


use rule call as call_gvcf with:
    output:
        "vcf/{sample}.g.vcf.gz",
    wildcard_constraints:
        sample=samples_where(lambda sample: plan.mode == "steps" and sample.call == "gvcf"),
