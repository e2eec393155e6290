"""A sample call of each of NumPy's public functions, or the reason why it has none.

A key lists functions of one module, and its value is their arguments, in terms of `ARRAYS`.
"""

import numpy as np

_rng = np.random.default_rng(0)
_square = _rng.random((4, 4))

ARRAYS = {
    "x": _rng.random(8),
    "y": _rng.random(8) - 0.5,
    "up": np.arange(1.0, 9),
    "c": np.array([1.0, -2, 0.5]),
    "z": _rng.random(8) + 1j * _rng.random(8),
    "i": np.array([3, 0, 1, 3, 2, 0, 1, 2]),
    "j": np.array([2, 5, 1]),
    "b": np.array([1, 0, 0, 1, 1, 0, 1, 0], bool),
    "u": np.arange(8, dtype=np.uint8),
    "m": _rng.random((8, 3)),
    "q": _square @ _square.T + np.eye(4),
    "t": _rng.random((4, 2, 2)) + 2 * np.eye(2),
    "d": np.datetime64("2024-02-26") + np.arange(8),
    "s": np.array(["ab c", "Dea", "a\tb", " a1 ", "fa-g"]),
    "r": np.array([(k, k / 2) for k in (3, 1, 2, 5)], [("k", int), ("v", float)]),
}

_SERIES = {
    "add sub mul div": "c, c",
    "companion der fromroots int mulx roots trim": "c",
    "pow": "c, 2",
    "fit": "x, y, 2",
    "val": "x, [1, 2, 3]",
    "val2d grid2d": "x, y, [[1, 2], [3, 4]]",
    "val3d grid3d": "x, y, x, numpy.ones((2, 2, 2))",
    "vander": "x, 2",
    "vander2d": "x, y, [1, 2]",
    "vander3d": "x, y, x, [1, 1, 1]",
}
_FAMILIES = {
    "chebyshev": "cheb",
    "hermite": "herm",
    "hermite_e": "herme",
    "laguerre": "lag",
    "legendre": "leg",
    "polynomial": "poly",
}

