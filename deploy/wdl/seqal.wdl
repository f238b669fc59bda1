version 1.0

task seqal {
  meta {
    description: "Align one sample's reads, mark duplicates, sort, recalibrate and call variants, in one job."
  }

  parameter_meta {
    sample: "The reads' SM, and the outputs' name."
    r1: "One file for each lane: FASTQ, or a BAM or CRAM to align again."
    r2: "The mates of each R1, or none."
    reference: "The files at the top of a folder that `seal reference` made."
    reference_derived: "The files in that folder's seal-derived."
    intervals: "An exome's or a panel's targets."
    primers: "A BED of the amplicons' primers."
    format: "bam or cram."
    calls: "vcf or gvcf."
    arguments: "More of seqal's flags, one word in each string."
    memory_gib: "The task's whole memory, which also holds the index."
    disk_gib: "Room for the inputs, the spills and the outputs."
  }

  input {
    String sample
    Array[File]+ r1
    Array[File] r2 = []
    Array[File]+ reference
    Array[File]+ reference_derived
    File? intervals
    File? primers
    String format = "cram"
    String calls = "gvcf"
    Array[String] arguments = []
    Int cpu = 16
    Int memory_gib = 32
    Int disk_gib = 5 * ceil(size(r1, "GiB") + size(r2, "GiB")) + ceil(size(reference, "GiB") + size(reference_derived, "GiB")) + 10
    String image = "seal:0.3.0"
  }

  # As by default, the rest of the memory is left to the index and the page cache.
  Int own_mib = floor(0.4 * 1024 * memory_gib)
  String vcf_name = sample + (if calls == "gvcf" then ".g.vcf.gz" else ".vcf.gz")

  # All text reaches the shell through files, so none of it is read as code.
  command <<<
    set -euo pipefail
    sample=$(<"~{write_lines([sample])}")
    format=$(<"~{write_lines([format])}")
    calls=$(<"~{write_lines([calls])}")
    intervals=$(<"~{write_lines(select_all([intervals]))}")
    primers=$(<"~{write_lines(select_all([primers]))}")
    mapfile -t r1 <"~{write_lines(r1)}"
    mapfile -t r2 <"~{write_lines(r2)}"
    mapfile -t reference <"~{write_lines(reference)}"
    mapfile -t derived <"~{write_lines(reference_derived)}"
    mapfile -t arguments <"~{write_lines(arguments)}"
    if [[ $sample == */* || ($format != bam && $format != cram) ]]; then
      echo "The sample's name can't hold a slash, and the format must be bam or cram." >&2
      exit 2
    fi

    mkdir -p reference/seal-derived
    for file in "${reference[@]}"; do ln -s "$(realpath -s -- "$file")" reference; done
    for file in "${derived[@]}"; do ln -s "$(realpath -s -- "$file")" reference/seal-derived; done

    # The arrays are cut to length, as an engine may write an empty one as one empty line.
    flags=("${arguments[@]:0:~{length(arguments)}}")
    for file in "${r1[@]}"; do flags+=(-1 "$file"); done
    for file in "${r2[@]:0:~{length(r2)}}"; do flags+=(-2 "$file"); done

    export SEAL_CACHE=${SEAL_CACHE:-$PWD/.seal-cache}
    seal seqal --reference reference --sample "$sample" --output "out/$sample.$format" \
      --call "$calls" ${intervals:+--intervals "$intervals"} ${primers:+--primers "$primers"} \
      --threads ~{cpu} --memory ~{own_mib}M "${flags[@]}"
    seal --version | sed 's/.* //' >version.txt
  >>>

  output {
    File alignments = "out/" + sample + "." + format
    File alignments_index = flatten([glob("out/*.crai"), glob("out/*.bam.bai"), glob("out/*.bam.csi")])[0]
    File vcf = "out/" + vcf_name
    File vcf_index = "out/" + vcf_name + (if length(glob("out/*.gz.csi")) > 0 then ".csi" else ".tbi")
    File? mito_vcf = "out/" + sample + ".mito.vcf.gz"
    File? mito_vcf_index = "out/" + sample + ".mito.vcf.gz.tbi"
    File? consensus = "out/" + sample + ".consensus.fa"
    File? uncalled = "out/" + sample + ".uncalled.bed"
    Array[File] metrics = flatten([glob("out/*.txt"), glob("out/*.tsv"), glob("out/*.table"), glob("out/*.npz")])
    File job = "out/" + sample + ".job.json"
    String seal_version = read_string("version.txt")
  }

  runtime {
    docker: image
    cpu: cpu
    memory: "~{memory_gib} GiB"
    disks: "local-disk ~{disk_gib} SSD"
  }
}
