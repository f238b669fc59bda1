/* Turns a contig's letters into the form that genome.h describes. */
#include "genome.h"

#include "kernels.h"

static bool is_ambiguous(uint8_t letter) {
    return (letter != 'A') & (letter != 'C') & (letter != 'G') & (letter != 'T');
}

static bool starts_run(const uint8_t *letters, int64_t i) {
    return is_ambiguous(letters[i]) && (i == 0 || letters[i - 1] != letters[i]);
}

int64_t pack_contig(const uint8_t *letters, int64_t length, uint64_t *packed) {
    const kernel_set *kernels = fastest_kernels();
    uint8_t codes[2][BASES_PER_WORD + KERNEL_SLACK];
    int64_t runs = 0;
    for (int64_t start = 0; start < length; start += BASES_PER_WORD) {
        int count = min_int64(length - start, BASES_PER_WORD);
        uint64_t words[2][1 + KERNEL_SLACK / sizeof(uint64_t)], *word = words[0];
        strand own = {codes[0], words[0]}, other = {codes[1], words[1]};
        if (kernels->encode(letters + start, count, own, other)) {
            /* Noise, so that no read matches a run of N for long. */
            uint64_t noise = mix(start + length);
            for (int i = 0; i < count; i++) {
                runs += starts_run(letters, start + i);
                if (codes[0][i] == UNKNOWN_BASE) *word |= noise & 3ull << 2 * i;
            }
        }
        *packed++ = *word & first_bases(count);
    }
    return runs;
}

void list_ambiguous_runs(const uint8_t *letters, int64_t length, int64_t start, stretch *runs) {
    for (int64_t i = 0; i < length;) {
        int64_t first = i++;
        if (!is_ambiguous(letters[first])) continue;
        while (i < length && letters[i] == letters[first]) i++;
        *runs++ = (stretch){start + first, start + i, letters[first]};
    }
}
