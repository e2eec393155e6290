/*
 * Every collective of the C API, on each of its routes. test_allocation.c includes this twice, with
 * CALL(name, when, expression) defined. An expression reads the operands `o` and makes `r`.
 */

/* array.h, context.h */
CALL(context, AT_ONCE, rw_context_create(MPI_COMM_WORLD, NULL, &r->ctx))
CALL(empty, NUMBERED, rw_empty(world, rw_float64, 1, COUNTS(0), 0, r->made))
CALL(full, NUMBERED, rw_full(world, rw_float64, 2, COUNTS(ROWS, COLUMNS), 1, NULL, r->made))
CALL(empty_like, NUMBERED, rw_empty_like(o->nothing, NULL, r->made))
CALL(empty_beside, NUMBERED, rw_empty_beside(o->reversed, rw_bool, 2, COUNTS(2, ROWS), 1, r->made))
CALL(arange, NUMBERED, rw_arange(world, 0, ROWS, 1, r->made))
CALL(from_local, AT_ONCE, rw_from_local(o->whole, 0, true, r->made))
CALL(from_local_shared, AT_ONCE, rw_from_local(o->whole, 0, false, r->made))
CALL(split_whole, NUMBERED, rw_redistribute(o->whole, 0, o->counts, r->made))
CALL(rebalance, AT_ONCE, rw_redistribute(o->reversed, 0, NULL, r->made))
CALL(resplit, AT_ONCE, rw_redistribute(o->matrix, 1, NULL, r->made))
CALL(gather, AT_ONCE, rw_gather(o->by_columns, RW_ALL_RANKS, r->made))
CALL(gather_to_root, AT_ONCE, rw_gather(o->reversed, 0, r->made))
CALL(astype, SILENT, rw_astype(o->vector, rw_float32, r->made))
CALL(assign, NUMBERED, rw_assign(o->target, o->reversed))
CALL(assign_to_whole, AT_ONCE, rw_assign(o->whole_target, o->vector))

/* view.h */
CALL(element, AT_ONCE, rw_slice(o->vector, 1, &(rw_index){RW_INDEX_INTEGER, 3, 0, 0}, r->made))
CALL(reshape_in_place, SILENT, rw_reshape(o->matrix, 1, COUNTS(-1), RW_COPY_ALWAYS, r->made))
CALL(reshape, AT_ONCE, rw_reshape(o->by_columns, 2, COUNTS(9, -1), RW_COPY_IF_NEEDED, r->made))
CALL(reshape_by_halo, NUMBERED,
     rw_reshape(o->reversed, 2, COUNTS(4, -1), RW_COPY_IF_NEEDED, r->made))
CALL(fetch_rows, NUMBERED, rw_fetch_rows(o->reversed, (int64_t[64]){0}, o->counts, r->made))
CALL(roll, NUMBERED, rw_roll(o->matrix, COUNTS(1, -1), r->made))
CALL(concatenate, NUMBERED,
     rw_concatenate(3, READ(o->vector, o->whole, o->indices), 0, NULL, r->made))
CALL(ghost_rows, NUMBERED, ghost_rows(o, r))
CALL(concatenate_across, NUMBERED,
     rw_concatenate(2, READ(o->matrix, o->by_columns), 1, NULL, r->made))

/* ufunc.h */
CALL(aligned, SILENT, rw_call(ADD, INPUTS(o->vector, o->one), r->made, NULL))
CALL(halo, NUMBERED, rw_call(ADD, INPUTS(o->vector, o->balanced), r->made, NULL))
CALL(transposed, AT_ONCE, rw_call(ADD, INPUTS(o->matrix, o->by_columns), r->made, NULL))
CALL(two_results, NUMBERED,
     rw_call(rw_builtin("divmod"), INPUTS(o->vector, o->indices), r->made, NULL))
CALL(masked_out, NUMBERED,
     rw_call(ADD, INPUTS(o->reversed, o->indices), r->made,
             RW_OPTIONS(rw_call_options, .out = &o->target, .where = o->mask)))
CALL(whole_out, SAME_CALL,
     rw_call(ADD, INPUTS(o->vector, o->one), NULL,
             RW_OPTIONS(rw_call_options, .out = &o->whole_target)))
