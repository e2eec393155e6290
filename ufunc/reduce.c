#include "core/base/error.h"
#include "rankwise/ufunc.h"

rw_status rw_reduce(const rw_ufunc *ufunc, const rw_array *array, const rw_reduce_options *options,
                    rw_array **result) {
    (void)ufunc, (void)array, (void)options, (void)result;
    return rw_fail(RW_ERR_UNSUPPORTED, "reduce: not written yet");
}
rw_status rw_argmin(const rw_array *array, const rw_reduce_options *options, rw_array **result) {
    return rw_reduce(NULL, array, options, result);
}
rw_status rw_argmax(const rw_array *array, const rw_reduce_options *options, rw_array **result) {
    return rw_reduce(NULL, array, options, result);
}
rw_status rw_accumulate(const rw_ufunc *ufunc, const rw_array *array,
                        const rw_accumulate_options *options, rw_array **result) {
    (void)options;
    return rw_reduce(ufunc, array, NULL, result);
}
