/*
 * rankwise: NumPy-style ufuncs on arrays that are split over MPI ranks.
 *
 * Every function says whether it is local or collective. All ranks of a context make its
 * collective calls in the same order with the same arguments, and succeed or fail together. The
 * exception is a failure, such as RW_ERR_MEMORY or RW_ERR_MISMATCH, in a step that makes no global
 * call: an elementwise one, a shift, or a new array. The other ranks get that from a later call, at
 * the latest from the next global one, such as rw_context_sync or a reduction over the ranks.
 *
 * Results come last, are new handles that the caller frees, and are NULL after a failure.
 * A context and its arrays are for one thread at a time.
 */
#ifndef RANKWISE_H
#define RANKWISE_H

#include "rankwise/account.h"
#include "rankwise/array.h"
#include "rankwise/base.h"
#include "rankwise/brief.h"
#include "rankwise/compiler.h"
#include "rankwise/context.h"
#include "rankwise/datatype.h"
#include "rankwise/dtype.h"
#include "rankwise/file.h"
#include "rankwise/indexed.h"
#include "rankwise/loop.h"
#include "rankwise/process.h"
#include "rankwise/random.h"
#include "rankwise/select.h"
#include "rankwise/sort.h"
#include "rankwise/strings.h"
#include "rankwise/transfer.h"
#include "rankwise/ufunc.h"
#include "rankwise/view.h"

#endif
