"""SQL that works out the classes of ops and events from their names, for rows that stored only the names.

It is frozen: new names go into `transforms/vocabulary/`, and reach old rows through `podlake ingest --recompute`.
"""

_FRAME = r"nullif(regexp_extract({}, '^\$?(\S+:\d+) ', 1), '')"
_COLLECTIVE = r"(?i)^(void )?(nccl|rccl|msccl)|^collective|^horovod|^(ragged-)?all-|^reduce-scatter"


def _first_fit(text: str, rules: dict[str, str], otherwise: str) -> str:
    cases = " ".join(f"WHEN regexp_matches({text}, '{pattern}') THEN '{name}'" for name, pattern in rules.items())
    return f"CASE {cases} ELSE '{otherwise}' END"


_COPIES = {
    "copy_in": r"(?i)^(MemcpyH(to|2)D|CopyHostToDevice)",
    "copy_out": r"(?i)^(MemcpyD(to|2)H|CopyDeviceToHost)",
    "copy_device": r"(?i)^(Memcpy(D(to|2)D|P(to|2)P)|CopyDeviceToDevice|__amd_rocclr_copyBuffer)",
}
_CATEGORIES = {
    "collective": _COLLECTIVE,
    "copy_device": r"^(send|recv)(-done)?$",
    "copy_in": r"^host recv",
    "copy_out": r"^host send",
    "feed": r"^(in|out)feed$",
    "layout": r"^(copy(-start|-done)?|data formatting)$",
    "control_flow": r"^(while|call|conditional|megacore fusion)$",
}
_OP_TYPES = {
    "idle": r"^IDLE$",
    "feed": r"^(in|out)feed$",
    "collective": rf"{_COLLECTIVE}|^(psum|pmax|pmin|ppermute|all_gather|all_to_all)",
    **_COPIES,
}
_ITERATORS = {
    "reader": r"^(TFRecord|TextLine|FixedLengthRecord\w*|SSTable|RecordIO|ArrayRecord|CSV|LMDB)$",
    "map": r"^Map$",
    "parallel_map": r"^(ParallelMap|MapAndBatch$|ParseExample)",
    "interleave": r"^(Interleave|FlatMap)$",
    "parallel_interleave": r"^(Legacy)?ParallelInterleave",
    "batch": r"^(Padded)?Batch",
    "generator": r"^Generator$|PythonGenerator$",
    "shuffle": r"^Shuffle",
    "serial": r"^(Filter$|Unbatch$|Rebatch|GroupBy)",
    "remote": r"^(DataService|Reverb)",
    "in_memory": r"^(TensorSlice$|FromTensor$|Memory)",
    "prefetch": r"^Prefetch$",
}

# By table and column, what to take where the stored value is NULL.
COLUMNS = {
    "kernel_times": {
        "op_class": _first_fit("kernel_name", {"collective": _COLLECTIVE, **_COPIES}, "compute"),
        "precision": "'wide'",
    },
    "op_times": {
        "op_class": _first_fit("if(op_type = 'Unknown', op_name, op_type)", _OP_TYPES, "compute"),
        "stable_name": r"""regexp_replace(
            if(op_type = 'Unknown', regexp_replace(op_name, '([._]\d+|\.clone|\.remat\d*)+(\.kd)?$', ''), op_name),
            '(__(inference|forward|backward)_\w+?|\bcluster)(_\d+)+\b', '\1', 'g'
        )""",
    },
    "hlo_times": {
        "op_class": _first_fit("category", _CATEGORIES, "compute"),
        "is_async_half": "coalesce(regexp_matches(category, '-(start|done)$'), false)",
        "is_rematerialized": "contains(hlo_op, '.remat') OR coalesce(contains(op_name, 'rematted_computation'), false)",
    },
    "idle_times": {"label": "ltrim(name, '$')", "source_line": _FRAME.format("name")},
    "input_times": {
        "origin": """CASE
            WHEN regexp_matches(op_name, '^Iterator:| function$') THEN 'tf_data'
            WHEN regexp_matches(op_name, '^\\S+:\\d+ ') THEN 'loader'
            WHEN category = 'enqueue' THEN 'op'
            ELSE 'stage'
        END""",
        "source_line": _FRAME.format("op_name"),
    },
    "tf_data_iterators": {"iterator_class": _first_fit("iterator", _ITERATORS, "other")},
}
