/*
 * Included for float and double where there is AVX2 but no AVX-512, with T (an integer of that
 * width) and SUFFIX defined. There, comparing the bits of 64-bit lanes and packing the results
 * takes four times as long as the processor's own comparisons, even with the flags put back
 * afterwards.
 */

static inline __m256i NAME(compare_lanes)(comparison how, __m256i left, __m256i right) {
    const PACKED a = (PACKED)left, b = (PACKED)right;
    return (__m256i)(how == LESS         ? INTRINSIC(cmp)(a, b, _CMP_LT_OQ)
                     : how == LESS_EQUAL ? INTRINSIC(cmp)(a, b, _CMP_LE_OQ)
                     : how == EQUAL      ? INTRINSIC(cmp)(a, b, _CMP_EQ_OQ)
                                         : INTRINSIC(cmp)(a, b, _CMP_NEQ_UQ));
}

/* Two vectors of results, at half their width. Packing works within each half of a vector. */
static inline __m256i NAME(compare_two)(comparison how, const rw_packed_input *inputs,
                                        intptr_t first, intptr_t k) {
    return _mm256_packs_epi32(NAME(compare_lanes)(how, rw_packed_load(inputs, first, k),
                                                  rw_packed_load(inputs + 1, first, k)),
                              NAME(compare_lanes)(how, rw_packed_load(inputs, first, k + 1),
                                                  rw_packed_load(inputs + 1, first, k + 1)));
}

static inline void NAME(compare_block)(comparison how, const rw_packed_input *inputs,
                                       intptr_t first, char *out) {
    __m256i shorts = NAME(compare_two)(how, inputs, first, 0);
    if (sizeof(T) == sizeof(double))
        shorts = _mm256_packs_epi32(shorts, NAME(compare_two)(how, inputs, first, 2));
    const __m256i bytes = _mm256_packs_epi16(shorts, shorts);
    const __m128i low = _mm256_castsi256_si128(bytes), high = _mm256_extracti128_si256(bytes, 1);
    const __m128i all =
        sizeof(T) == sizeof(double) ? _mm_unpacklo_epi16(low, high) : _mm_unpacklo_epi32(low, high);
    _mm_storeu_si128((void *)(out + first), _mm_abs_epi8(all));
}

/* All the elements or none. The last block overlaps, which is safe since no input is of bools. */
__attribute__((always_inline)) static inline intptr_t
NAME(compare)(comparison how, char **args, intptr_t count, const intptr_t *steps) {
    rw_packed_input inputs[2];
    if (count < COMPARED_AT_ONCE || steps[2] != 1 ||
        !rw_packed_open(inputs, args[0], steps[0], sizeof(T)) ||
        !rw_packed_open(inputs + 1, args[1], steps[1], sizeof(T)))
        return 0;
    const unsigned status = read_status();
    if (status & _MM_DENORMALS_ZERO_MASK)
        return 0;
    char *const out = args[2];
    for (intptr_t first = 0; first < count - COMPARED_AT_ONCE; first += COMPARED_AT_ONCE)
        NAME(compare_block)(how, inputs, first, out);
    NAME(compare_block)(how, inputs, count - COMPARED_AT_ONCE, out);
    settle_status(status);
    return count;
}
