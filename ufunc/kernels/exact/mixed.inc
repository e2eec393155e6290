/* Exact comparisons of int64 with uint64. Included once per order, with A, B and SUFFIX defined. */

static inline boolean NAME(equal)(A a, B b) { return (int128)a == (int128)b; }
static inline boolean NAME(not_equal)(A a, B b) { return (int128)a != (int128)b; }
static inline boolean NAME(less)(A a, B b) { return (int128)a < (int128)b; }
static inline boolean NAME(less_equal)(A a, B b) { return (int128)a <= (int128)b; }
static inline boolean NAME(greater)(A a, B b) { return (int128)a > (int128)b; }
static inline boolean NAME(greater_equal)(A a, B b) { return (int128)a >= (int128)b; }
BINARY_WALK(equal, A, B, boolean, STRIDED)
BINARY_WALK(not_equal, A, B, boolean, STRIDED)
BINARY_WALK(less, A, B, boolean, STRIDED)
BINARY_WALK(less_equal, A, B, boolean, STRIDED)
BINARY_WALK(greater, A, B, boolean, STRIDED)
BINARY_WALK(greater_equal, A, B, boolean, STRIDED)

#undef A
#undef B
#undef SUFFIX