SAMPLES = {
    "numpy": {
        """all amax amin any argmax argmin argsort argwhere array asanyarray asarray
        asarray_chkfinite ascontiguousarray asfortranarray asmatrix atleast_1d atleast_2d atleast_3d
        average bmat common_type copy corrcoef count_nonzero cov cumprod cumsum diag diagonal diff
        ediff1d fix flatnonzero flip fliplr flipud gradient i0 iscomplexobj isfortran isneginf
        isposinf isrealobj isscalar iterable matrix_transpose max mean median min min_scalar_type
        nan_to_num nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod
        nanstd nansum nanvar ndim nonzero ones_like permute_dims prod ptp ravel require result_type
        rot90 shape sinc size sort squeeze std sum trace transpose trapezoid trapz tril
        tril_indices_from triu triu_indices_from unstack unwrap var zeros_like""": "m",
        "array2string array_repr array_str cumulative_prod cumulative_sum diagflat vander": "x",
        "angle imag iscomplex isreal real real_if_close sort_complex": "z",
        "bincount trim_zeros unique unique_all unique_counts unique_inverse": "i",
        "unique_values": "i[:1]",
        "histogram histogram_bin_edges": "x",
        """allclose append array_equal array_equiv broadcast_arrays convolve correlate dot
        histogram2d inner isclose kron meshgrid outer vdot""": "x, y",
        "may_share_memory shares_memory": "x, x[::-1]",
        "in1d intersect1d isin setdiff1d setxor1d union1d ix_": "i, j",
        "block concat concatenate lexsort": "[x, y]",
        "column_stack dstack hstack row_stack stack vstack": "(x, y)",
        "around delete full_like pad repeat resize roll round tile": "x, 2",
        "argpartition partition": "up, 2",  # the order within each part is free
        "nanpercentile nanquantile percentile quantile": "x, 0.3",
        "array_split hsplit split": "x, 2",
        "dsplit vsplit": "t, 2",
        "moveaxis rollaxis swapaxes": "t, 0, 2",
        "poly polyder polyint roots": "c",
        "polyadd polydiv polymul polysub": "x, c",
        "geomspace linspace logspace": "x, up, 3",
        "busday_count": "d, d + 9",
        "busday_offset": "d, i, 'forward'",
        "datetime_as_string is_busday": "d",
        "packbits unpackbits": "u",
        "compress extract": "b, x",
        "place putmask": "x, b, [1, 2]",
        "apply_along_axis": "numpy.sum, 1, m",
        "apply_over_axes": "numpy.sum, t, [0, 2]",
        "astype": "x, 'f4'",
        "broadcast_to": "x, (2, 8)",
        "can_cast": "x, 'f4'",
        "choose": "i, [x, y, up, x]",
        "clip": "x, 0.2, 0.6",
        "copyto": "x, y",
        "cross": "m, m[::-1]",
        "diag_indices_from": "q",
        "digitize": "x, [0.2, 0.6]",
        "einsum einsum_path": "'ij,ik->jk', m, m",
        "empty_like": "m[:0]",
        "expand_dims": "x, 0",
        "fill_diagonal": "q, 7",
        "full": "(3, 8), x",
        "fromiter": "x, float",
        "histogramdd": "m, 2",
        "insert": "x, 2, 7",
        "interp": "x, [0, 1], [3, 5]",
        "piecewise": "x, [b], [1, numpy.negative]",
        "polyfit": "x, y, 2",
        "polyval": "[1, 2, 3], x",
        "put": "x, j, 7",
        "put_along_axis": "x, j, 7, 0",
        "ravel_multi_index": "(i, i), (4, 4)",
        "reshape": "x, (4, 2)",
        "searchsorted": "up, x * 8",
        "select": "[b, ~b], [x, y]",
        "take": "x, j",
        "take_along_axis": "x, j, 0",
        "tensordot": "m, m, (0, 0)",
        "unravel_index": "i, (2, 2)",
        "where": "b, x, y",
    },
    "numpy.linalg": {
        "cholesky cond det eigh eigvalsh inv matrix_rank pinv qr slogdet svd svdvals": "t",
        "diagonal eig eigvals matrix_norm matrix_transpose norm trace vector_norm": "t",
        "matmul solve": "t, t",
        "outer vecdot": "x, y",
        "cross": "m, m[::-1]",
        "lstsq": "m, x",
        "matrix_power": "t, 3",
        "multi_dot": "[q, q, q]",
        "tensordot": "q, q",
        "tensorinv": "q, 1",
        "tensorsolve": "q, x[:4]",
    },
    "numpy.fft": {
        """fft fft2 fftn fftshift hfft ifft ifft2 ifftn ifftshift ihfft irfft irfft2 irfftn rfft
        rfft2 rfftn""": "m"
    },
    "numpy.emath": {
        "arccos arcsin arctanh log log10 log2 sqrt": "y * 4",
        "logn": "2, y",
        "power": "y, 0.5",
    },
    "numpy.strings": {
        "capitalize encode expandtabs lower lstrip rstrip strip swapcase title upper": "s",
        "count endswith find index partition rfind rindex rpartition startswith": "s, 'a'",
        "center ljust multiply rjust slice zfill": "s, 2",
        "decode": "s.astype('S4')",
        "mod": "'%d', i",
        "replace": "s, 'a', 'xyz'",
        "translate": "s, {97: 98}",
    },
    "numpy.char": {
        "array asarray rsplit split splitlines": "s",
        "equal greater greater_equal less less_equal not_equal partition rpartition": "s, 'a'",
        "compare_chararrays": "s, s[::-1], '<', True",
        "join": "'-', s",
        "multiply": "s, 2",
    },
    "numpy.rec": {"array fromrecords": "r", "fromarrays": "[x, i]", "find_duplicate": "i"},
    "numpy.lib.stride_tricks": {"as_strided": "x, (3, 2), (16, 8)", "sliding_window_view": "x, 3"},
    "numpy.lib.recfunctions": {
        "repack_fields structured_to_unstructured": "r",
        "drop_fields rec_drop_fields": "r, 'k'",
        "assign_fields_by_name recursive_fill_fields": "r, r[::-1].copy()",
        "merge_arrays stack_arrays": "(r, r)",
        "append_fields rec_append_fields": "r, 'w', x[:4]",
        "join_by rec_join": "'k', r, r",
        "apply_along_fields": "numpy.mean, r",
        "find_duplicates": "numpy.ma.array(r)",
        "rename_fields": "r, {'k': 'n'}",
        "require_fields": "r, [('v', 'f4')]",
        "unstructured_to_structured": "m",
    },
    "numpy.polynomial.polyutils": {
        "getdomain trimcoef trimseq": "x",
        "as_series": "[x, y]",
        "mapdomain": "x, [0, 1], [2, 5]",
        "mapparms": "x[:2], y[:2]",
    },
    "numpy.matlib": {"repmat": "m, 2, 2"},
}
SAMPLES["numpy.ma"] = {
    """alltrue anom anomalies compress_cols compress_nd compress_rowcols compress_rows compressed
    count count_masked default_fill_value filled fix_invalid flatnotmasked_contiguous
    flatnotmasked_edges getdata getmask getmaskarray isMA isMaskedArray is_mask is_masked isarray
    mask_cols mask_rowcols mask_rows masked_invalid maximum_fill_value minimum_fill_value
    notmasked_contiguous notmasked_edges product round_ sometrue""": "m",
    "clump_masked clump_unmasked harden_mask soften_mask": "np.ma.array(x, mask=b)",
    "allequal common_fill_value in1d innerproduct outerproduct": "x, y",
    """masked_equal masked_greater masked_greater_equal masked_less masked_less_equal
    masked_not_equal masked_object masked_values set_fill_value""": "i, 2",
    "masked_inside masked_outside": "x, 0.2, 0.6",
    "flatten_mask make_mask": "b",
    "flatten_structured_array": "r",
    "mask_or": "b, b[::-1]",
    "masked_all_like": "m",
    "masked_where": "b, x",
    "putmask": "np.ma.array(x, copy=True), b, 7",
    **SAMPLES["numpy"],
}
for _module, _prefix in _FAMILIES.items():
    _samples = {
        " ".join(_prefix + name for name in names.split()): arguments
        for names, arguments in _SERIES.items()
    }
    _samples[f"{_prefix}2poly poly2{_prefix}"] = "c"
    _samples[f"{_prefix}weight"] = "x"
    _samples["polyvalfromroots"] = "x, [1, 2]"
    SAMPLES[f"numpy.polynomial.{_module}"] = _samples

