#include "ufunc/methods/bins.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/ops/map/map.h"

#define T double
#define NAME(name) name##_real
#define IS_NAN(x) isnan(x) /* an ordered comparison would raise `invalid` */
#include "ufunc/methods/bins.inc"

#define T int64_t
#define NAME(name) name##_signed
#define IS_NAN(x) false
#include "ufunc/methods/bins.inc"

#define T uint64_t
#define NAME(name) name##_unsigned
#define IS_NAN(x) false
#include "ufunc/methods/bins.inc"

rw_status rw_bins_create(const rw_array *edges, const rw_dtype *samples, rw_bins *bins) {
    const rw_dtype *common = rw_promote(edges->dtype, samples);
    if (!common || common->kind == 'c' || common->kind == 'V')
        return rw_fail(RW_ERR_TYPE, "histogram: cannot place samples of %s between edges of %s",
                       samples->name, edges->dtype->name);
    /* Every smaller dtype of the same kind compares alike in these. */
    common = common->kind == 'f' ? rw_float64 : common == rw_uint64 ? rw_uint64 : rw_int64;
    bins->count = edges->shape[0] - 1;
    bins->loop = (rw_loop){.data = bins,
                           .name = "histogram",
                           .nin = 1,
                           .nout = 1,
                           .flags = RW_LOOP_BUILTIN | RW_LOOP_QUIET,
                           .dtypes = {common, rw_int64}};
    rw_array_spec spec = {common, 1, edges->shape, .split = RW_REPLICATED};
    rw_status status = rw_array_create(edges->ctx, &spec, &bins->edges);
    if (!status)
        status = rw_map_copy("histogram", bins->edges, edges, NULL);
    if (status)
        return status;
    bool rising = common == rw_float64 ? describe_real(bins)
                  : common == rw_int64 ? describe_signed(bins)
                                       : describe_unsigned(bins);
    return rising ? RW_OK
                  : rw_fail(RW_ERR_VALUE, "histogram: the edges must increase monotonically");
}
