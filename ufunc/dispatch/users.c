/* Ufuncs that users make. Pending results share in owning them. */
#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/exec/parallel.h"
#include "ufunc/dispatch/signature.h"
#include "ufunc/dispatch/ufunc.h"

/* A table that has been outgrown is kept, since its loops may be in use. */
typedef struct table {
    struct table *previous;
    int capacity;
    rw_loop loops[];
} table;

typedef struct users_ufunc {
    rw_ufunc ufunc;
    rw_owner counted;
    table *table;
    bool frozen;
    void (*release)(void *owner);
    void *owner;
} users_ufunc;

static void destroy(rw_owner *counted) {
    users_ufunc *made = (users_ufunc *)((char *)counted - offsetof(users_ufunc, counted));
    if (made->release)
        made->release(made->owner);
    while (made->table) {
        table *previous = made->table->previous;
        free(made->table);
        made->table = previous;
    }
    free((void *)made->ufunc.name);
    free((void *)made->ufunc.signature);
    free((void *)made->ufunc.identity);
    free(made);
}

static rw_status check_definition(const char *name, int nin, int nout,
                                  const rw_ufunc_options *options) {
    if (nin < 1 || nout < 1 || nin > RW_MAX_ARGS - nout)
        return rw_fail(RW_ERR_VALUE,
                       "%s: cannot have %d inputs and %d outputs; a ufunc has at least one of each "
                       "and at most %d in all",
                       name, nin, nout, RW_MAX_ARGS);
    if ((unsigned)options->algebra > RW_COMMUTATIVE)
        return rw_fail(RW_ERR_VALUE, "%s: %d is not an rw_algebra", name, (int)options->algebra);
    if (options->identity && !options->identity_dtype)
        return rw_fail(RW_ERR_VALUE, "%s: an identity needs its identity_dtype", name);
    if (options->signature)
        return rw_parse_signature(name, options->signature, nin, nout, &(rw_signature){0});
    return RW_OK;
}

static rw_status copy_bytes(const void *bytes, size_t size, void *pointer_to_result) {
    void *copy = NULL;
    rw_status status = rw_allocate_raw(size, &copy);
    if (!status)
        memcpy(copy, bytes, size);
    memcpy(pointer_to_result, &copy, sizeof copy);
    return status;
}

/* An opaque dtype may want more alignment than malloc gives. */
static rw_status copy_identity(rw_ufunc *ufunc, const void *element, const rw_dtype *dtype) {
    size_t size = (size_t)dtype->itemsize;
    void *copy = rw_may_allocate() ? aligned_alloc((size_t)dtype->alignment, size) : NULL;
    if (!copy)
        return rw_fail(RW_ERR_MEMORY, "%s: cannot allocate the identity", ufunc->name);
    ufunc->identity = memcpy(copy, element, size);
    ufunc->identity_dtype = dtype;
    return RW_OK;
}

static rw_status copy_definition(rw_ufunc *ufunc, const char *name, const rw_ufunc_options *given) {
    rw_status status = copy_bytes(name, strlen(name) + 1, &ufunc->name);
    if (!status && given->signature)
        status = copy_bytes(given->signature, strlen(given->signature) + 1, &ufunc->signature);
    if (!status && given->identity)
        status = copy_identity(ufunc, given->identity, given->identity_dtype);
    ufunc->algebra = given->algebra;
    ufunc->claims_algebra = given->algebra != RW_ALGEBRA_DEFAULT;
    if (given->algebra == RW_ALGEBRA_DEFAULT)
        ufunc->algebra = given->identity ? RW_COMMUTATIVE : RW_SEQUENTIAL;
    return status;
}

rw_status rw_ufunc_create(const char *name, int nin, int nout, const rw_ufunc_options *options,
                          rw_ufunc **result) {
    if (result)
        *result = NULL;
    if (!name || !result)
        return rw_fail(RW_ERR_VALUE, "ufunc: the name and the result must not be NULL");
    rw_ufunc_options given;
    users_ufunc *made = NULL;
    rw_status status = rw_read_options(name, options, &given, sizeof given);
    if (!status)
        status = check_definition(name, nin, nout, &given);
    if (!status)
        status = rw_allocate(1, sizeof *made, &made);
    if (status)
        return status;
    made->ufunc = (rw_ufunc){.nin = nin, .nout = nout, .is_users = true};
    atomic_init(&made->counted.references, 1);
    made->counted.destroy = destroy;
    if ((status = copy_definition(&made->ufunc, name, &given))) {
        destroy(&made->counted);
        return status;
    }
    made->release = given.release;
    made->owner = given.owner;
    *result = &made->ufunc;
    return RW_OK;
}

