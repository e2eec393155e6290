#include "tests/c/harness.h"

#include "rankwise/datatype.h"

/* Through MPI's profiling interface: the handles that are alive, and a constructor to fail. */
static int alive, until_failure = -1;

static bool fails(void) { return until_failure-- == 0; }

static int counted(int code) {
    alive += code == MPI_SUCCESS;
    return code;
}

int MPI_Type_free(MPI_Datatype *datatype) {
    alive--;
    return PMPI_Type_free(datatype);
}

int MPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return fails() ? MPI_ERR_OTHER : counted(PMPI_Type_contiguous(count, oldtype, newtype));
}

int MPI_Type_create_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                            MPI_Datatype *newtype) {
    return fails()
               ? MPI_ERR_OTHER
               : counted(PMPI_Type_create_hvector(count, blocklength, stride, oldtype, newtype));
}

int MPI_Type_create_struct(int count, const int array_of_blocklengths[],
                           const MPI_Aint array_of_displacements[],
                           const MPI_Datatype array_of_types[], MPI_Datatype *newtype) {
    return fails()
               ? MPI_ERR_OTHER
               : counted(PMPI_Type_create_struct(count, array_of_blocklengths,
                                                 array_of_displacements, array_of_types, newtype));
}

int MPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                            MPI_Datatype *newtype) {
    return fails() ? MPI_ERR_OTHER
                   : counted(PMPI_Type_create_resized(oldtype, lb, extent, newtype));
}

int MPI_Type_create_hindexed_block(int count, int blocklength,
                                   const MPI_Aint array_of_displacements[], MPI_Datatype oldtype,
                                   MPI_Datatype *newtype) {
    return fails() ? MPI_ERR_OTHER
                   : counted(PMPI_Type_create_hindexed_block(
                         count, blocklength, array_of_displacements, oldtype, newtype));
}

typedef struct point {
    int8_t tag;
    double at[2];
} point;

typedef struct segment {
    point ends[2];
    float weight;
} segment;

static const rw_dtype *segment_dtype(void) {
    const rw_dtype *dtype = NULL;
    const int64_t two[] = {2};
    rw_member inner[] = {{"tag", rw_int8, .offset = offsetof(point, tag)},
                         {"at", rw_float64, offsetof(point, at), 1, two, NULL}};
    assert_ok(rw_dtype_record(2, inner, sizeof(point), &dtype));
    rw_member outer[] = {{"ends", dtype, offsetof(segment, ends), 1, two, NULL},
                         {"weight", rw_float32, .offset = offsetof(segment, weight)}};
    assert_ok(rw_dtype_record(2, outer, sizeof(segment), &dtype));
    return dtype;
}

START_TEST(c_structs_travel_as_records) {
    segment sent[3] = {[2] = {{{1, {2, 3}}, {4, {5, 6}}}, 7}}, got[3] = {0};
    MPI_Datatype element = MPI_DATATYPE_NULL, backwards = MPI_DATATYPE_NULL;
    assert_ok(rw_mpi_element(segment_dtype(), &element));
    assert_ok(rw_mpi_view(segment_dtype(), 1, (int64_t[]){3},
                          (int64_t[]){-(int64_t)sizeof(segment)}, &backwards));
    int size = 0;
    MPI_Type_size(element, &size);
    ck_assert_int_eq(size, 2 * 17 + 4);
    MPI_Sendrecv(&sent[2], 1, backwards, 0, 0, got, 3, element, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    ck_assert(got[0].ends[1].tag == 4 && got[0].ends[1].at[1] == 6 && got[0].weight == 7);
    ck_assert(got[2].weight == 0);
    MPI_Type_free(&element);
    MPI_Type_free(&backwards);
    ck_assert_int_eq(alive, 0);
}
END_TEST

START_TEST(no_handle_leaks_wherever_mpi_fails) {
    rw_array *row = NULL, *wide = NULL;
    int64_t ranks = rw_context_size(world);
    assert_ok(rw_empty(world, segment_dtype(), 2, (int64_t[]){2 * ranks, 1}, 0, &row));
    assert_ok(rw_broadcast_to(keep(row), 2, (int64_t[]){2 * ranks, INT32_MAX + 7LL}, &wide));
    MPI_Datatype type = MPI_DATATYPE_NULL;
    int failures = 0;
    for (until_failure = 0; rw_mpi_block(wide, false, &type); until_failure = ++failures)
        ck_assert(alive == 0 && type == MPI_DATATYPE_NULL);
    until_failure = -1;
    ck_assert(failures > 10 && alive == 1);
    MPI_Type_free(&type);
    keep(wide);
}
END_TEST

START_TEST(a_view_that_no_memory_could_hold_is_refused) {
    MPI_Datatype type = MPI_INT;
    assert_fails(rw_mpi_view(rw_int8, 1, (int64_t[]){3}, (int64_t[]){INT64_MIN / 2}, &type),
                 RW_ERR_VALUE, "past 64 bits");
    assert_fails(rw_mpi_view(rw_int8, 1, (int64_t[]){-1}, (int64_t[]){1}, &type), RW_ERR_VALUE,
                 "negative");
    assert_fails(rw_mpi_element(NULL, &type), RW_ERR_VALUE, "NULL");
    ck_assert(type == MPI_DATATYPE_NULL);
}
END_TEST

TEST_MAIN(c_structs_travel_as_records, no_handle_leaks_wherever_mpi_fails,
          a_view_that_no_memory_could_hold_is_refused)
