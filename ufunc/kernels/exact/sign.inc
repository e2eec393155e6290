/* The sign of an integer of type T, which may be unsigned; UNSIGNED has the same width. */

static inline bool NAME(is_negative)(T a) { return (T)-1 < 1 && a < 1 && a != 0; }

static inline UNSIGNED NAME(magnitude)(T a) {
    return NAME(is_negative)(a) ? (UNSIGNED)(0 - (UNSIGNED)a) : (UNSIGNED)a;
}