# Other calls of functions that are distributed for their sample. A key says how the call differs.
CASES = {
    "one square matrix": {
        "linalg.cholesky linalg.cond linalg.det linalg.eigh linalg.eigvalsh linalg.inv "
        "linalg.matrix_rank linalg.pinv linalg.qr linalg.slogdet linalg.svd linalg.svdvals": "q",
        "linalg.matrix_power": "q, 3",
        "linalg.solve": "q, x[:4]",
    },
    "the singular values of a square matrix": {"linalg.matrix_norm linalg.norm": "q, ord=2"},
    "an array of tolerances": {"linalg.matrix_rank linalg.pinv": "t, rtol=x[:4] / 9"},
    "a square factor of a tall matrix": {"linalg.svd": "m", "linalg.qr": "m, 'complete'"},
    "over 1,024 columns, in a matrix that is not tall or wide": {
        "linalg.lstsq": "m, np.tile(m, 400)"
    },
    "one vector": {"apply_along_axis": "numpy.cumsum, 0, x"},
    "vectors of two components": {"cross": "m[:, :2], m[:, 1:]"},
    "a function as the mode": {"pad": "m, 1, lambda row, *_: row.__setitem__(0, 7)"},
    "long doubles": {"argsort median sort unique": "x.astype('g')"},
    "complex samples": {"histogram": "z"},
    "keys of several axes, along the split one or as one array": {"lexsort": "t"},
    "split shifts or counts": {"roll": "x, j[:1]", "tile": "x, j[:2]"},
    "a NumPy array to write to": {
        "put": "numpy.zeros(8), j, 7",
        "putmask": "numpy.zeros(8), b, x",
    },
    "`axis=None`": {"put_along_axis": "m, j, 7, None"},
    "`order='K'` of a broadcast array": {"ravel": "np.broadcast_to(x, (2, 8)), 'K'"},
    "integers as `out`": {"median": "m * 9, 0, out=j"},
    "Python objects, given or asked for": {
        "where": "b, x, None",
        "concatenate": "[x, numpy.array([None])]",
        "astype zeros_like": "x, object",
    },
}

WITHOUT_SAMPLE = {
    "takes no array": """
        add_docstring add_newdoc arange as_array as_ctypes_type bartlett base_repr binary_repr
        blackman broadcast_shapes datetime_data diag_indices empty eye fftfreq flatten_descr
        format_float format_float_positional format_float_scientific fromfile fromfunction
        frompyfunc fromregex fromstring genfromtxt get_fieldstructure get_include get_names
        get_names_flat get_printoptions getbufsize geterr geterrcall hamming hanning identity
        indices info isdtype issubdtype kaiser load load_library loadtxt mask_indices mintypecode
        ndpointer normalize_axis_index normalize_axis_tuple ones opt_func_info printoptions
        promote_types rand randn rfftfreq set_default_printstyle set_printoptions setbufsize seterr
        seterrcall show_config show_runtime test tri tril_indices triu_indices typename zeros
        chebinterpolate chebpts1 chebpts2 chebgauss hermgauss hermegauss laggauss leggauss
        chebline hermline hermeline lagline legline polyline""",
    "takes memory, of which a split array has none to lend": """
        as_ctypes byte_bounds from_dlpack frombuffer nested_iters""",
    "takes or gives what only a masked array has": """
        fromflex ids make_mask_descr make_mask_none masked_all ndenumerate""",
    "writes a file; see interop/test_writers.py": "save savetxt savez savez_compressed",
}

# numpy.random and numpy.testing have tests of their own.
MODULES = [
    *SAMPLES,
    "numpy.ctypeslib",
    "numpy.lib",
    "numpy.lib.array_utils",
    "numpy.lib.introspect",
    "numpy.polynomial",
]