CALL(fallible, AT_ONCE, rw_call(o->fallible, INPUTS(o->vector, o->reversed), r->made, NULL))
CALL(chain, LATER, sum_of_a_chain(o, r))
CALL(outer, SAME_CALL, rw_outer(ADD, INPUTS(o->vector, o->reversed), r->made, NULL))
CALL(where, NUMBERED, rw_where(o->mask, o->reversed, o->one, r->made))
CALL(gufunc, AT_ONCE, rw_call(o->first, INPUTS(o->matrix), r->made, NULL))
CALL(gufunc_on_split_core, AT_ONCE, rw_call(o->first, INPUTS(o->by_columns), r->made, NULL))
CALL(vecdot, AT_ONCE, rw_call(rw_builtin("vecdot"), INPUTS(o->vector, o->reversed), r->made, NULL))
CALL(matvec, AT_ONCE, rw_call(rw_builtin("matvec"), INPUTS(o->square, o->vector), r->made, NULL))
CALL(vecmat, AT_ONCE, rw_call(rw_builtin("vecmat"), INPUTS(o->vector, o->matrix), r->made, NULL))
CALL(matmul, AT_ONCE,
     rw_call(rw_builtin("matmul"), INPUTS(o->square, o->by_columns), r->made, NULL))
CALL(matmul_by_blocks, AT_ONCE, rw_matmul(o->blocks, INPUTS(o->square, o->matrix), r->made, NULL))
CALL(matmul_of_rows, NUMBERED,
     rw_call(rw_builtin("matmul"), INPUTS(o->square, o->whole_matrix), r->made, NULL))
CALL(matvec_to_out, NUMBERED,
     rw_call(rw_builtin("matvec"), INPUTS(o->uneven_square, o->whole), r->made,
             RW_OPTIONS(rw_call_options, .out = &o->target)))
CALL(matmul_split_sum, AT_ONCE, rw_matmul(o->blocks, INPUTS(o->flipped, o->matrix), r->made, NULL))
CALL(sum, AT_ONCE, rw_reduce(ADD, o->by_columns, NULL, r->made))
CALL(sum_of_rows, SILENT, rw_reduce(ADD, o->matrix, AXIS(1), r->made))
CALL(masked_sum, AT_ONCE,
     rw_reduce(ADD, o->reversed,
               RW_OPTIONS(rw_reduce_options, .where = o->mask, .initial = o->one,
                          .dtype = rw_float32),
               r->made))
CALL(sum_to_out, AT_ONCE,
     rw_reduce(ADD, o->square,
               RW_OPTIONS(rw_reduce_options, .axes = (int[]){0}, .naxes = 1, .out = o->target),
               r->made))
CALL(left_fold, AT_ONCE, rw_reduce(rw_builtin("subtract"), o->matrix, AXIS(0), r->made))
CALL(fallible_fold, AT_ONCE, rw_reduce(o->fallible, o->vector, NULL, r->made))
CALL(argmin, AT_ONCE, rw_argmin(o->by_columns, NULL, r->made))
CALL(argmax, AT_ONCE, rw_argmax(o->matrix, AXIS(0), r->made))
CALL(argmax_of_rows, SILENT, rw_argmax(o->matrix, AXIS(1), r->made))
CALL(cumsum, AT_ONCE, rw_accumulate(ADD, o->matrix, NULL, r->made))
CALL(cumsum_of_rows, SILENT, rw_accumulate(ADD, o->by_columns, NULL, r->made))
CALL(left_scan_to_out, AT_ONCE,
     rw_accumulate(rw_builtin("subtract"), o->reversed,
                   RW_OPTIONS(rw_accumulate_options, .out = o->target), r->made))

/* indexed.h */
CALL(at, AT_ONCE, rw_at(ADD, o->target, 1, READ(o->indices), o->reversed))
CALL(at_whole, AT_ONCE, rw_at(ADD, o->whole_target, 1, READ(o->indices), o->one))
CALL(at_from_whole, NUMBERED, rw_at(ADD, o->target, 1, READ(o->whole_indices), o->whole))
CALL(at_long, AT_ONCE, rw_at(ADD, o->long_target, 1, READ(o->indices), o->vector))
CALL(at_fallible, AT_ONCE, rw_at(o->fallible, o->target, 1, READ(o->indices), o->vector))
CALL(at_long_fallible, AT_ONCE, rw_at(o->fallible, o->long_target, 1, READ(o->indices), o->vector))
CALL(at_whole_by_copy, AT_ONCE,
     rw_at(rw_builtin("subtract"), o->long_whole_target, 1, READ(o->long_indices), o->one))
