#include "memory.h"

#include <stdlib.h>

enum { PAGE_BYTES = 256 << 10, FIRST_ROOM = 16 };

typedef struct arena_page {
    struct arena_page *earlier;
    size_t bytes;
    uint8_t data[];
} arena_page;

_Thread_local jmp_buf *on_failure;

void fail(call_status status) { longjmp(*on_failure, status); }

void *resize(void *memory, size_t bytes) {
    memory = realloc(memory, bytes + SLACK);
    if (!memory) fail(CALL_NO_MEMORY);
    return memory;
}

static void start_page(arena *arena) {
    arena->next = arena->page->data;
    arena->end = arena->next + arena->page->bytes;
}

void arena_add_page(arena *arena, size_t bytes) {
    if (bytes < PAGE_BYTES) bytes = PAGE_BYTES;
    arena_page *page = resize(NULL, sizeof *page + bytes);
    *page = (arena_page){arena->page, bytes};
    arena->page = page;
    start_page(arena);
}

static void free_last_page(arena *arena) {
    arena_page *earlier = arena->page->earlier;
    free(arena->page);
    arena->page = earlier;
}

void arena_reset(arena *arena) {
    if (!arena->page) return;
    while (arena->page->earlier) free_last_page(arena);
    start_page(arena);
}

void arena_free(arena *arena) {
    while (arena->page) free_last_page(arena);
    arena->next = arena->end = NULL;
}

void *grown(arena *arena, void *items, int *room, size_t item_bytes) {
    size_t bytes = *room * item_bytes;
    int wanted = *room ? 2 * *room : FIRST_ROOM;
    void *larger =
        arena ? arena_take(arena, wanted * item_bytes) : resize(items, wanted * item_bytes);
    if (arena && bytes) memcpy(larger, items, bytes);
    *room = wanted;
    return larger;
}
