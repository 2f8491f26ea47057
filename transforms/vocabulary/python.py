"""The calls that Python's tracer records, as `$file.py:line function`, or `$module function` for C.

A frame has only its file's base name, so a library is told by that name, and by its function where users' files
often bear the same one.
"""

from __future__ import annotations

from podlake.transforms.vocabulary.names import Names


def frames(files: str, functions: str, *examples: str) -> Names:
    """The calls of some functions in some files. Both are patterns, the files' without `.py`."""
    return Names(rf"^\$({files})\.py:\d+ ({functions})$", *examples)


ANY = r"\S+"

CALL = Names(r"^\$", "$train.py:12 load_batch", "$time sleep")
FRAME = Names(r"^\$(\S+:\d+) ", "$train.py:12 load_batch", unlike=["$time sleep"])
FILE = Names(r"^\$(\S+):\d+ ", "$train.py:12 load_batch")
ANONYMOUS = Names(r"^\$\S+ <\w+>$", "$train.py:169 <listcomp>", "$train.py:39 <genexpr>", unlike=["$<unknown> get"])

# Python's own modules, NumPy, and others that any job may call. A name that starts with `_` is a library's too.
LIBRARY = frames(
    r"_\w+|abc|base_events|bz2|codecs|connection|contextlib|copy|csv|dataclasses|encoder|enum|functools|glob|gzip|"
    r"inspect|json|logging|lzma|os|pathlib|pickle|pool|posixpath|genericpath|queue|queues|random|runners|selectors|"
    r"shutil|socket|ssl|std|subprocess|synchronize|tarfile|tempfile|thread|threading|typing|warnings|weakref|zipfile|"
    r"arraysetops|fromnumeric|function_base|npyio|numeric|shape_base|Image\w*|\w+ImagePlugin|numpy_pickle",
    ANY,
    *("$_npyio_impl.py:681 savez_compressed", "$threading.py:295 wait", "$std.py:1160 __iter__"),
)
# A library that calls one of these is calling the user's code.
CALLBACK = frames(ANY, r"__getitem__|__next__|__iter__|on_\w+_(begin|end)", "$train.py:352 __getitem__")
# What one of these calls is the user's code.
CALLS_USER = Names(
    r"^\$builtins next$|^\$thread(ing)?\.py:\d+ run$|^\$std\.py:\d+ __iter__$", "$builtins next", "$thread.py:53 run"
)
CONTEXT_MANAGER = frames("contextlib", "__enter__|__exit__", "$contextlib.py:132 __enter__")
OBJECT_CALL = frames(ANY, "__call__", "$tokenization_utils_base.py:2462 __call__")
CONTEXT_METHOD = frames(ANY, "__enter__|__exit__", "$tracing.py:40 __enter__")

THREAD_WAIT = Names(
    r"^\$(\S+ acquire|(threading|_base|pool|connection)\.py:\d+ (wait|join|result|get|recv\w*|poll)"
    r"|queues?\.py:\d+ get)$",
    *("$<unknown> acquire", "$threading.py:1087 join", "$_base.py:428 result", "$queue.py:154 get"),
)
SLEEP = Names(r"^\$time sleep$", "$time sleep")
# The second is the annotation of podlake's recorder.
COLLECT_GARBAGE = Names(r"^(\$gc collect|garbage_collection)$", "$gc collect", "garbage_collection")
ARRAY_WRITER = Names(
    r"^\$(_?npyio(_impl)?\.py:\d+ save(z(_compressed)?)?|(_?pickle|(\w*pickle\w*|_dill)\.py:\d+) dumps?|\S+ tofile"
    r"|\S+ (serialize_file|save_file))$",
    *("$_npyio_impl.py:681 savez_compressed", "$_pickle dump", "$numpy_pickle.py:404 dump", "$ndarray tofile"),
    unlike=["$__init__.py:120 dump"],
)
# One turn of an iterator, or a take from a queue.
NEXT = Names(
    r"^\$builtins next$|^\$queues?\.py:\d+ get$|^\$std\.py:\d+ __iter__$", "$builtins next", "$queue.py:154 get"
)
ITERATOR = frames(ANY, "__next__", "$train.py:86 __next__")
DATA_READER = Names(
    r"^\$(_?npyio(_impl)?\.py:\d+ (load|loadtxt|genfromtxt)|Image\.py:\d+ open"
    r"|\S+ (imread|imdecode|read_csv|read_parquet))$",
    *("$_npyio_impl.py:312 load", "$Image.py:3442 open", "$cv2 imread"),
)
# What a loader or a saver is often called. Where nothing that a function does gives it away, its name still can.
LOADER = Names(
    r"^\$\S+ _?((load|next|get|fetch|read|sample)_(next_)?(train(ing)?_)?(mini)?(batch|batches|data|examples))$"
    r"|^\$\w*(loader|dataset|input_pipeline|data_iter)\w*\.py:\d+ (__next__|next)$",
    *("$train.py:12 load_batch", "$dataloader.py:728 __next__"),
    unlike=["$train.py:30 train_step"],
)
SAVER = Names(
    r"^\$\S+ _?(\w+_)?(save|write|dump)_?(ckpt|checkpoint|model|params|state|weights)s?$",
    *("$train.py:80 save_checkpoint", "$train.py:9 maybe_save_ckpt"),
    unlike=["$train.py:12 restore_state", "$ad_checkpoint.py:9 checkpoint_name"],
)


def readable(name: str) -> str:
    """An event's name without the mark of a Python call."""
    return name.lstrip("$")


def function_of(name: str) -> str:
    """The function that a call is of: `save` for `$ckpt.py:3 save`, and `gc.collect` for `$gc collect`."""
    if not CALL.fits(name):
        return name
    where, _, function = readable(name).partition(" ")
    return (
        function
        if FRAME.fits(name) or where in ("<unknown>", "builtins", "nn.Module")
        else f"{where.lstrip('_')}.{function}"
    )
