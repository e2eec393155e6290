/* The limit on gathers that nobody asked for by name, and their counts. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/comm/mpi.h"
#include "core/comm/profile.h"

enum { UNSET = -1 };

/* The bytes in a unit such as "G", "GB" or "GiB", all powers of 1024; 0 for other text. */
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGT";
    if (!*unit || !strcasecmp(unit, "B"))
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit++));
    if (!prefix || (*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0))
        return 0;
    return (double)(INT64_C(1) << 10 * (prefix - prefixes + 1));
}

rw_status rw_read_gather_limit(int64_t *bytes) {
    const char *text = getenv("RW_GATHER_LIMIT");
    *bytes = UNSET;
    if (!text || !*text)
        return RW_OK;
    char *end = NULL;
    double number = strtod(text, &end), unit = unit_bytes(end + strspn(end, " "));
    if (end == text || !(number >= 0) || unit == 0)
        return rw_fail(RW_ERR_VALUE,
                       "RW_GATHER_LIMIT=%s is not a size such as 0, 5e8, 512M, 4G or inf", text);
    *bytes = number * unit < (double)INT64_MAX ? (int64_t)(number * unit) : INT64_MAX;
    return RW_OK;
}

/*
 * A rank needs room for its own blocks, and for the copies that the receiver makes. One rank holds
 * the whole array already, so it is refused only a copy that cannot fit beside that.
 */
int64_t rw_default_gather_limit(int ranks, int64_t memory) { return memory / (ranks == 1 ? 2 : 4); }

rw_status rw_agree_on_gather_limit(rw_context *ctx, int64_t given, int64_t memory,
                                   int64_t *by_default) {
    int64_t least[] = {memory, given, -given};
    rw_status status = rw_comm_allreduce(ctx, RW_CONTROL_MIN, least, 3);
    if (!status && least[1] != -least[2])
        return rw_fail(RW_ERR_VALUE, "RW_GATHER_LIMIT differs between the ranks; give all the "
                                     "same value, or leave it unset on all");
    *by_default = rw_default_gather_limit(ctx->size, least[0]);
    return status;
}

rw_status rw_context_gather_limit(const rw_context *ctx, int64_t *bytes) {
    if (!ctx || !ctx->comm || !bytes)
        return rw_fail(RW_ERR_VALUE, "gather: the context is closed, or a pointer is NULL");
    rw_status status = rw_read_gather_limit(bytes);
    if (*bytes == UNSET)
        *bytes = ctx->comm->default_gather_limit;
    return status;
}

void rw_context_note_gathered(rw_context *ctx, const char *caller, rw_gathered more) {
    if (!ctx || !ctx->comm || !caller)
        return;
    ctx->comm->gathered.fallbacks += more.fallbacks;
    ctx->comm->gathered.bytes += more.bytes;
    if (ctx->profile)
        rw_profile_gathered(ctx, caller, more.fallbacks, more.bytes);
}

rw_gathered rw_context_gathered(const rw_context *ctx) {
    return ctx && ctx->comm ? ctx->comm->gathered : (rw_gathered){0};
}
