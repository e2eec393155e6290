#include "core/exec/scratch.h"

#include "core/base/numbers.h"

enum {
    /* Short tiles keep loads from main memory, arithmetic and stores overlapped. */
    SHORTEST_TILE_BYTES = 1024,
    COSTLY_TILE_BYTES = 2048, /* a costly step hides its loads anyway */
    /* With many steps the calls matter more. This is whole blocks of any formula. */
    BUSY_TILE_BYTES = 3072,
    FEWEST_BUSY_STEPS = 8,
    MOST_BUSY_BUFFERS = 24,
    /* Long ones spare calls, as long as all their buffers fit in the L1 cache. */
    LONGEST_TILE_BYTES = 4096,
    ALL_TILES_BYTES = 16 << 10,
    SERIAL_TILE_BYTES = 64 << 10,
    MOST_SPARE = 64
};

/* Buffers of one size. The one freed last is the likeliest to be in cache. */
typedef struct shelf {
    int64_t made;
    int nspare;
    int64_t spare[MOST_SPARE];
} shelf;

static int64_t take(shelf *from) {
    return from->nspare ? from->spare[--from->nspare] : from->made++;
}

static void put_back(shelf *to, int64_t buffer) {
    for (int k = 0; k < to->nspare; k++)
        if (to->spare[k] == buffer)
            return;
    if (to->nspare < MOST_SPARE)
        to->spare[to->nspare++] = buffer;
}

static void free_after(const rw_program *program, int s, rw_home home, shelf *to) {
    const rw_step *step = &program->steps[s];
    for (int k = 0; k < step->nargs; k++) {
        const rw_value *value = &program->values[step->values[k]];
        if (value->home == home && value->last_use == s)
            put_back(to, value->buffer);
    }
}

/* A formula may compute some elements twice, so its tiles of input last until its end. */
static void number_buffers(rw_program *program, const rw_group *group, shelf *tiles,
                           shelf *blocks) {
    for (int s = group->first; s < group->end; s++) {
        const rw_step *step = &program->steps[s];
        for (int k = step->nin; k < step->nargs; k++) {
            rw_value *value = &program->values[step->values[k]];
            if (value->store >= 0)
                continue;
            bool private = group->kernel && value->last_use < group->end;
            value->home = private ? RW_HOME_BLOCK : RW_HOME_TILE;
            value->buffer = take(private ? blocks : tiles);
        }
        free_after(program, s, RW_HOME_BLOCK, blocks);
    }
    for (int s = group->first; s < group->end; s++)
        free_after(program, s, RW_HOME_TILE, tiles);
}

static int64_t reserve(rw_program *program, int64_t bytes) {
    int64_t start = program->scratch_bytes;
    program->scratch_bytes += rw_round_up(bytes, RW_CACHE_LINE);
    return start;
}

static bool has_buffer(const rw_program *program, const rw_data_access *access) {
    return program->mask != RW_NO_VALUE || access->mode == RW_MODE_GATHERED;
}

static int64_t count_buffers(const rw_program *program, int count, const rw_data_access *accesses) {
    int64_t found = 0;
    for (int k = 0; k < count; k++)
        found += has_buffer(program, &accesses[k]);
    return found;
}

static void place_accesses(rw_program *program, int count, rw_data_access *accesses) {
    for (int k = 0; k < count; k++)
        if (has_buffer(program, &accesses[k]))
            accesses[k].buffer = reserve(program, program->tile * accesses[k].itemsize);
}

static int64_t tile_bytes(const rw_program *program, int64_t buffers) {
    if (program->flags & RW_LOOP_SERIAL)
        return SERIAL_TILE_BYTES;
    bool busy = program->nsteps >= FEWEST_BUSY_STEPS && buffers <= MOST_BUSY_BUFFERS;
    bool costly = program->flags & RW_LOOP_COSTLY && program->nsteps < FEWEST_BUSY_STEPS;
    int64_t shortest = busy ? BUSY_TILE_BYTES : costly ? COSTLY_TILE_BYTES : SHORTEST_TILE_BYTES;
    if (program->exceeds_cache)
        return shortest;
    int64_t fitting = rw_power_below(rw_max(1, ALL_TILES_BYTES / buffers));
    return rw_max(shortest, rw_min(LONGEST_TILE_BYTES, fitting));
}

void rw_plan_scratch(rw_program *program) {
    shelf tiles, blocks;
    tiles.made = blocks.made = tiles.nspare = blocks.nspare = 0;
    for (int g = 0; g < program->ngroups; g++)
        number_buffers(program, &program->groups[g], &tiles, &blocks);
    int64_t widest = 1;
    for (int value = 0; value < program->nvalues; value++)
        widest = rw_max(widest, program->values[value].itemsize);
    int64_t buffers = tiles.made + count_buffers(program, program->nloads, program->loads) +
                      count_buffers(program, program->nstores, program->stores);
    /* With nothing to keep in cache, a loop, a formula or copies may as well take a whole row. */
    bool unbounded = !buffers && program->ngroups <= 1 && program->nstores == 1;
    unbounded |= !buffers && !program->nsteps && program->ndim > 1 && !program->slices;
    program->tile = rw_max(1, tile_bytes(program, rw_max(1, buffers)) / widest);
    if (program->size < program->tile) /* so a border takes little scratch */
        program->tile = rw_max(1, program->size);
    int64_t each = rw_round_up(program->tile * widest, RW_CACHE_LINE);
    int64_t first_block = tiles.made * each;
    program->scratch_bytes = first_block + blocks.made * RW_LARGEST_BLOCK_BYTES;
    for (rw_value *value = program->values; value < program->values + program->nvalues; value++)
        value->buffer = value->home == RW_HOME_BLOCK
                            ? first_block + value->buffer * RW_LARGEST_BLOCK_BYTES
                            : value->buffer * each;
    place_accesses(program, program->nloads, program->loads);
    place_accesses(program, program->nstores, program->stores);
    if (program->mask != RW_NO_VALUE)
        program->picks = reserve(program, program->tile * (int64_t)sizeof(int32_t));
    if (unbounded)
        program->tile = INT64_MAX / 2;
}
