/* cast_move.inc: included once per element size, with WORD, WORDS and NAME() defined. */

#define SIZE ((intptr_t)sizeof(WORD) * WORDS)

/* An opaque dtype may be less aligned than a word, hence memcpy throughout. */
typedef struct {
    WORD words[WORDS];
} NAME(item);

static inline void NAME(copy_walk)(const char *in, intptr_t in_step, char *out, intptr_t out_step,
                                   intptr_t count) {
    for (intptr_t i = 0; i < count; i++)
        for (size_t at = 0; at < SIZE; at += sizeof(WORD)) {
            WORD word;
            memcpy(&word, in + i * in_step + at, sizeof word);
            memcpy(out + i * out_step + at, &word, sizeof word);
        }
}

/* Constant steps let the compiler vectorise filling, reversing and taking real parts. */
static void NAME(copy)(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    (void)data;
    const char *in = args[0];
    char *out = args[1];
    intptr_t count = dimensions[0];
    if (steps[1] != SIZE) {
        NAME(copy_walk)(in, steps[0], out, steps[1], count);
    } else if (steps[0] == SIZE) {
        memmove(out, in, (size_t)(count * SIZE));
    } else if (steps[0] == 0) {
        NAME(item) value;
        memcpy(&value, in, SIZE);
        NAME(copy_walk)((const char *)&value, 0, out, SIZE, count);
    } else if (steps[0] == -SIZE) {
        NAME(copy_walk)(in, -SIZE, out, SIZE, count);
    } else if (steps[0] == 2 * SIZE) {
        NAME(copy_walk)(in, 2 * SIZE, out, SIZE, count);
    } else {
        NAME(copy_walk)(in, steps[0], out, SIZE, count);
    }
}

/* A blend rather than a branch, which a random mask would mispredict. */
static inline __attribute__((always_inline)) void NAME(select_walk)(char *const *args,
                                                                    const char *yes, const char *no,
                                                                    select_steps steps,
                                                                    intptr_t count) {
    const char *mask = args[0];
    char *out = args[3];
    for (intptr_t i = 0; i < count; i++) {
        WORD keep = (WORD)0 - (WORD)(mask[i * steps.mask] != 0);
        for (size_t at = 0; at < SIZE; at += sizeof(WORD)) {
            WORD first, second;
            memcpy(&first, yes + i * steps.yes + at, sizeof first);
            memcpy(&second, no + i * steps.no + at, sizeof second);
            first = (WORD)((first & keep) | (second & ~keep));
            memcpy(out + i * steps.out + at, &first, sizeof first);
        }
    }
}

static void NAME(select)(char **args, const intptr_t *dimensions, const intptr_t *steps,
                         void *data) {
    (void)data;
    intptr_t count = dimensions[0];
    /* Local copies of scalars cannot alias the output, so they stay in registers. */
    char yes[SIZE], no[SIZE];
    memcpy(yes, args[1], SIZE);
    memcpy(no, args[2], SIZE);
    bool dense = steps[0] == 1 && steps[3] == SIZE;
    intptr_t done = select_packed(args, count, steps, SIZE);
    char *rest[4];
    for (int k = 0; k < 4; k++)
        rest[k] = args[k] + done * steps[k];
    if (done)
        NAME(select_walk)(rest, rest[1], rest[2], read_steps(steps), count - done);
    else if (dense && steps[1] == SIZE && steps[2] == SIZE)
        NAME(select_walk)(args, args[1], args[2], (select_steps){1, SIZE, SIZE, SIZE}, count);
    else if (dense && steps[1] == SIZE && steps[2] == 0)
        NAME(select_walk)(args, args[1], no, (select_steps){1, SIZE, 0, SIZE}, count);
    else if (dense && steps[1] == 0 && steps[2] == SIZE)
        NAME(select_walk)(args, yes, args[2], (select_steps){1, 0, SIZE, SIZE}, count);
    else if (dense && steps[1] == 0 && steps[2] == 0)
        NAME(select_walk)(args, yes, no, (select_steps){1, 0, 0, SIZE}, count);
    else
        NAME(select_walk)(args, args[1], args[2], read_steps(steps), count);
}

#undef SIZE
#undef WORD
#undef WORDS
#undef NAME
