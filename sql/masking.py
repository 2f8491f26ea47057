"""Hides passwords, tokens and keys in what a profile records about its job.

The views of the stored tables apply this, so it holds for every query, report, export and trace, whenever the lake was
written. The patterns are RE2, which is what DuckDB runs.
"""

from __future__ import annotations

import duckdb

from podlake.schemas import Table, events, recorder_notes, structure
from podlake.sql.text import literal

MASK = "***"

# How the name of a secret ends. A count or a switch under a `_DOUBTFUL` name, as in `TOKEN_LIMIT=512`, is none.
_SURE = (
    r"(?:secrets?|passw(?:or)?ds?|passphrase|credentials?|authorization|cookies?|webhook"
    r"|(?:api|access|secret|private|account)[_. -]?keys?)(?:[_.-]?\d+|[_.-]\w+)?|[_.-](?:pwd|pass|pat|creds)|sshpass"
)
_DOUBTFUL = (
    r"token(?:[_.-]?(?:\d+|value|string))?|(?:api|access|auth)[_.-]?tokens|(?:\b|_)auth|\w[_.-]key"
    r"|(?-i:[a-z]Key|(?:TOKEN|_KEY)_[A-Z0-9_]+)"
)
_NAME = f"(?:{_SURE}|{_DOUBTFUL})"
# Names that end like a secret's, but are a tokenizer's, a model's or a runtime's.
_HARMLESS = (
    r"(?:\b|_)(?:(?:bos|eos|eod|pad|unk|sep|cls|mask|stop|start|end|image|per|first|next|last)[_.-]?token"
    r"|(?:cache|sort|group|instance|rendezvous|rng|prng|text|label|input|output|metric|json)[_.-]?key"
    r"|(?:forward|backward|fwd|bwd|first|second|single|multi|hlo)[_.-]pass)"
)
_PLAIN = r"(?:true|false|none|null|-?\d{1,6}(?:\.\d+)?)"

_QUOTE = r"""\\*["']"""  # JSON within a JSON string has backslashes before its quotes.
_STRING = r'"(?:[^"\\]|\\.)*"'
_QUOTED = rf"""{_STRING}|'(?:[^'\\]|\\.)*'|\\+".*?[^\\]\\(?:\\\\)*\""""
_KEPT = "\ue000"  # A private-use character. It goes after a name to spare its value, and before the next setting.
_WORD = rf"""(?:[^\s"'\\{_KEPT}]|\\[^"])+"""


def _bracketed(depth: int) -> str:
    """The pattern of a JSON list or object that is nested at most so deep."""
    inner = f"|{_bracketed(depth - 1)}" if depth > 1 else ""
    return rf'[\[{{](?:[^\[\]{{}}"\\]|\\.|{_STRING}{inner})*[\]}}]'


_JSON_VALUE = rf"""(?:{_QUOTED}|{_bracketed(4)}|[\[{{"'].*|[\w.+-]+)"""
_SHELL_VALUE = rf"(?:(?:bearer|basic|token) +)?(?:{_QUOTED}|{_WORD})"
_SHAPES = (
    r"\b(?:hf_[A-Za-z0-9]{20,}|(?:sk|glpat|nvapi|xox[a-z])-[\w-]{16,}|(?:gh[opsur]|gsk|npm|[sr]k_live)_[A-Za-z0-9]{20,}"
    r"|(?:github_pat|wandb_v1)_\w{20,}|pypi-Ag[\w-]{20,}|dapi[0-9a-f]{32}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}"
    r"|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?"
)
# Each pattern and what replaces it, in order. Case is ignored.
_STEPS = (
    (rf"({_HARMLESS}\b|%[\w.-]+ )", rf"\1{_KEPT}"),  # The second is an HLO instruction, as in `%token = token[] ...`.
    # A count, a switch or a version, as in `tiktoken==0.9`, is spared; but not under a name that is surely a secret's.
    (
        rf"""({_DOUBTFUL})(==\d|(?:{_QUOTE})?(?: *[:=] *| +)(?:{_QUOTE})?{_PLAIN}(?:[\s,;&"'\\}}\]]|$))""",
        rf"\1{_KEPT}\2",
    ),
    (rf"({_SURE}){_KEPT}", r"\1"),
    # A value ends before the next setting or option.
    (rf"([,;&][\w.-]+=|,\s*{_QUOTE}--)", rf"{_KEPT}\1"),
    # "HF_TOKEN": "x" and {"name": "HF_TOKEN", "value": "x"}
    (rf"({_NAME})({_QUOTE})(\s*(?:,\s*{_QUOTE}value{_QUOTE}\s*)?:\s*){_JSON_VALUE}", rf"\1\2\3\2{MASK}\2"),
    # ["--token", "x"] and ["HF_TOKEN", "x"]
    (rf"((?:[\[(]{_QUOTE}|{_QUOTE}-)[\w.-]*{_NAME})({_QUOTE})(\s*,\s*)(?:{_QUOTED}|\d+)", rf"\1\2\3\2{MASK}\2"),
    # HF_TOKEN=x, --token=x and Authorization: Bearer x
    (rf"({_NAME}(?:=| += +|: +)|[?&](?:key|sig|[\w-]*signature)=){_SHELL_VALUE}", rf"\1{MASK}"),
    # --token x, unless another option follows
    (rf"""((?:^|[\s"'])-[\w.-]*{_NAME}\s+|\bwandb login +)(?:{_QUOTED}|[^\s"'\\-](?:{_WORD})?)""", rf"\1{MASK}"),
    (r"""(://)(?:[^\s/"']+|[^\s/:"']+:[^\d\s"'][^\s"'@]*)@""", rf"\1{MASK}@"),
    (
        rf"""(\bbearer +|\s(?:-u|--user)[ =][^\s:"']+:|hooks\.slack\.com/services/){_WORD}|(?-i:{_SHAPES})""",
        rf"\1{MASK}",
    ),
)
# Most texts have none of this, which is far quicker to find out than to try every step.
_SUSPECT = (
    rf"""(?i){_NAME}[\\"'=:\s]|://|signature=|sig=|key=|bearer |wandb login|\s(?:-u|--user)[ =]|(?-i:{_SHAPES})"""
)


