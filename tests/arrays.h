/* For the drivers of `on_other_architecture` in tests/other_architecture.py. */
#pragma once
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    void *items;
    long size; /* in bytes */
} array;

/* The test's array of that name. */
static array load(const char *name) {
    FILE *file = fopen(name, "rb");
    if (!file || fseek(file, 0, SEEK_END)) exit(2);
    array given = {malloc(ftell(file) + 1), ftell(file)};
    rewind(file);
    if (fread(given.items, 1, given.size, file) != (size_t)given.size) exit(2);
    fclose(file);
    return given;
}

/* Gives the test an array. */
static void save(const char *name, const void *items, size_t size) {
    char path[100];
    snprintf(path, sizeof path, "%s.out", name);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(items, 1, size, file) != size || fclose(file)) exit(2);
}
