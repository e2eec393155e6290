/* The steps of grids.py, each in as few passes over memory as its data allow. */
#include <math.h>
#include <string.h>

#include "by_hand.h"

step shallow_water, wave, reaction_roll, phase_pad, lattice_boltzmann, finite_volumes,
    conjugate_gradients, multigrid;

static inline int64_t wrap(int64_t i, int64_t n) { return i < 0 ? i + n : i >= n ? i - n : i; }

static inline double accelerated(const double *speed, const double *h, int64_t at, int64_t next) {
    return speed[at] - (0.2 * (h[at + next] - h[at]) + 0.001 * speed[at]);
}

static inline double outflow(const double *speed, const double *h, int64_t at, int64_t next) {
    return 0.5 * (h[at + next] + h[at]) * accelerated(speed, h, at, next);
}

void shallow_water(field *fields) {
    const int64_t n = fields->shape[0], m = fields->shape[1];
    const double *h = fields[0].data, *u = fields[1].data, *v = fields[2].data;
    double *new_h = fields[0].spare, *new_u = fields[1].spare, *new_v = fields[2].spare;
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
        const int64_t first = i * m, last = first + m - 1;
#pragma omp simd
        for (int64_t at = first; at < last; at++)
            new_u[at] = accelerated(u, h, at, 1);
        if (i == n - 1)
            continue;
#pragma omp simd
        for (int64_t at = first; at <= last; at++)
            new_v[at] = accelerated(v, h, at, m);
        if (i == 0)
            continue;
#pragma omp simd
        for (int64_t at = first + 1; at < last; at++)
            new_h[at] = h[at] - 0.2 * (outflow(u, h, at, 1) - outflow(u, h, at - 1, 1) +
                                       outflow(v, h, at, m) - outflow(v, h, at - m, m));
        new_h[first] = new_h[first + 1];
        new_h[last] = new_h[last - 1];
    }
    memcpy(new_h, new_h + m, (size_t)m * sizeof *h);
    memcpy(new_h + (n - 1) * m, new_h + (n - 2) * m, (size_t)m * sizeof *h);
    for (int k = 0; k < 3; k++)
        swap_with_spare(&fields[k]);
}

void wave(field *fields) {
    static const double weights[] = {-205. / 72, 8. / 5, -1. / 5, 8. / 315, -1. / 560};
    const int64_t nx = fields->shape[0], ny = fields->shape[1], nz = fields->shape[2];
    double *u = fields[0].data, *old = fields[1].data;
    const double *speed = fields[2].data;
#pragma omp parallel for
    for (int64_t i = 4; i < nx - 4; i++)
        for (int64_t j = 4; j < ny - 4; j++) {
            const int64_t row = (i * ny + j) * nz;
#pragma omp simd
            for (int64_t at = row + 4; at < row + nz - 4; at++) {
                double laplacian = 3 * weights[0] * u[at];
#pragma GCC unroll 4
                for (int64_t k = 1; k < 5; k++)
                    laplacian +=
                        weights[k] * (u[at + k * ny * nz] + u[at - k * ny * nz] + u[at + k * nz] +
                                      u[at - k * nz] + u[at + k] + u[at - k]);
                old[at] = 2 * u[at] - old[at] + speed[at] * speed[at] * laplacian;
            }
        }
    fields[0].data = old;
    fields[1].data = u;
}

/* Where a row of a periodic grid starts, and those on either side. */
typedef struct rows {
    int64_t up, own, down;
} rows;

static inline rows rows_around(int64_t i, int64_t n, int64_t m) {
    return (rows){wrap(i - 1, n) * m, i * m, wrap(i + 1, n) * m};
}

static inline double sides(const double *a, rows row, int64_t left, int64_t j, int64_t right) {
    return a[row.up + j] + a[row.down + j] + a[row.own + left] + a[row.own + right];
}

static inline void react(const double *u, const double *v, double *new_u, double *new_v, rows row,
                         int64_t left, int64_t j, int64_t right) {
    const double a = u[row.own + j], b = v[row.own + j], reaction = a * b * b;
    const double a_spread = sides(u, row, left, j, right) - 4 * a;
    const double b_spread = sides(v, row, left, j, right) - 4 * b;
    new_u[row.own + j] = a + 0.16 * a_spread - reaction + 0.035 * (1 - a);
    new_v[row.own + j] = b + 0.08 * b_spread + reaction - (0.035 + 0.06) * b;
}

void reaction_roll(field *fields) {
    const int64_t n = fields->shape[0], m = fields->shape[1];
    const double *u = fields[0].data, *v = fields[1].data;
    double *new_u = fields[0].spare, *new_v = fields[1].spare;
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
        const rows row = rows_around(i, n, m);
        react(u, v, new_u, new_v, row, m - 1, 0, 1);
#pragma omp simd
        for (int64_t j = 1; j < m - 1; j++)
            react(u, v, new_u, new_v, row, j - 1, j, j + 1);
        react(u, v, new_u, new_v, row, m - 2, m - 1, 0);
    }
    swap_with_spare(&fields[0]);
    swap_with_spare(&fields[1]);
}

