/* A growing byte string. One that can't grow sets `failed` and takes no more, so callers may check
 * once, at the end. All zeros is an empty buffer. */
#pragma once
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} buffer;

/* Where `count` more bytes may be written, or NULL. What the buffer holds may have moved. */
static inline void *buffer_room(buffer *out, size_t count) {
    if (out->size + count >= out->capacity) {
        size_t capacity = (out->size + count) / 2 * 3 + 16;
        char *data = out->failed ? NULL : realloc(out->data, capacity);
        if (!data) return out->failed = true, NULL;
        out->data = data, out->capacity = capacity;
    }
    return out->data + out->size;
}

static inline void put_bytes(buffer *out, const void *bytes, size_t count) {
    void *room = buffer_room(out, count);
    if (room && count) memcpy(room, bytes, count), out->size += count;
}
