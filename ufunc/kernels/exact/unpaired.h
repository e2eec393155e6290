/*
 * Included first by files whose arithmetic must not be paired up in vectors. Given a sum beside a
 * difference, compilers work out both for both lanes, and the unused results raise exceptions.
 */
#ifndef RW_UFUNC_KERNELS_EXACT_UNPAIRED_H
#define RW_UFUNC_KERNELS_EXACT_UNPAIRED_H

#ifndef __clang__
#pragma GCC optimize("no-tree-slp-vectorize")
#elif defined(__x86_64__) || __clang_major__ >= 16
#pragma clang fp exceptions(maytrap)
#endif

#endif
