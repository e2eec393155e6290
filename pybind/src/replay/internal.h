/* What the files of this folder share, and no other folder needs. */
#ifndef RW_PYBIND_REPLAY_INTERNAL_H
#define RW_PYBIND_REPLAY_INTERNAL_H

#include "pybind/src/replay/channel.h"
#include "pybind/src/replay/replay.h"

/* What a message is a series of. */
typedef enum rwpy_record {
    RWPY_RELEASE,      /* a name */
    RWPY_RULES,        /* a pickle of the errstate and the warning filters, and the rounding mode */
    RWPY_CALL,         /* the function, the keywords' names and the arguments, by values.c */
    RWPY_PICKLED_CALL, /* a pickle of the same */
    RWPY_FAILED,       /* the latest call has raised on the controller */
    RWPY_REPORT,       /* each worker answers with an empty notice */
    RWPY_STOP
} rwpy_record;

/* names.c: the numbers by which the ranks refer to objects that each has its own part or copy of.
 */

/* The count of replayed calls, with the one that is under way. */
extern uint64_t rwpy_call_number;

int rwpy_init_names(void);

/* Names the Arrays and columns in what the latest call gave, alike on every rank. */
int rwpy_name_results(PyObject *result);

/* On the controller: 0 if it has none. */
uint64_t rwpy_name_of(PyObject *object);

/* On a worker. */
PyObject *rwpy_named(uint64_t name);
void rwpy_drop_name(uint64_t name);
void rwpy_drop_latest_names(void);

/* values.c: the usual arguments, which need no pickle. */

enum { RWPY_SPLIT = 1, RWPY_UNUSUAL = 2, RWPY_SMALL = 4 };

/* Which of those are among the objects, or in lists and tuples among them. */
unsigned rwpy_survey(PyObject *const *objects, Py_ssize_t count);

/* For an object in which there is nothing unusual. */
void rwpy_put_value(rwpy_message *message, PyObject *object);
PyObject *rwpy_take_value(rwpy_message *message);

/* warnings.c: floating-point warnings that only a worker has met. */

/* Notes the user's line for the latest call, and takes the notices that have come. */
void rwpy_note_site(void);

/* Takes the rest of them, once the workers have been told to report. */
void rwpy_await_last_notices(void);

/* A list of (call, text, file, line, module) for those taken since the last time, or NULL. */
PyObject *rwpy_take_warnings(void);

#endif
