/* How this process was launched, as far as it can tell without MPI. */
#include "pybind/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

typedef struct mpi_libraries {
    void *entry; /* the first PMPI_Init found */
    const char *names[2];
} mpi_libraries;

static int note_mpi_library(struct dl_phdr_info *info, size_t Py_UNUSED(size), void *state) {
    mpi_libraries *found = state;
    void *library = dlopen(info->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    void *entry = library ? dlsym(library, "PMPI_Init") : NULL;
    Dl_info home;
    if (entry && entry != found->entry && dladdr(entry, &home)) {
        found->names[found->entry != NULL] = home.dli_fname;
        found->entry = entry;
    }
    if (library)
        dlclose(library);
    return found->names[1] != NULL;
}

int rwpy_refuse_second_library(void) {
    mpi_libraries found = {0};
    if (!dl_iterate_phdr(note_mpi_library, &found))
        return 0;
    PyErr_Format(PyExc_RuntimeError,
                 "two MPI libraries are loaded, %s and %s; build rankwise and mpi4py with the same",
                 found.names[0], found.names[1]);
    return -1;
}

/* What MPICH's launcher or Open MPI's says, or `least` if that is more. */
static long ask_launcher(const char *mpich, const char *open_mpi, long least) {
    const char *const values[] = {getenv(mpich), getenv(open_mpi)};
    for (int i = 0; i < 2; i++) {
        long number = values[i] ? strtol(values[i], NULL, 10) : least;
        least = number > least ? number : least;
    }
    return least;
}

long rwpy_launched_ranks(void) { return ask_launcher("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", 1); }
int rwpy_launched_rank(void) { return (int)ask_launcher("PMI_RANK", "OMPI_COMM_WORLD_RANK", 0); }

bool rwpy_reaches_launcher(void) {
    const char *connection = getenv("PMI_FD");
    struct stat file;
    return connection && !fstat((int)strtol(connection, NULL, 10), &file) && S_ISSOCK(file.st_mode);
}
