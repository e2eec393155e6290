/* The worker threads. */
#ifndef RW_CORE_TEAM_H
#define RW_CORE_TEAM_H

#include "core/base/context.h"

/* `wanted`, or fewer under the caller's OpenMP limits, in its OpenMP region, or after a fork. */
int rw_team_size(int wanted);

typedef void (*rw_share)(void *job, int share);

/*
 * Runs shares 0 to `shares - 1`, each once and in the caller's floating-point mode. The caller runs
 * share 0, and then any whose worker has not begun, so one share must never wait for another.
 */
void rw_team_run(const rw_context *ctx, int shares, rw_share run, void *job);

#endif
