/* The steps of points.py, each as one loop nest. */
#include <math.h>

#include "by_hand.h"

step runge_kutta, all_pairs, k_means, softmax, mandelbrot, particles, column_sweeps,
    equation_of_state;

/* glibc has this function for vectors, but says so only under -ffast-math. */
#if defined(__x86_64__) && defined(__GLIBC__)
#pragma omp declare simd notinbranch
float expf(float x); /* NOLINT(readability-redundant-declaration) */
#endif

typedef struct triple {
    double x, y, z;
} triple;

static inline triple slopes(triple s) {
    return (triple){10 * (s.y - s.x), s.x * (28 - s.z) - s.y, s.x * s.y - 8. / 3 * s.z};
}

static inline triple moved(triple s, double dt, triple k) {
    return (triple){s.x + dt * k.x, s.y + dt * k.y, s.z + dt * k.z};
}

static inline void rk4(double *x, double *y, double *z) {
    const double dt = 0.005;
    const triple s = {*x, *y, *z}, a = slopes(s), b = slopes(moved(s, dt / 2, a));
    const triple c = slopes(moved(s, dt / 2, b)), d = slopes(moved(s, dt, c));
    *x = s.x + dt / 6 * (a.x + 2 * b.x + 2 * c.x + d.x);
    *y = s.y + dt / 6 * (a.y + 2 * b.y + 2 * c.y + d.y);
    *z = s.z + dt / 6 * (a.z + 2 * b.z + 2 * c.z + d.z);
}

void runge_kutta(field *fields) {
    const int64_t n = fields->shape[0];
    double *x = fields[0].data, *y = fields[1].data, *z = fields[2].data;
#pragma omp parallel for simd
    for (int64_t i = 0; i < n; i++)
        rk4(&x[i], &y[i], &z[i]);
}

void all_pairs(field *fields) {
    const int64_t n = fields->shape[0];
    const triple *position = fields[0].data;
    triple *next = fields[0].spare, *velocity = fields[1].data;
    const double *mass = fields[2].data;
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
        double x = 0, y = 0, z = 0;
#pragma omp simd reduction(+ : x, y, z)
        for (int64_t j = 0; j < n; j++) {
            const double dx = position[j].x - position[i].x, dy = position[j].y - position[i].y;
            const double dz = position[j].z - position[i].z;
            const double square = dx * dx + dy * dy + dz * dz + 0.01;
            const double pull = mass[j] / (square * sqrt(square));
            x += dx * pull;
            y += dy * pull;
            z += dz * pull;
        }
        velocity[i] = moved(velocity[i], 0.01, (triple){x, y, z});
        next[i] = moved(position[i], 0.01, velocity[i]);
    }
    swap_with_spare(fields);
}

enum { CENTRES = 16 };

/* The nearest centre is that of the least square, so no root is taken. */
static inline int64_t nearest(const triple *point, const triple *centres) {
    double least = INFINITY;
    int64_t label = 0;
#pragma GCC unroll 16
    for (int64_t k = 0; k < CENTRES; k++) {
        const double dx = point->x - centres[k].x, dy = point->y - centres[k].y;
        const double dz = point->z - centres[k].z, square = dx * dx + dy * dy + dz * dz;
        label = square < least ? k : label;
        least = square < least ? square : least;
    }
    return label;
}

void k_means(field *fields) {
    enum { TILE = 256 };
    const int64_t n = fields[1].shape[0];
    triple *centres = fields[0].data;
    const triple *points = fields[1].data;
    double sums[CENTRES][4] = {{0}};
#pragma omp parallel for reduction(+ : sums)
    for (int64_t first = 0; first < n; first += TILE) {
        const int64_t count = n - first < TILE ? n - first : TILE;
        int64_t labels[TILE];
        for (int64_t i = 0; i < count; i++)
            labels[i] = nearest(&points[first + i], centres);
        for (int64_t i = 0; i < count; i++) {
            double *sum = sums[labels[i]];
            sum[0] += points[first + i].x;
            sum[1] += points[first + i].y;
            sum[2] += points[first + i].z;
            sum[3] += 1;
        }
    }
    for (int k = 0; k < CENTRES; k++) {
        const double count = fmax(sums[k][3], 1);
        centres[k] = (triple){sums[k][0] / count, sums[k][1] / count, sums[k][2] / count};
    }
}

