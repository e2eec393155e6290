/*
 * The logical ufuncs of a numeric type, given NAME(is_true). Resolution prefers the bool loops, so
 * the binary ones here run only when a call names their signature.
 */

static inline boolean NAME(logical_not)(T a) { return !NAME(is_true)(a); }
static inline boolean NAME(logical_and)(T a, T b) { return NAME(is_true)(a) & NAME(is_true)(b); }
static inline boolean NAME(logical_or)(T a, T b) { return NAME(is_true)(a) | NAME(is_true)(b); }
static inline boolean NAME(logical_xor)(T a, T b) { return NAME(is_true)(a) ^ NAME(is_true)(b); }
TEST_LOOP(logical_not)
STRIDED_COMPARISON_LOOP(logical_and)
STRIDED_COMPARISON_LOOP(logical_or)
STRIDED_COMPARISON_LOOP(logical_xor)
