/* Moving between a float type T and BITS, the signed integer of its width. */

typedef union {
    T value;
    BITS bits;
} NAME(pun);

static inline BITS NAME(bits)(T a) { return (NAME(pun)){.value = a}.bits; }
static inline T NAME(from_bits)(BITS bits) { return (NAME(pun)){.bits = bits}.value; }

/* `a` or +0. A compiler makes a branch of `?:` before arithmetic, and then cannot vectorise. */
static inline T NAME(only_if)(bool condition, T a) {
    return NAME(from_bits)(NAME(bits)(a) & -(BITS)condition);
}

/* Of two NaNs the processor keeps the first, but compilers swap the operands of + and *. */
static inline T NAME(sum)(T a, T b) { return a + NAME(only_if)(a == a, b); }
static inline T NAME(product)(T a, T b) { return a * NAME(only_if)(a == a, b); }
