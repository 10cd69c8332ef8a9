/* What index.html calls. */
#include <stddef.h>

#include "fluid.h"

#define EXPORTED(name) __attribute__((export_name(#name))) name

static uint32_t memory[FLUID_INIT_WATER_BYTES / 4];
static fluid_Context context;
static fluid_Fluid water;

/* These two give NULL, or the text of a fault. */
const char *EXPORTED(start)(void)
{
    const fluid_Vec2 dam = {62.0f, 58.0f};
    fluid_init_water(&water, memory);
    return fluid_fill_dam(&context, &water.particles, dam) ? context.fault.text : NULL;
}

const char *EXPORTED(step)(float x, float y, float speed_x, float speed_y)
{
    const fluid_Spoon spoon = {{x, y}, {speed_x, speed_y}};
    return fluid_step(&context, &water, spoon) ? context.fault.text : NULL;
}

const fluid_Particle *EXPORTED(particles)(void) { return water.particles.data; }
int32_t EXPORTED(particle_count)(void) { return water.particles.shape[0]; }
size_t EXPORTED(particle_words)(void) { return sizeof(fluid_Particle) / 4; }