CALL(at_tables, AT_ONCE, rw_at(ADD, o->target, 1, READ(o->many_indices), o->one))
CALL(reduceat, AT_ONCE, rw_reduceat(ADD, o->matrix, o->indices, NULL, r->made))
CALL(reduceat_whole, AT_ONCE, rw_reduceat(ADD, o->vector, o->whole_indices, NULL, r->made))
CALL(reduceat_across, AT_ONCE, rw_reduceat(ADD, o->by_columns, o->indices, NULL, r->made))
CALL(reduceat_of_rows, NUMBERED, rw_reduceat(ADD, o->by_columns, o->whole_indices, NULL, r->made))
CALL(reduceat_to_out, AT_ONCE,
     rw_reduceat(ADD, o->vector, o->indices, RW_OPTIONS(rw_reduceat_options, .out = o->target),
                 r->made))
CALL(bincount, AT_ONCE, rw_bincount(o->indices, o->reversed, 0, r->made))
CALL(histogram, AT_ONCE, rw_histogram(1, READ(o->vector), READ(o->edges), o->reversed, r->made))

/* select.h */
CALL(select, AT_ONCE, rw_select(o->matrix, 1, KEY(o->indices), r->made))
CALL(select_whole_key, AT_ONCE, rw_select(o->vector, 1, KEY(o->whole_indices), r->made))
CALL(select_across, AT_ONCE, rw_select(o->by_columns, 1, KEY(o->indices), r->made))
CALL(select_mask, AT_ONCE, rw_select(o->reversed, 1, KEY(o->mask), r->made))
CALL(select_deep_mask, AT_ONCE, rw_select(o->by_columns, 1, KEY(o->by_columns_mask), r->made))
CALL(select_in_rows, NUMBERED, rw_select(o->by_columns, 1, KEY(o->whole_indices), r->made))
CALL(select_few, NUMBERED, rw_select(o->reversed, 1, KEY(o->zeros), r->made))
CALL(put_few, NUMBERED, rw_assign_selected(o->target, 1, KEY(o->zeros), o->pair))
CALL(select_sorted, NUMBERED, rw_select(o->reversed, 1, KEY(o->sorted_indices), r->made))
CALL(put_sorted, NUMBERED, rw_assign_selected(o->target, 1, KEY(o->sorted_indices), o->reversed))
CALL(select_whole_mask, NUMBERED, rw_select(o->reversed, 1, KEY(o->whole_mask), r->made))
CALL(select_slice, NUMBERED, rw_select(o->vector, 1, BACKWARDS, r->made))
CALL(put_whole_key, NUMBERED, rw_assign_selected(o->target, 1, KEY(o->whole_indices), o->whole))
CALL(put_in_rows, NUMBERED, put_in_rows(o))
CALL(put_slice, NUMBERED, rw_assign_selected(o->long_target, 1, BACKWARDS, o->one))
CALL(put, AT_ONCE, rw_assign_selected(o->target, 1, KEY(o->indices), o->reversed))
CALL(fill_mask, NUMBERED, rw_assign_selected(o->target, 1, KEY(o->mask), o->one))
CALL(put_mask, NUMBERED,
     rw_assign_selected(o->target, 2,
                        ((rw_selector[]){{.array = o->mask}, {.basic.kind = RW_INDEX_ELLIPSIS}}),
                        o->one))
CALL(put_mask_values, AT_ONCE, rw_assign_selected(o->target, 1, KEY(o->full_mask), o->vector))
CALL(put_mask_in_place, AT_ONCE, rw_assign_selected(o->target, 1, KEY(o->full_mask), o->target))
CALL(put_whole, AT_ONCE, rw_assign_selected(o->whole_target, 1, KEY(o->whole_indices), o->vector))
CALL(take, AT_ONCE, rw_take(o->vector, o->indices, 0, RW_TAKE_WRAP, r->made))
CALL(take_from_table, AT_ONCE, rw_take(o->whole, o->indices, 0, RW_TAKE_RAISE, r->made))
CALL(nonzero, AT_ONCE, rw_nonzero(o->by_columns, r->made))
CALL(flatnonzero, AT_ONCE, rw_flatnonzero(o->reversed, r->made))