def _has(column: str, pattern: str) -> str:
    """SQL for whether a text has a match of a pattern that cannot match nothing.

    DuckDB runs `regexp_extract` once for each distinct text of a Parquet column, and `regexp_matches` for each row.
    On a large recording's stats, that takes a tenth of the time.
    """
    return f"regexp_extract({column}, {literal(pattern)}) <> ''"


def _text(column: str) -> str:
    """SQL for a text with the secrets in it masked."""
    masked = column
    for pattern, replacement in _STEPS:
        masked = f"regexp_replace({masked}, {literal(pattern)}, {literal(replacement)}, 'gis')"
    return f"if({_has(column, _SUSPECT)}, replace({masked}, '{_KEPT}', ''), {column})"


def masked_text(text: str) -> str:
    """A text that comes from no view, with the secrets in it masked."""
    with duckdb.connect() as database:
        return str(database.execute(f"SELECT {_text('text')} FROM (SELECT ? AS text)", [text]).fetchall()[0][0])


def _is_secret(value: str) -> str:
    """SQL for whether a stat's `name` says that its value, given as text, is a secret."""
    named, sure, harmless = (_has("name", f"(?i)(?:{pattern})$") for pattern in (_NAME, _SURE, _HARMLESS))
    is_plain = f"regexp_full_match({value}, {literal(_PLAIN)}, 'i')"
    return f"if({named}, coalesce({value} <> '', false) AND NOT {harmless} AND ({sure} OR NOT {is_plain}), false)"


def masked_rows(table: Table, rows: str) -> str:
    """What stands in a FROM clause for a table's `rows`, with their secrets masked."""
    if table == structure.PROBLEMS:  # They quote the recorder's errors and warnings.
        return f"(SELECT * REPLACE ({_text('message')} AS message) FROM {rows})"
    if table in (events.EVENT_STATS, events.KIND_STATS):
        text = f"if({_is_secret('text_value')}, '{MASK}', {_text('text_value')})"
        return f"(SELECT * REPLACE ({text} AS text_value) FROM {rows})"
    if table == recorder_notes.RECORDED_LABELS:
        return f"(SELECT * REPLACE (if({_is_secret('value')}, '{MASK}', {_text('value')}) AS value) FROM {rows})"
    if table == structure.PLANE_STATS:  # Users put anything here, so a secret can also be a number or bytes.
        others = ("int_value", "uint_value", "double_value", "bytes_value")
        value = f"coalesce(text_value, {', '.join(f'{column}::VARCHAR' for column in others)})"
        is_secret = f"{_is_secret(value)} OR regexp_matches(try(decode(bytes_value)), {literal(_SUSPECT)})"
        hidden = ", ".join(f"if(is_secret, NULL, {column}) AS {column}" for column in others)
        return (
            f"(SELECT * EXCLUDE (is_secret) REPLACE (if(is_secret, '{MASK}', {_text('text_value')}) AS text_value, "
            f"{hidden}) FROM (SELECT *, {is_secret} AS is_secret FROM {rows}))"
        )
    return rows
