/* Runs the aligner without Python, so that it can be emulated or sanitized.
 *
 * Arguments: the index; text and fields of each mate; then numbers, in the order read below. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/seqal/native/aligner.h"

enum { FILES = 5, NUMBERS = 17, BYTES_PER_PAIR = 1 << 14, RECORDS_PER_PAIR = 16 };

static uint8_t *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) exit(2);
    size_t size = ftell(file);
    uint8_t *content = malloc(size);
    rewind(file);
    if (fread(content, 1, size, file) != size) exit(2);
    fclose(file);
    return content;
}

int main(int argc, char **argv) {
    static uint8_t *files[FILES];
    static output out;
    int64_t n[NUMBERS];
    if (argc != 1 + FILES + NUMBERS) return 2;
    for (int i = 0; i < FILES; i++) files[i] = read_file(argv[1 + i]);
    for (int i = 0; i < NUMBERS; i++) n[i] = atoll(argv[1 + FILES + i]);

    void *at[8];
    for (int i = 0; i < 8; i++) at[i] = files[0] + n[i];
    genome genome = {at[0], {at[1], at[2]}, {at[3], at[4]}, at[5], at[6]};
    seed_table table = {files[0], at[7], n[8]};
    int64_t pairs = n[9], contigs = 0;
    while (genome.contigs.items[contigs].start < genome.contigs.items[contigs].end) contigs++;
    if (!fill_seed_filter(&genome, contigs, &table.filter)) return 2;
    alignment_task task = {
        .genome = &genome, .table = &table, .kernels = fastest_kernels(),
        .reads = {{files[1], (read_fields *)files[2]}, {files[3], (read_fields *)files[4]}},
        .read_count = 2, .template_count = pairs,
        .inserts = {n[10], n[11], n[12], n[13], n[14], n[15], n[16]}, .read_group = "lane",
    };
    out.data = malloc(out.capacity = pairs * BYTES_PER_PAIR);
    out.ends = malloc((out.max_count = pairs * RECORDS_PER_PAIR) * sizeof *out.ends);
    if (align_templates(&task, 0, &out) != pairs) return 1;
    free(table.filter.bits);
    fputs(task.kernels->name, stderr);
    return fwrite(out.data, 1, out.size, stdout) != (size_t)out.size;
}