void rw_ufunc_free(rw_ufunc *ufunc) {
    if (ufunc && ufunc->is_users)
        rw_owner_drop(&((users_ufunc *)ufunc)->counted);
}

static rw_status check_loop(const rw_ufunc *ufunc, const rw_dtype *const *dtypes, unsigned flags) {
    int nargs = ufunc->nin + ufunc->nout;
    if (!ufunc->is_users || ((const users_ufunc *)ufunc)->frozen)
        return rw_fail(RW_ERR_VALUE, "%s.add_loop: the table is frozen", ufunc->name);
    if (flags & ~(unsigned)RW_LOOP_PUBLIC_FLAGS)
        return rw_fail(RW_ERR_VALUE,
                       "%s.add_loop: unknown flags %#x; combine those of rankwise/loop.h",
                       ufunc->name, flags);
    for (int k = 0; k < nargs; k++)
        if (!dtypes[k])
            return rw_fail(RW_ERR_VALUE, "%s.add_loop: dtype %d of %d is NULL", ufunc->name, k,
                           nargs);
    for (int index = 0; index < ufunc->nloops; index++)
        if (!memcmp(ufunc->loops[index].dtypes, dtypes, (size_t)nargs * sizeof(void *)))
            return rw_fail(RW_ERR_VALUE, "%s.add_loop: loop %d has these dtypes already",
                           ufunc->name, index);
    return RW_OK;
}

static rw_status make_room(users_ufunc *made) {
    int count = made->ufunc.nloops, capacity = 2 * count + 1;
    if (made->table && count < made->table->capacity)
        return RW_OK;
    table *larger = NULL;
    rw_status status =
        rw_allocate_raw(sizeof *larger + (size_t)capacity * sizeof(rw_loop), &larger);
    if (status)
        return status;
    larger->previous = made->table;
    larger->capacity = capacity;
    for (int index = 0; index < count; index++)
        larger->loops[index] = made->ufunc.loops[index];
    made->table = larger;
    made->ufunc.loops = larger->loops;
    return RW_OK;
}

rw_status rw_ufunc_add_loop(rw_ufunc *ufunc, const rw_dtype *const *dtypes, rw_loop_fn loop,
                            void *data, unsigned flags) {
    if (!ufunc || !dtypes || !loop)
        return rw_fail(RW_ERR_VALUE, "add_loop: the ufunc, dtypes and loop must not be NULL");
    users_ufunc *made = (users_ufunc *)ufunc;
    rw_status status = check_loop(ufunc, dtypes, flags);
    if (!status)
        status = make_room(made);
    if (status)
        return status;
    /* Without `release` the caller could not tell when pending work is done with `data`. */
    bool can_wait = !(flags & (RW_LOOP_CAN_FAIL | RW_LOOP_SERIAL | RW_LOOP_AT_ONCE)) &&
                    (!data || made->release);
    rw_loop *entry = &ufunc->loops[ufunc->nloops];
    *entry = (rw_loop){.function = loop,
                       .data = data,
                       .name = ufunc->name,
                       .nin = ufunc->nin,
                       .nout = ufunc->nout,
                       .flags = flags,
                       .owner = can_wait ? &made->counted : NULL};
    for (int k = 0; k < ufunc->nin + ufunc->nout; k++)
        entry->dtypes[k] = dtypes[k];
    ufunc->nloops++;
    return RW_OK;
}

rw_status rw_ufunc_freeze(rw_ufunc *ufunc) {
    if (!ufunc)
        return rw_fail(RW_ERR_VALUE, "freeze: the ufunc is NULL");
    if (!ufunc->nloops)
        return rw_fail(RW_ERR_VALUE, "%s: cannot freeze a table that has no loops", ufunc->name);
    if (ufunc->is_users)
        ((users_ufunc *)ufunc)->frozen = true;
    return RW_OK;
}

/* Moves this thread's report of a failure, if any, to its latest error. Keeps the flags. */
static rw_status take_failure(void) {
    rw_status status = rw_end_loops(NULL, NULL);
    if (status) {
        int raised = fetestexcept(FE_ALL_EXCEPT);
        rw_begin_loops();
        feraiseexcept(raised);
    }
    return status;
}

rw_status rw_loop_run(rw_loop_fn loop, char **args, const intptr_t *dimensions,
                      const intptr_t *steps, void *data) {
    if (!loop || !args || !dimensions || !steps)
        return rw_fail(RW_ERR_VALUE, "loop_run: only `data` may be NULL");
    /* The caller may be a loop itself, whose own failure must still be reported. */
    rw_error callers;
    if ((callers.status = take_failure()))
        callers = *rw_thread_error();
    if (dimensions[0] > 0)
        loop(args, dimensions, steps, data);
    rw_status status = take_failure();
    if (callers.status)
        rw_loop_fail(callers.status, callers.message);
    return status;
}