static inline double relaxed(const double *phi, rows row, int64_t left, int64_t j, int64_t right) {
    const double own = phi[row.own + j];
    const double corners =
        phi[row.up + left] + phi[row.up + right] + phi[row.down + left] + phi[row.down + right];
    const double laplacian = (4 * sides(phi, row, left, j, right) + corners - 20 * own) / 6;
    return own + 0.1 * (laplacian + own * (1 - own * own));
}

void phase_pad(field *fields) {
    const int64_t n = fields->shape[0], m = fields->shape[1];
    const double *phi = fields->data;
    double *next = fields->spare;
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
        const rows row = rows_around(i, n, m);
        next[row.own] = relaxed(phi, row, m - 1, 0, 1);
#pragma omp simd
        for (int64_t j = 1; j < m - 1; j++)
            next[row.own + j] = relaxed(phi, row, j - 1, j, j + 1);
        next[row.own + m - 1] = relaxed(phi, row, m - 2, m - 1, 0);
    }
    swap_with_spare(fields);
}

__attribute__((always_inline)) static inline void collide_and_stream(const double *f, double *next,
                                                                     int64_t cells, rows row,
                                                                     int64_t left, int64_t j,
                                                                     int64_t right) {
    static const int x[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const double *own = f + row.own + j;
    double rho = 0, ux = 0, uy = 0;
#pragma GCC unroll 9
    for (int k = 0; k < 9; k++) {
        rho += own[k * cells];
        ux += x[k] * own[k * cells];
        uy += y[k] * own[k * cells];
    }
    ux /= rho;
    uy /= rho;
    const double kinetic = 1.5 * (ux * ux + uy * uy);
#pragma GCC unroll 9
    for (int k = 0; k < 9; k++) {
        const double weight = k == 0 ? 4. / 9 : k < 5 ? 1. / 9 : 1. / 36;
        const double cu = 3 * (x[k] * ux + y[k] * uy);
        const double equilibrium = weight * rho * (1 + cu + 0.5 * cu * cu - kinetic);
        const int64_t to_row = y[k] < 0 ? row.up : y[k] ? row.down : row.own;
        const int64_t to_column = x[k] < 0 ? left : x[k] ? right : j;
        next[k * cells + to_row + to_column] =
            own[k * cells] + 1.2 * (equilibrium - own[k * cells]);
    }
}

void lattice_boltzmann(field *fields) {
    const int64_t n = fields->shape[1], m = fields->shape[2];
    const double *f = fields->data;
    double *next = fields->spare;
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
        const rows row = rows_around(i, n, m);
        collide_and_stream(f, next, n * m, row, m - 1, 0, 1);
#pragma omp simd
        for (int64_t j = 1; j < m - 1; j++)
            collide_and_stream(f, next, n * m, row, j - 1, j, j + 1);
        collide_and_stream(f, next, n * m, row, m - 2, m - 1, 0);
    }
    swap_with_spare(fields);
}

/* The value at a cell's left face if `side` is -1, and at its right face if it is 1. */
static inline double at_face(const double *q, int64_t cell, double side) {
    const double a = q[cell] - q[cell - 1], b = q[cell + 1] - q[cell];
    return q[cell] + 0.5 * side * (a * b > 0 ? (fabs(a) < fabs(b) ? a : b) : 0);
}

typedef struct gas {
    double rho, m, e, m_flux, e_flux, speed;
} gas;

static inline gas gas_at_face(const double *density, const double *momentum, const double *energy,
                              int64_t cell, double side) {
    const double rho = at_face(density, cell, side), m = at_face(momentum, cell, side);
    const double e = at_face(energy, cell, side), u = m / rho, p = 0.4 * (e - 0.5 * m * u);
    return (gas){rho, m, e, m * u + p, (e + p) * u, fabs(u) + sqrt(1.4 * p / rho)};
}

void finite_volumes(field *fields) {
    enum { TILE = 511 };
    const int64_t end = fields->shape[0] - 2;
    const double *rho = fields[0].data, *m = fields[1].data, *e = fields[2].data;
#pragma omp parallel for
    for (int64_t first = 2; first < end; first += TILE) {
        const int64_t count = end - first < TILE ? end - first : TILE;
        double flux[3][TILE + 1];
        for (int64_t i = 0; i <= count; i++) {
            const gas a = gas_at_face(rho, m, e, first + i - 1, 1);
            const gas b = gas_at_face(rho, m, e, first + i, -1);
            const double speed = a.speed > b.speed ? a.speed : b.speed;
            flux[0][i] = 0.5 * (a.m + b.m - speed * (b.rho - a.rho));
            flux[1][i] = 0.5 * (a.m_flux + b.m_flux - speed * (b.m - a.m));
            flux[2][i] = 0.5 * (a.e_flux + b.e_flux - speed * (b.e - a.e));
        }
        for (int k = 0; k < 3; k++) {
            const double *q = fields[k].data;
            double *next = fields[k].spare;
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                next[first + i] = q[first + i] - 0.2 * (flux[k][i + 1] - flux[k][i]);
        }
    }
    for (int k = 0; k < 3; k++)
        swap_with_spare(&fields[k]);
}

