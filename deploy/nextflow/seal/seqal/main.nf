// One word for the shell, whatever the text holds.
def quoted(text) {
    return "'" + text.toString().replace("'", "'\\''") + "'"
}

def outputStem(prefix) {
    if (prefix.toString().contains('/')) {
        error("'${prefix}' can't name a file, as it holds a slash. Set ext.prefix.")
    }
    return quoted("./${prefix}")
}

def readFlags(meta, reads) {
    def files = reads instanceof List ? reads : [reads]
    if (meta.single_end || files.size() == 1) {
        return files.collect { file -> "-1 ${quoted(file)}" }.join(' ')
    }
    if (files.size() % 2 == 1) {
        error("${meta.id} has ${files.size()} files of reads. Give R1 and R2 of each lane, or set single_end.")
    }
    return files.collate(2).collect { pair -> "-1 ${quoted(pair[0])} -2 ${quoted(pair[1])}" }.join(' ')
}

def checkChoices(format, calls) {
    if (!(format in ['bam', 'cram'])) {
        error("The format must be 'bam' or 'cram', not '${format}'.")
    }
    if (calls && !(calls in ['vcf', 'gvcf'])) {
        error("The calls must be 'vcf', 'gvcf' or [], not '${calls}'.")
    }
}

process SEAL_SEQAL {
    tag "${meta.id}"
    label 'process_high'

    container 'seal:0.3.0'

    input:
    tuple val(meta), path(reads, stageAs: 'reads/?/*'), path(intervals, stageAs: 'intervals/*'), path(primers, stageAs: 'primers/*')
    tuple val(meta2), path(reference, stageAs: 'reference')
    val format
    val calls

    output:
    tuple val(meta), path('*.bam'), emit: bam, optional: true
    tuple val(meta), path('*.cram'), emit: cram, optional: true
    tuple val(meta), path('*.{bam.bai,bam.csi,cram.crai}'), emit: index, optional: true
    tuple val(meta), path('*.vcf.gz'), emit: vcf, optional: true
    tuple val(meta), path('*.vcf.gz.{tbi,csi}'), emit: vcf_index, optional: true
    tuple val(meta), path('mito/*'), emit: mito, optional: true
    tuple val(meta), path('*.uncalled.bed'), emit: uncalled, optional: true
    tuple val(meta), path('*.consensus.fa'), emit: consensus, optional: true
    tuple val(meta), path('*.{txt,tsv,table,npz}'), emit: metrics, optional: true
    tuple val(meta), path('*.job.json'), emit: job
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    checkChoices(format, calls)
    def args = task.ext.args ?: ''
    def prefix = outputStem(task.ext.prefix ?: meta.id)
    // As by default, the rest of the memory is left to the index and the page cache.
    def memory = task.memory ? "--memory ${(task.memory.toMega() * 0.4).toLong()}M" : ''
    """
    export SEAL_CACHE="\${SEAL_CACHE:-\$PWD/.seal-cache}"
    seal seqal \\
        --reference reference \\
        ${readFlags(meta, reads)} \\
        --sample ${quoted(meta.id)} \\
        --output ${prefix}.${format} \\
        ${calls ? "--call ${calls}" : ''} \\
        ${intervals ? "--intervals ${quoted(intervals)}" : ''} \\
        ${primers ? "--primers ${quoted(primers)}" : ''} \\
        --threads ${task.cpus} \\
        ${memory} \\
        ${args}

    # Out of the way of the germline calls' pattern.
    if [ -e ${prefix}.mito.vcf.gz ]; then
        mkdir mito
        mv ${prefix}.mito.vcf.gz* mito
    fi

    cat <<-END_VERSIONS > versions.yml
    "${task.process}":
        seal: \$(seal --version | sed 's/.* //')
    END_VERSIONS
    """

    stub:
    checkChoices(format, calls)
    def prefix = outputStem(task.ext.prefix ?: meta.id)
    def vcf = prefix + (calls == 'gvcf' ? '.g.vcf.gz' : '.vcf.gz')
    """
    touch ${prefix}.${format} ${prefix}.${format}.${format == 'cram' ? 'crai' : 'bai'}
    touch ${prefix}.duplicates.txt ${prefix}.job.json
    ${calls ? "echo | gzip > ${vcf}; touch ${vcf}.tbi ${prefix}.uncalled.bed" : ''}

    cat <<-END_VERSIONS > versions.yml
    "${task.process}":
        seal: \$(seal --version | sed 's/.* //')
    END_VERSIONS
    """
}
