/* A context: the ranks, threads and memory pool that arrays belong to. */
#ifndef RANKWISE_CONTEXT_H
#define RANKWISE_CONTEXT_H

#include <mpi.h>

#include "rankwise/base.h"

typedef struct rw_context_options {
    size_t size;
    /** Threads per rank. 0: `OMP_NUM_THREADS`, or else this rank's share of the node's cores. */
    int threads;
} rw_context_options;

/**
 * Makes a context on a private duplicate of `comm`.
 *
 * Collective over `comm`. The caller initialises MPI, at MPI_THREAD_FUNNELED or above, and
 * finalises it. `options` may be NULL. If `RW_TIMEOUT` is set, a rank that waits for the others
 * for more than that many seconds names its call and ends the job with MPI_Abort. The caller owns
 * the result, and closes it with rw_context_free.
 *
 * A child that was forked after MPI_Init can pass MPI_COMM_SELF only, and gets one thread.
 */
RW_API rw_status rw_context_create(MPI_Comm comm, const rw_context_options *options,
                                   rw_context **result);

/**
 * Closes a context and gives up the handle. Its arrays can still be read locally and freed.
 *
 * Collective. Fails with RW_ERR_MISMATCH, and frees the context all the same, if another rank is
 * in some other call. NULL is allowed.
 */
RW_API rw_status rw_context_free(rw_context *ctx);

/**
 * Gives up the handle without waiting, for destructors. Its arrays are left as by rw_context_free.
 *
 * Local, and makes no MPI call. The context closes in the background of later calls, once every
 * rank has abandoned or freed it. A rank that still makes a collective call in it gets
 * RW_ERR_MISMATCH. Call rw_context_free_all before MPI_Finalize. NULL is allowed.
 */
RW_API void rw_context_abandon(rw_context *ctx);

/**
 * rw_context_free for every context of this process, the abandoned ones included.
 *
 * Collective over each of them. They close at the same time, so a rank that is still in a call in
 * any of them gets an error. Gives the first failure. No other thread may be in a call.
 */
RW_API rw_status rw_context_free_all(void);

/** Whether rank 0 of a context has the failure that rw_context_free_all just gave here. Local. */
RW_API bool rw_closing_failure_is_repeated(void);

/** This process's rank. Local. */
RW_API int rw_context_rank(const rw_context *ctx);

/** The number of ranks. Local. */
RW_API int rw_context_size(const rw_context *ctx);

/** The threads that this rank computes with. Local. */
RW_API int rw_context_threads(const rw_context *ctx);

/** The instruction set in use: "baseline", "avx2", "avx512" or "neon". Local. */
RW_API const char *rw_context_isa(const rw_context *ctx);

/**
 * Shares the outcome of the caller's own work: returns RW_OK if every rank passes it, and
 * otherwise the status and `message` of the lowest rank that does not.
 *
 * Collective. On success `message` names the step, and must be the same on all ranks. A rank
 * that passes a failure may make this call in place of any other call that always communicates,
 * which then fails on the other ranks.
 */
RW_API rw_status rw_context_agree(rw_context *ctx, rw_status status, const char *message);

/**
 * Takes the place of rw_context_agree after work of the caller's own that has gone well, and whose
 * errors would have been the same on all ranks. The next halo or global call fails unless all ranks
 * have passed the same `step` and hash of its `arguments`.
 *
 * Collective, but it waits for no other rank.
 */
RW_API rw_status rw_context_end_local_step(rw_context *ctx, const char *step, uint64_t arguments);

/** Runs all pending work, and waits until every rank has. Collective. */
RW_API rw_status rw_context_sync(rw_context *ctx);

/**
 * For a rank that is about to end the program with `error`: whether to print it. False if the rank
 * before this one passes the same text within `seconds`, and for a `secondary` error, such as
 * RW_ERR_MISMATCH, if some rank has reported one that is not.
 *
 * Any of the ranks may call it, each at most once in its life.
 */
RW_API bool rw_context_should_report(rw_context *ctx, const char *error, bool secondary,
                                     double seconds);