static inline double neighbours(const double *u, int64_t at, int64_t m) {
    return u[at - m] + u[at + m] + u[at - 1] + u[at + 1];
}

/* The two sums leave three passes. The stencil is computed twice, which costs less than a store. */
void conjugate_gradients(field *fields) {
    const int64_t n = fields->shape[0], m = fields->shape[1];
    double *x = fields[0].data, *r = fields[1].data, *p = fields[2].data, *norm = fields[3].data;
    double curvature = 0, new_norm = 0;
#pragma omp parallel for reduction(+ : curvature)
    for (int64_t i = 1; i < n - 1; i++)
#pragma omp simd reduction(+ : curvature)
        for (int64_t at = i * m + 1; at < (i + 1) * m - 1; at++)
            curvature += p[at] * (4 * p[at] - neighbours(p, at, m));
    const double alpha = *norm / curvature;
#pragma omp parallel for reduction(+ : new_norm)
    for (int64_t i = 1; i < n - 1; i++)
#pragma omp simd reduction(+ : new_norm)
        for (int64_t at = i * m + 1; at < (i + 1) * m - 1; at++) {
            r[at] -= alpha * (4 * p[at] - neighbours(p, at, m));
            new_norm += r[at] * r[at];
        }
    const double beta = new_norm / *norm;
#pragma omp parallel for simd
    for (int64_t at = 0; at < n * m; at++) {
        x[at] += alpha * p[at];
        p[at] = r[at] + beta * p[at];
    }
    *norm = new_norm;
}

/* The borders of `u` and `next` are zero, and stay so. */
static void smooth(const double *u, const double *f, double *next, int64_t n, int64_t m) {
#pragma omp parallel for
    for (int64_t i = 1; i < n - 1; i++)
#pragma omp simd
        for (int64_t at = i * m + 1; at < (i + 1) * m - 1; at++)
            next[at] = 0.2 * (u[at] + neighbours(u, at, m) + f[at]);
}

static inline double residual(const double *u, const double *f, int64_t at, int64_t m) {
    return f[at] + neighbours(u, at, m) - 4 * u[at];
}

/* Also zeroes the coarse correction. */
static void restrict_residual(const double *u, const double *f, double *coarse, double *e,
                              int64_t n, int64_t m) {
    const int64_t width = m / 2 + 1;
#pragma omp parallel for
    for (int64_t i = 1; i < n / 2; i++)
#pragma omp simd
        for (int64_t j = 1; j < width - 1; j++) {
            const int64_t at = 2 * (i * m + j);
            coarse[i * width + j] = 2 * residual(u, f, at, m) +
                                    0.5 * (residual(u, f, at - m, m) + residual(u, f, at + m, m) +
                                           residual(u, f, at - 1, m) + residual(u, f, at + 1, m));
            e[i * width + j] = 0;
        }
}

static void add_correction(double *u, const double *e, int64_t n, int64_t m) {
    const int64_t width = m / 2 + 1;
#pragma omp parallel for
    for (int64_t i = 1; i < n - 1; i++) {
        const double *above = e + i / 2 * width, *below = e + (i + 1) / 2 * width;
#pragma omp simd
        for (int64_t j = 0; j < width - 1; j++) {
            u[i * m + 2 * j] += 0.5 * (above[j] + below[j]);
            u[i * m + 2 * j + 1] += 0.25 * (above[j] + above[j + 1] + below[j] + below[j + 1]);
        }
    }
}

/* The coarser levels take their arrays from `room`. */
static void v_cycle(double *u, const double *f, double *between, double *room, int64_t n, int64_t m,
                    int levels) {
    smooth(u, f, between, n, m);
    if (levels > 1) {
        const int64_t cells = (n / 2 + 1) * (m / 2 + 1);
        double *e = room, *coarse = room + cells;
        restrict_residual(between, f, coarse, e, n, m);
        v_cycle(e, coarse, room + 2 * cells, room + 3 * cells, n / 2 + 1, m / 2 + 1, levels - 1);
        add_correction(between, e, n, m);
    }
    smooth(between, f, u, n, m);
}

void multigrid(field *fields) {
    v_cycle(fields[0].data, fields[1].data, fields[0].spare, fields[2].data, fields->shape[0],
            fields->shape[1], 4);
}
