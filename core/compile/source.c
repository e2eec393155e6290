#include "core/compile/source.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char rw_prelude[] = {
#include "prelude_bytes.inc"
};

/* Places in the text. */
typedef struct segment {
    int64_t start, body, end;
} segment;

void rw_write_code(rw_writer *writer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
        rw_write_bytes(writer, format, mark - format);
        if (mark[1] == 's')
            rw_write_text(writer, va_arg(arguments, const char *));
        else
            rw_write_integer(writer, va_arg(arguments, int64_t));
    }
    va_end(arguments);
    rw_write_text(writer, format);
}

void rw_begin_segment(rw_source *source, int lanes) {
    rw_writer *text = &source->text;
    int64_t start = text->length, number = source->nsegments;
    rw_write_code(text,
                  "\nstatic int segment_%d(const operand *operands, const unsigned long *constants,"
                  " long rows, long length) {\n",
                  number);
    if (!text->status)
        text->status =
            rw_growable_reserve(&source->segments, (size_t)(number + 1) * sizeof(segment));
    if (!text->status)
        ((segment *)source->segments.data)[number] = (segment){start, text->length, 0};
    rw_write_code(text, "#define L %d\n", (int64_t)lanes);
}

int rw_end_segment(rw_source *source, int statements) {
    rw_writer *text = &source->text;
    rw_write_text(text, "#undef L\n}\n");
    if (text->status)
        return 0;
    segment *all = source->segments.data, *fresh = all + source->nsegments;
    fresh->end = text->length;
    int64_t length = fresh->end - fresh->body;
    for (const segment *known = all; known < fresh; known++)
        if (known->end - known->body == length &&
            !memcmp(text->bytes + known->body, text->bytes + fresh->body, (size_t)length)) {
            text->length = fresh->start;
            return (int)(known - all);
        }
    source->statements += statements;
    return source->nsegments++;
}

const char *rw_end_source(rw_source *source) {
    rw_write_text(&source->text, "\nsegment *const segments[] = {");
    for (int64_t k = 0; k < source->nsegments; k++)
        rw_write_code(&source->text, "segment_%d, ", k);
    rw_write_text(&source->text, "};\n");
    return source->text.status ? NULL : source->text.bytes;
}

void rw_source_free(rw_source *source) {
    free(source->text.bytes);
    free(source->segments.data);
}