void softmax(field *fields) {
    const int64_t n = fields->shape[0], m = fields->shape[1];
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
        float *p = (float *)fields[0].data + i * m, most = -INFINITY, total = 0;
        const float *logits = (float *)fields[1].data + i * m;
#pragma omp simd reduction(max : most)
        for (int64_t j = 0; j < m; j++) {
            p[j] = logits[j] + 2 * p[j];
            most = p[j] > most ? p[j] : most;
        }
#pragma omp simd reduction(+ : total)
        for (int64_t j = 0; j < m; j++) {
            p[j] = expf(p[j] - most);
            total += p[j];
        }
        for (int64_t j = 0; j < m; j++)
            p[j] /= total;
    }
}

void mandelbrot(field *fields) {
    const int64_t n = fields->shape[0] * fields->shape[1];
    double *z = fields[0].data;
    int64_t *count = fields[1].data;
    const double *c = fields[2].data;
#pragma omp parallel for simd
    for (int64_t i = 0; i < n; i++) {
        const double x = z[2 * i], y = z[2 * i + 1];
        /* A factor, because GCC does not vectorise masked stores to interleaved parts. */
        const double active = x * x + y * y <= 4 ? 1 : 0;
        count[i] += (int64_t)active;
        z[2 * i] = active * (x * x - y * y + c[2 * i]) + (1 - active) * x;
        z[2 * i + 1] = active * (2 * x * y + c[2 * i + 1]) + (1 - active) * y;
    }
}

void particles(field *fields) {
    const int64_t n = fields->shape[0];
    const double cells = (double)fields[2].shape[0] - 2;
    double *x = fields[0].data, *v = fields[1].data;
    const double *force = fields[2].data;
#pragma omp parallel for simd
    for (int64_t i = 0; i < n; i++) {
        const int cell = (int)x[i];
        const double share = x[i] - cell;
        v[i] += 0.1 * ((1 - share) * force[cell] + share * force[cell + 1]);
        const double next = x[i] + 0.1 * v[i];
        x[i] = next - cells * floor(next / cells);
    }
}

/* Columns are swept side by side, since each is one long chain of divisions. */
void column_sweeps(field *fields) {
    enum { LEVELS = 16, TILE = 16 };
    const int64_t n = fields->shape[0];
#pragma omp parallel for
    for (int64_t first = 0; first < n; first += TILE) {
        const int64_t count = n - first < TILE ? n - first : TILE;
        double(*t)[LEVELS] = (double(*)[LEVELS])fields[0].data + first;
        double(*kappa)[LEVELS] = (double(*)[LEVELS])fields[1].data + first;
        double upper[LEVELS][TILE];
        for (int k = 0; k < LEVELS; k++)
            for (int64_t i = 0; i < count; i++) {
                const double below = k ? kappa[i][k - 1] * (1 + upper[k - 1][i]) : 0;
                const double inverse = 1 / (1 + below + kappa[i][k]);
                upper[k][i] = -kappa[i][k] * inverse;
                t[i][k] = (t[i][k] + (k ? kappa[i][k - 1] * t[i][k - 1] : 0)) * inverse;
            }
        for (int k = LEVELS - 2; k >= 0; k--)
            for (int64_t i = 0; i < count; i++)
                t[i][k] -= upper[k][i] * t[i][k + 1];
    }
}

static inline double coefficient(int i, int j, int k) {
    return ((i + j + k) % 2 ? -1. : 1.) / (1 + i + 2 * j + 3 * k);
}

static inline double volume(double s, double t, double pressure) {
    double total = 0;
#pragma GCC unroll 7
    for (int k = 6; k >= 0; k--) {
        double in_t = 0;
#pragma GCC unroll 7
        for (int j = 6 - k; j >= 0; j--) {
            double in_s = coefficient(6 - j - k, j, k);
#pragma GCC unroll 6
            for (int i = 5 - j - k; i >= 0; i--)
                in_s = in_s * s + coefficient(i, j, k);
            in_t = j == 6 - k ? in_s : in_t * t + in_s;
        }
        total = k == 6 ? in_t : total * pressure + in_t;
    }
    return total;
}

void equation_of_state(field *fields) {
    const int64_t n = fields->shape[0];
    double *t = fields[0].data;
    const double *salt = fields[1].data, *pressure = fields[2].data;
#pragma omp parallel for simd
    for (int64_t i = 0; i < n; i++)
        t[i] = 0.9 * t[i] + 0.02 / volume(sqrt(salt[i] + 0.1), t[i], pressure[i]);
}
