/* Serves requests on standard input. Both ways, a message is chunks: a count of words, and the words.
 * A request is the number of buffers, each buffer, and what `driver_serve` takes. The answer is what `driver_serve`
 * gives, and each buffer. The file that includes this defines `driver_serve` and PADDING. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t **driver_buffers, *driver_sizes, driver_buffer_count;

static void driver_serve(void);

static void driver_take_bytes(void *to, size_t bytes)
{
    if (bytes && fread(to, bytes, 1, stdin) != 1) exit(0);
}

/* A chunk of any length, in new memory with `padding` words on each side. */
static uint32_t *driver_take_any(uint32_t *count, size_t padding)
{
    uint32_t *words;
    driver_take_bytes(count, 4);
    words = calloc(*count + 2 * padding + !*count, 4);
    if (!words) abort();
    driver_take_bytes(words + padding, 4 * (size_t)*count);
    return words + padding;
}

static void driver_take(void *to, uint32_t expected)
{
    uint32_t count;
    driver_take_bytes(&count, 4);
    if (count != expected) abort();
    driver_take_bytes(to, 4 * (size_t)count);
}

static void driver_give(const void *from, uint32_t count)
{
    fwrite(&count, 4, 1, stdout);
    fwrite(from, 4, count, stdout);
}

int main(void)
{
    for (;;) {
        const uint32_t end = UINT32_MAX;
        driver_take(&driver_buffer_count, 1);
        driver_buffers = calloc(driver_buffer_count + 1, sizeof *driver_buffers);
        driver_sizes = calloc(driver_buffer_count + 1, sizeof *driver_sizes);
        for (uint32_t i = 0; i < driver_buffer_count; i++) driver_buffers[i] = driver_take_any(&driver_sizes[i], PADDING);
        driver_serve();
        for (uint32_t i = 0; i < driver_buffer_count; i++) {
            driver_give(driver_buffers[i], driver_sizes[i]);
            free(driver_buffers[i] - PADDING);
        }
        fwrite(&end, 4, 1, stdout);
        fflush(stdout);
        free(driver_buffers);
        free(driver_sizes);
    }
}
