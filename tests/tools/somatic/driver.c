/* The somatic model's native code alone, so that it can run on another architecture.
 *
 *   driver find HAS_NORMAL OWN_START OWN_END LEAD CIRCUMFERENCE   the last is 0 but for a circle
 *   driver unroll CONTIG LEAD
 *   driver special                                                the filters' functions */
#include "calling/native/kernels.h"
#include "tests/arrays.h"
#include "tools/somatic/native/circle.h"
#include "tools/somatic/native/somatic.h"
#include "tools/somatic/native/special.h"

#define SAVE_LIST(name, list) save(name, (list).items, (list).count * sizeof *(list).items)

static sample_batch load_batch(const char *records, const char *offsets) {
    array ends = load(offsets);
    return (sample_batch){load(records).items, ends.items, ends.size / sizeof(int64_t) - 1};
}

static int find(char **arguments) {
    array targets = load("targets"), entries = load("entries");
    call_settings settings = {
        load("codes").items, load("contigs").items, load("names").items, targets.items,
        .target_count = targets.size / sizeof(target_row), .own_start = atoll(arguments[1]),
        .own_end = atoll(arguments[2]),
    };
    somatic_options options = {
        {entries.size ? entries.items : NULL, load("ranges").items},
        .has_normal = atoi(arguments[0]), .is_mitochondrion = atoi(arguments[4]),
        .lead = atoi(arguments[3]), .circumference = atoi(arguments[4]),
    };
    sample_batch batches[] = {load_batch("tumour", "tumour_offsets"),
                              load_batch("normal", "normal_offsets")};
    somatic *caller = somatic_new(&settings, &options);
    for (int failed; batches[0].used + batches[1].used < batches[0].count + batches[1].count;)
        if (somatic_add(caller, batches, &failed)) return 1;
    if (stream_finish(somatic_stream(caller))) return 1;
    const findings *found = somatic_findings(caller);
    save("lines", found->lines.text, found->lines.text_size);
    SAVE_LIST("alleles", found->alleles);
    SAVE_LIST("snps", found->snps);
    SAVE_LIST("orientations", found->orientations);
    save("callable_bases", &found->callable_bases, sizeof found->callable_bases);
    save("kernels", fastest_kernels()->name, strlen(fastest_kernels()->name));
    return 0;
}

static int unroll(char **arguments) {
    array bases = load("bases");
    int lead = atoi(arguments[1]);
    circle given = {bases.items, atoi(arguments[0]), bases.size - 2 * lead, lead};
    sample_batch in = load_batch("records", "offsets");
    uint8_t *records = malloc(2 * in.offsets[in.count]);
    int64_t *offsets = malloc((2 * in.count + 1) * sizeof *offsets);
    int64_t count = unroll_records(&given, in.records, in.offsets, in.count, records, offsets);
    save("records", records, offsets[count]);
    return 0;
}

/* Each row has trials, successes and a chance. */
static int special(void) {
    array given = load("rows");
    double (*rows)[3] = given.items;
    size_t count = given.size / sizeof *rows;
    double (*results)[4] = malloc(count * sizeof *results);
    for (size_t i = 0; i < count; i++) {
        double n = rows[i][0], k = rows[i][1], p = rows[i][2];
        results[i][0] = natural_log(p), results[i][1] = exponential(-n * p);
        results[i][2] = log_gamma(n * p), results[i][3] = log_binomial_tail(n, k, p);
    }
    save("results", results, count * sizeof *results);
    return 0;
}

int main(int count, char **arguments) {
    if (!strcmp(arguments[1], "find")) return find(arguments + 2);
    return strcmp(arguments[1], "unroll") ? special() : unroll(arguments + 2);
}
