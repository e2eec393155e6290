/* Written by coefficients.py, which says how these are derived. Lowest order first. */
#ifndef RW_UFUNC_KERNELS_MATH_COEFFICIENTS_H
#define RW_UFUNC_KERNELS_MATH_COEFFICIENTS_H

#if REAL_BITS == 32
/* sin r = r + r^3 P(r^2), to 2^-27.6 */
static const float sin_terms[] = {-0x1.555542p-3F, 0x1.110612p-7F, -0x1.98e31cp-13F};
/* cos r = 1 - r^2/2 + r^4 P(r^2), to 2^-32.7 */
static const float cos_terms[] = {0x1.555548p-5F, -0x1.6c0afep-10F, 0x1.99958ep-16F};
/* exp r = 1 + r + r^2 P(r), to 2^-28.0 */
static const float exp_terms[] = {0x1.fffff8p-2F, 0x1.55548ep-3F, 0x1.555b9ap-5F, 0x1.123bfp-7F,
                                  0x1.684fe4p-10F};
/* exp r - 1 = r + r^2/2 + r^3 P(r), to 2^-31.0 */
static const float expm1_terms[] = {0x1.555556p-3F, 0x1.5554fp-5F, 0x1.110fe2p-7F, 0x1.6d438cp-10F,
                                    0x1.a28f22p-13F};
/* 2 atanh s = 2s + s^3 P(s^2), to 2^-30.2 */
static const float log_terms[] = {0x1.55557ap-1F, 0x1.995edap-2F, 0x1.31dfeap-2F};
/* 2 atanh s = 2s + 2s^3/3 + s^5 P(s^2), to 2^-36.7 */
static const float long_log_terms[] = {0x1.999a02p-2F, 0x1.2451d6p-2F, 0x1.dfbc7p-3F};
/* atan t = t + t^3 P(t^2), to 2^-31.4 */
static const float arctan_terms[] = {-0x1.55555p-2F, 0x1.99968ep-3F,  -0x1.2444d8p-3F,
                                     0x1.bfcdbp-4F,  -0x1.45e05cp-4F, 0x1.3a44c2p-5F};
/* asin t = t + t^3 P(t^2), to 2^-31.7 */
static const float arcsin_terms[] = {0x1.55554cp-3F, 0x1.33389ap-4F, 0x1.6cabap-5F,
                                     0x1.04a60cp-5F, 0x1.d82adcp-7F, 0x1.339b94p-5F};
#else
/* sin r = r + r^3 P(r^2), to 2^-57.4 */
static const double sin_terms[] = {-0x1.5555555555544p-3,  0x1.111111110f0ffp-7,
                                   -0x1.a01a019b21c47p-13, 0x1.71de34a705af2p-19,
                                   -0x1.ae5dc251d22dfp-26, 0x1.5d6361f72ca36p-33};
/* cos r = 1 - r^2/2 + r^4 P(r^2), to 2^-63.6 */
static const double cos_terms[] = {0x1.5555555555548p-5,  -0x1.6c16c16c14981p-10,
                                   0x1.a01a019be838dp-16, -0x1.27e4f7772ab8cp-22,
                                   0x1.1ee9877d9bebp-29,  -0x1.8f7a5c03b22b1p-37};
/* exp r = 1 + r + r^2 P(r), to 2^-57.6 */
static const double exp_terms[] = {
    0x1.000000000000cp-1,  0x1.5555555555515p-3,  0x1.555555554fe4p-5,   0x1.111111112119bp-7,
    0x1.6c16c185f760fp-10, 0x1.a01a014dbc99ep-13, 0x1.a01995e460d9dp-16, 0x1.71ded720eda62p-19,
    0x1.28b0d4566b2bbp-22, 0x1.adfa45d221166p-26};
/* exp r - 1 = r + r^2/2 + r^3 P(r), to 2^-61.7 */
static const double expm1_terms[] = {
    0x1.5555555555559p-3,  0x1.5555555555557p-5,  0x1.111111110f642p-7,  0x1.6c16c16c15773p-10,
    0x1.a01a01b00fcc5p-13, 0x1.a01a01ab1a225p-16, 0x1.71ddf7e787cabp-19, 0x1.27e4d12ff642bp-22,
    0x1.af5f7e056c165p-26, 0x1.1f840ab1f87fcp-29};
/* 2 atanh s = 2s + s^3 P(s^2), to 2^-59.4 */
static const double log_terms[] = {0x1.5555555555594p-1, 0x1.999999997f73fp-2, 0x1.249249423ac79p-2,
                                   0x1.c71c51d6d7e76p-3, 0x1.746647f14b159p-3, 0x1.39a0eaea502f7p-3,
                                   0x1.2f0ccd19fb262p-3};
/* 2 atanh s = 2s + 2s^3/3 + s^5 P(s^2), to 2^-66.2 */
static const double long_log_terms[] = {
    0x1.9999999999b45p-2, 0x1.2492492455c55p-2, 0x1.c71c722fe74f2p-3, 0x1.745ce92082f44p-3,
    0x1.3b1f0bbbc38bcp-3, 0x1.0f7d46757259dp-3, 0x1.0e5947d226eefp-3};
/* atan t = t + t^3 P(t^2), to 2^-61.8 */
static const double arctan_terms[] = {
    -0x1.5555555555551p-2, 0x1.9999999998f3cp-3, -0x1.249249244b8e9p-3, 0x1.c71c71a867d41p-4,
    -0x1.745d134ffdc95p-4, 0x1.3b135ca9d2b7dp-4, -0x1.110c44c1017c5p-4, 0x1.e18034692367fp-5,
    -0x1.ac64d4d4bea2fp-5, 0x1.77cabeddc1cedp-5, -0x1.2fab150dfefdbp-5, 0x1.8274c05e3bb66p-6,
    -0x1.10cbb544d2e9fp-7};
/* asin t = t + t^3 P(t^2), to 2^-59.7 */
static const double arcsin_terms[] = {
    0x1.5555555555577p-3, 0x1.333333332e1d7p-4, 0x1.6db6db72067c3p-5, 0x1.f1c71a9a612bcp-6,
    0x1.6e8bde357e3ffp-6, 0x1.1c49fd309612cp-6, 0x1.ca1e4bde65f16p-7, 0x1.759020e3f57d1p-7,
    0x1.60fff6c6f49f2p-7, 0x1.e995aa7ea282cp-9, 0x1.627f8e45fcf05p-6, -0x1.5667f5d274d99p-6,
    0x1.0ac783d4e1577p-5};
#endif

#endif
