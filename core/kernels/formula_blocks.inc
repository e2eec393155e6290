/*
 * Included once per float type and block, with WIDTH (in vectors) and RUN_BLOCKS defined too.
 *
 * The code is threaded: each action jumps to the next by itself. That spares a jump, and lets the
 * processor predict from which action it comes.
 */

#define NEXT goto *at.code

/* A constant action leaves only its own instructions. */
#define PLAIN(label, action)                                                                       \
    label:                                                                                         \
    NAME(obey)(action, vectors, running, move_on(&at).left);                                       \
    NEXT;
#define TERM(label, action, inner, side)                                                           \
    label:                                                                                         \
    NAME(obey_on_term)(action, inner, side, vectors, running, move_on(&at));                       \
    NEXT;

/* Runs blocks until no more than `leave` vectors are left, and returns where it stopped. */
static int64_t RUN_BLOCKS(const rw_formula *formula, const rw_place *places, int64_t done,
                          int64_t count, int leave) {
    static const void *const labels[] = {EACH_ACTION(PLAIN_LABEL, TERM_LABEL)[RW_ACT_KEEP] = &&keep,
                                         [RW_ACT_STREAM] = &&stream_out, [RW_ACT_END] = &&end};
    const int vectors = WIDTH;
    const int64_t lanes = sizeof(VECTOR) / sizeof(T), block = vectors * lanes;
    VECTOR running[WIDTH];
    EACH_VECTOR running[k] = (VECTOR){0};
    for (; count >= block && count - done > leave * lanes; done += block) {
        if (done + block > count)
            done = count - block;
        prefetch(formula, places, done * (int64_t)sizeof(T) + LEAD_BYTES,
                 (int64_t)vectors * VECTOR_BYTES);
        position at = position_of(formula->instructions, labels, places, done);
        NEXT;
        EACH_ACTION(PLAIN, TERM)
    stream_out:
        if (vectors * VECTOR_BYTES >= RW_CACHE_LINE &&
            (uintptr_t)at.operands.left % RW_CACHE_LINE == 0) {
            char *place = move_on(&at).left;
            EACH_VECTOR stream(place + k * sizeof(VECTOR), (raw_vector)running[k]);
            NEXT;
        }
    keep:
        NAME(store)(vectors, running, move_on(&at).left);
        NEXT;
    end:;
    }
    return done;
}

#undef NEXT
#undef PLAIN
#undef TERM
#undef WIDTH
#undef RUN_BLOCKS
