/* Where one read lies in its FASTQ text. The same layout as READ_FIELDS in reads.py. */
#pragma once
#include <stdint.h>

typedef struct {
    uint32_t name, bases, qualities; /* offsets into the text */
    uint16_t length;
    uint8_t name_length;
    uint8_t failed_qc; /* as the record that the read came from had it */
} read_fields;