/* sort.h, random.h */
CALL(sort, AT_ONCE, rw_sort(o->reversed, 0, r->made, r->made + 1))
CALL(sort_columns, AT_ONCE, rw_sort(o->matrix, 0, r->made, NULL))
CALL(sort_rows, NUMBERED, rw_sort(o->matrix, 1, NULL, r->made))
CALL(searchsorted, AT_ONCE, rw_searchsorted(o->sorted, o->indices, RW_SIDE_LEFT, r->made))
CALL(search_whole_keys, AT_ONCE, rw_searchsorted(o->sorted, o->whole, RW_SIDE_LEFT, r->made))
CALL(search_whole_table, NUMBERED, rw_searchsorted(o->edges, o->vector, RW_SIDE_RIGHT, r->made))
CALL(interp, AT_ONCE, rw_interp(o->vector, o->sorted, o->reversed, NULL, r->made))
CALL(interp_whole, NUMBERED, rw_interp(o->indices, o->edges, o->edges, NULL, r->made))
CALL(random_start, AT_ONCE, rw_random_start(world, NULL, STREAM))
CALL(uniform, NUMBERED, rw_random_uniform(STREAM, 0, 1, o->target))
CALL(normal, NUMBERED, rw_random_normal(STREAM, 0, 1, o->strided_target))
CALL(normal_long, NUMBERED, rw_random_normal(STREAM, 0, 1, o->long_strided_target))
CALL(gamma, AT_ONCE, rw_random_sample(STREAM, RW_GAMMA, o->ranks, o->ranks, o->strided_target))
CALL(gamma_whole, NUMBERED,
     rw_random_sample(STREAM, RW_EXPONENTIAL, o->whole_indices, NULL, o->target))
CALL(permutation, NUMBERED, rw_random_permutation(STREAM, INT64_MAX, o->integer_target))
CALL(integers, AT_ONCE, rw_random_integers(STREAM, o->ranks, o->limit, o->integer_target))
CALL(integers_whole, AT_ONCE,
     rw_random_integers(STREAM, o->ranks, o->limit, o->whole_integer_target))

/* transfer.h, file.h */
CALL(bcast, AT_ONCE, rw_bcast(world, o->whole, 0, r->made))
CALL(scatter, AT_ONCE, rw_scatter(world, o->whole_matrix, 0, 1, NULL, r->made))
CALL(route, AT_ONCE, rw_route(o->by_columns, o->column_ranks, r->made))
CALL(to_blockcyclic, AT_ONCE, rw_to_blockcyclic(o->reversed, CYCLIC, r->made))
CALL(from_blockcyclic, AT_ONCE, rw_from_blockcyclic(o->part, COUNTS(ROWS), CYCLIC, 0, r->made))
CALL(save, AT_ONCE, rw_save(o->path, o->by_columns))
CALL(load, AT_ONCE, rw_load(world, o->path, 1, r->made))
CALL(load_whole, AT_ONCE, rw_load(world, o->path, RW_REPLICATED, r->made))

/* strings.h */
CALL(strings_from_local, AT_ONCE, rw_strings_from_local(o->whole_strings, &r->strings))
CALL(strings_redistribute, AT_ONCE, rw_strings_redistribute(o->strings, NULL, &r->strings))
CALL(strings_gather, AT_ONCE, rw_strings_gather(o->strings, RW_ALL_RANKS, &r->strings))
CALL(strings_bcast, AT_ONCE, rw_strings_bcast(world, o->whole_strings, 0, &r->strings))
CALL(strings_scatter, AT_ONCE, rw_strings_scatter(world, o->whole_strings, 0, NULL, &r->strings))
CALL(strings_route, AT_ONCE, rw_strings_route(o->strings, o->ranks, &r->strings))
CALL(strings_compress, AT_ONCE, rw_strings_compress(o->strings, o->mask, &r->strings))
CALL(strings_match_aligned, SILENT,
     rw_strings_match(o->strings, RW_STRINGS_LESS, o->strings, 0, INT64_MAX, r->made))
CALL(strings_match, AT_ONCE,
     rw_strings_match(o->strings, RW_STRINGS_LESS, o->balanced_strings, 0, INT64_MAX, r->made))
CALL(write_to_a_mirror, SAME_CALL, write_to_a_mirror(o, r))
CALL(write_to_windows, SAME_CALL, write_to_windows(o, r))
