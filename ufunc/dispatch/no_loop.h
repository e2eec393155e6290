/* The errors of type resolution, which say what was asked and what would work. */
#ifndef RW_UFUNC_DISPATCH_NO_LOOP_H
#define RW_UFUNC_DISPATCH_NO_LOOP_H

#include "ufunc/dispatch/choose.h"

const char *rw_input_name(const rw_request *asked, int k);

/* `all_bool` is for a ufunc that refuses such inputs. `suffix` is such as ".reduce", or "". */
rw_status rw_fail_no_loop(const rw_request *asked, const char *suffix, bool all_bool);

/* `k` counts the inputs, then the outputs. */
rw_status rw_fail_cast(const rw_ufunc *ufunc, int k, const char *from, const rw_dtype *to,
                       rw_casting casting);

#endif
