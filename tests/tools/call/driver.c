/* Calls variants with the native code alone, so that it can run on another architecture.
 *
 * driver GVCF REFERENCE CONTIGS NAMES TARGETS RECORDS OFFSETS: each but the first is a file that holds
 * an array. Prints the lines, and on standard error the name of the kernels. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/call/native/caller.h"

static void *load(const char *path, long *size) {
    FILE *file = fopen(path, "rb");
    fseek(file, 0, SEEK_END);
    void *content = malloc(*size = ftell(file));
    rewind(file);
    if (fread(content, 1, *size, file) != (size_t)*size) exit(2);
    fclose(file);
    return content;
}

int main(int count, char **arguments) {
    long sizes[6];
    void *arrays[6];
    for (int i = 0; i < 6; i++) arrays[i] = load(arguments[i + 2], &sizes[i]);
    call_settings settings = {
        arrays[0], arrays[1], arrays[2], arrays[3], .target_count = sizes[3] / sizeof(target_row),
        .own_end = INT64_MAX / 2,
    };
    germline_options options = {.gvcf = atoi(arguments[1]), .filters = true};
    for (int quality = 0; quality <= HIGHEST_GQ; quality++)
        options.bands[quality] = quality < 60 || quality == 99 ? quality : quality / 10 * 10;
    caller *caller = caller_new(&settings, &options);
    stream *stream = caller_stream(caller);
    if (stream_add(stream, arrays[4], arrays[5], NULL, sizes[5] / 8 - 1) || stream_finish(stream))
        return 1;
    fwrite(caller_lines(caller)->text, 1, caller_lines(caller)->text_size, stdout);
    fputs(fastest_kernels()->name, stderr);
    caller_free(caller);
    for (int i = 0; i < 6; i++) free(arrays[i]);
    return 0;
}