/**
 * Waits until each other rank is in this call too, or in one that always communicates, or is
 * closing the context. Any of the ranks may call it, and the others need not.
 *
 * It gives up after `seconds`, and then returns at once until the others have come.
 */
RW_API rw_status rw_context_catch_up(rw_context *ctx, double seconds);

/** A number that the ranks share, and other contexts and jobs do not. 0 on one rank, or if closed.
 */
RW_API uint64_t rw_context_id(const rw_context *ctx);

/** Returns NULL to go on, or the reason to stop. It must not call the library. */
typedef const char *(*rw_poll_fn)(void);

/**
 * Lets the caller stop a long reduction, as on Ctrl-C. In a context of one rank, the calling thread
 * calls `poll` about five times a second, and a reason fails the call with RW_ERR_KERNEL and that
 * message. Its operands are unchanged. Local. NULL, as at first, turns it off.
 */
RW_API void rw_context_poll(rw_context *ctx, rw_poll_fn poll);

/** What this rank has done since the context was made. */
typedef enum rw_counter {
    RW_COUNT_AGREEMENTS,   /**< all-reduces that compared calls and outcomes */
    RW_COUNT_COLLECTIVES,  /**< other MPI collectives */
    RW_COUNT_MESSAGES,     /**< point-to-point messages sent */
    RW_COUNT_BYTES_SENT,   /**< bytes in those messages, and bytes given to those collectives */
    RW_COUNT_PASSES,       /**< programs run by the tile engine */
    RW_COUNT_BYTES_LIVE,   /**< bytes of array data held now */
    RW_COUNT_BYTES_PEAK,   /**< the most that was ever held */
    RW_COUNT_BYTES_POOLED, /**< freed bytes kept for reuse */
    RW_COUNT_PLANS,        /**< plans made for pending work; one that is used again counts once */
    RW_COUNT_COMPILED      /**< elements that compiled kernels have computed */
} rw_counter;

/** Reads a counter, or gives -1 for an unknown one. Local. */
RW_API int64_t rw_context_counter(const rw_context *ctx, rw_counter counter);

/**
 * The bytes that a binding may gather for one call without being asked: `RW_GATHER_LIMIT`, or else
 * a part of the memory of the rank that has least. Local. rw_gather itself has no limit.
 */
RW_API rw_status rw_context_gather_limit(const rw_context *ctx, int64_t *bytes);

/** What a binding has done on whole arrays without being asked. */
typedef struct rw_gathered {
    int64_t fallbacks; /**< calls that another library ran on gathered arguments */
    int64_t bytes;     /**< bytes gathered for those calls and for conversions */
} rw_gathered;

/** Adds to the totals, and to the line of `caller` in the profile. Local. */
RW_API void rw_context_note_gathered(rw_context *ctx, const char *caller, rw_gathered more);

/** The totals on this rank; zeros once the context is closed. Local. */
RW_API rw_gathered rw_context_gathered(const rw_context *ctx);

/** Floating-point exceptions, with the values of NumPy's `NPY_FPE_*`. */
enum { RW_FP_DIVIDE = 1, RW_FP_OVERFLOW = 2, RW_FP_UNDERFLOW = 4, RW_FP_INVALID = 8 };

/**
 * Chooses the floating-point exceptions that later calls record, like `numpy.errstate`.
 *
 * Those in `noted` are recorded on the rank that meets them, when the work runs. Those in
 * `shared` are recorded on every rank before the call returns, so with any of them set every
 * call on a split array runs at once and communicates. Both are empty at first. Local, but all
 * ranks must set the same `shared`.
 */
RW_API void rw_context_watch_fp(rw_context *ctx, unsigned noted, unsigned shared);

/**
 * Takes the oldest record of floating-point exceptions: returns its flags and sets `*operation`
 * to the name of what raised them, or returns 0. Local. The name is valid until the next call.
 */
RW_API unsigned rw_context_next_fp(rw_context *ctx, const char **operation);

#endif
