/* The consensus model's native code alone, so that it can run on another architecture.
 *
 *   driver prepare
 *   driver call IS_DUPLEX LEAST_READS */
#include "tests/arrays.h"
#include "tools/consensus/consensus.h"

static int prepare(void) {
    array records = load("records"), offsets = load("offsets");
    int64_t count = offsets.size / sizeof(int64_t) - 1, fates[TEMPLATE_FATES] = {0};
    prepared out = {calloc(count, sizeof(template_key)), malloc(records.size),
                    calloc(count + 1, sizeof(int64_t)), 0, fates};
    prepare_templates(records.items, offsets.items, count, 0, 0, &out);
    save("keys", out.keys, out.count * sizeof *out.keys);
    save("values", out.values, out.offsets[out.count]);
    save("fates", fates, sizeof fates);
    return 0;
}

static int call(bool is_duplex, int least_reads) {
    static family_caller caller = {.prefix = "x:"};
    caller.is_duplex = caller.names_strands = is_duplex, caller.least_reads = least_reads;
    array keys = load("keys");
    add_templates(&caller, keys.items, load("values").items, load("offsets").items,
                  keys.size / sizeof(family_key));
    close_family(&caller);
    save("text", caller.out.text.data, caller.out.text.size);
    save("first_tags", caller.out.tags[0].data, caller.out.tags[0].size);
    save("second_tags", caller.out.tags[1].data, caller.out.tags[1].size);
    save("fates", caller.fates, sizeof caller.fates);
    return 0;
}

int main(int count, char **arguments) {
    return strcmp(arguments[1], "call") ? prepare() : call(atoi(arguments[2]), atoi(arguments[3]));
}
