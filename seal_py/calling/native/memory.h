/* Memory, and giving up. No function here returns failure: `fail` leaves for the entry point in
 * stream.c, and whatever was allocated by then is owned by the stream or the model. */
#pragma once
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "engine.h"

/* Bytes after any allocation that a vector may read or write. */
enum { SLACK = 64 };

extern _Thread_local jmp_buf *on_failure;
_Noreturn void fail(call_status status);

/* As realloc, with SLACK. */
void *resize(void *memory, size_t bytes);

/* Allocations that are all given back at once. All zeros is an empty arena. */
typedef struct {
    struct arena_page *page;
    uint8_t *next, *end;
} arena;

void arena_add_page(arena *arena, size_t bytes);
/* Keeps one page, for the next use. */
void arena_reset(arena *arena);
void arena_free(arena *arena);

static inline void *arena_take(arena *arena, size_t bytes) {
    bytes = (bytes + 15) & ~(size_t)7;
    if ((size_t)(arena->end - arena->next) < bytes) arena_add_page(arena, bytes);
    return (arena->next += bytes) - bytes;
}

#define TAKE(arena, type, count) ((type *)arena_take(arena, sizeof(type) * (size_t)(count)))
#define TAKE_ZEROS(arena, type, count) \
    ((type *)memset(TAKE(arena, type, count), 0, sizeof(type) * (size_t)(count)))

/* A growing array, in an arena or, if that is NULL, on the heap. All zeros is an empty list. */
#define LIST(type) struct { type *items; int count, room; }

#define FOR_EACH(item, list) \
    for (__auto_type item = (list).items; item < (list).items + (list).count; item++)

void *grown(arena *arena, void *items, int *room, size_t item_bytes);

/* The address of a new last item. Addresses of the earlier ones may have changed. */
#define PUSH(arena, list) \
    ((list).count == (list).room \
         ? (list).items = grown(arena, (list).items, &(list).room, sizeof *(list).items) \
         : NULL, \
     &(list).items[(list).count++])
