/* Breaks the dam, runs some steps, and prints a checksum of where the particles are. */
#include <stdio.h>
#include <stdlib.h>

#include "fluid.h"

#define STEPS 100

int main(void)
{
    const fluid_Vec2 dam = {62.0f, 58.0f};
    const fluid_Spoon spoon = {{0.0f, 0.0f}, {0.0f, 0.0f}};
    static fluid_Context context;
    fluid_Fluid water;
    unsigned long long checksum = 0;
    int failed;

    void *memory = malloc(FLUID_INIT_WATER_BYTES);
    if (!memory) return 1;
    fluid_init_water(&water, memory);

    failed = fluid_fill_dam(&context, &water.particles, dam);
    for (int step = 0; step < STEPS && !failed; step++) failed = fluid_step(&context, &water, spoon);
    if (failed) {
        fprintf(stderr, "%s:%lu: %s\n", context.fault.file, (unsigned long)context.fault.line, context.fault.text);
        return 1;
    }

    for (int32_t i = 0; i < water.particles.shape[0]; i++) {
        const fluid_Vec2 position = water.particles.data[i].position;
        checksum += (unsigned long long)(position.x * 4096.0f) + (unsigned long long)(position.y * 4096.0f);
    }
    printf("checksum %llu\n", checksum);
    free(memory);
    return 0;
}
