"""Secrets in a profile's metadata are masked wherever it is shown or leaves the lake. Every one here is made up."""

import gzip
import json
import shutil

import pyarrow.parquet as pq
from conftest import ROOT, ask
from kineto import ddp_job
from traces import steady, write

from podlake.cli.main import main
from podlake.pipelines import migrate

S = "Zq81xLeak"
SHAPED = S + "a1B2" * 7
# Each recorded text, and how it is shown.
MASKED = {
    f"train.py --token {S} --lr 3": "train.py --token *** --lr 3",
    f"train.py --hf-token={S} --wandb_key '{S} {S}' -v": "train.py --hf-token=*** --wandb_key *** -v",
    f'HF_TOKEN={S} DB_PASSWORD="{S} {S}" NCCL_ALGO=Ring run': "HF_TOKEN=*** DB_PASSWORD=*** NCCL_ALGO=Ring run",
    f"A=1,AWS_SECRET_ACCESS_KEY={S}/+,{S};B=2": "A=1,AWS_SECRET_ACCESS_KEY=***;B=2",
    f"aws_secret_access_key = {S}\npassword: 1234": "aws_secret_access_key = ***\npassword: ***",
    f'{{"a": {{"apiKey": "{S}\\"{S}", "n": 1}}}}': '{"a": {"apiKey": "***", "n": 1}}',
    f'{{"credentials": {{"u": ["{S}"]}}, "password": 1234}}': '{"credentials": "***", "password": "***"}',
    json.dumps([json.dumps({"token": S, "n": 1})]): json.dumps([json.dumps({"token": "***", "n": 1})]),
    json.dumps([f'a --token "{S} {S}" -v']): '["a --token *** -v"]',
    f"{{'HF_TOKEN': '{S}'}} Namespace(hub_token='{S}', lr=3)": "{'HF_TOKEN': '***'} Namespace(hub_token=***, lr=3)",
    f'["a", "--token", "{S}", "--lr", "3"]': '["a", "--token", "***", "--lr", "3"]',
    f'["--dry-run", "--use_auth_token", "--password", "{S}"]': '["--dry-run", "--use_auth_token", "--password", "***"]',
    f"a --use_auth_token --password {S}": "a --use_auth_token --password ***",
    f'[{{"name": "HF_TOKEN", "value": "{S}"}}]': '[{"name": "HF_TOKEN", "value": "***"}]',
    f"postgres://me:{S}@{S}@db/x s3://id:{S}/{S}@b": "postgres://***@db/x s3://***@b",
    f"https://a/b?sig={S}&v=2&access_token={S}": "https://a/b?sig=***&v=2&access_token=***",
    f"curl -u me:{S} -H 'Authorization: Bearer {S}'": "curl -u me:*** -H 'Authorization: ***'",
    f"hf_{SHAPED} ghp_{SHAPED} sk-{SHAPED} eyJ{SHAPED}.{SHAPED}.{S}": "*** *** *** ***",
    f"-----BEGIN PRIVATE KEY-----\n{S}\n-----END PRIVATE KEY-----": "***",
}
READABLE = (
    "NCCL_ALGO=Ring TOKENIZERS_PARALLELISM=false PWD=/home/me TOKEN_LIMIT=512",
    "gen.py --max_new_tokens 64 --tokenizer gpt2 --eos_token=</s> --pad_token_id 0 --author me --use_auth_token -v",
    '{"max_new_tokens": 64, "tokenizer": "gpt2", "pad_token": "<pad>", "use_auth_token": true, "cache_key": "a"}',
    "tiktoken==0.9.0 google-auth==2.40.3",
    "%token = token[] after-all()",
    "model/embed/token:Gather gs://bucket/a@b https://host:8080/path",
)
METADATA = {"env": {"HF_TOKEN": S, "NCCL_ALGO": "Ring"}, "command_line": f"train.py --token {S}", "WANDB_API_KEY": S}


def shown(analyse, **stats):
    trace = steady()
    trace.plane("Task Environment", **stats)
    return dict(analyse(trace)("SELECT name, value FROM environment"))


def test_secrets_within_a_text_are_masked_and_the_rest_stays(analyse):
    texts = MASKED | {text: text for text in READABLE}
    found = shown(analyse, **{f"fact{index}": text for index, text in enumerate(texts)})
    assert {text: found[f"fact{index}"] for index, text in enumerate(texts)} == texts


def test_a_value_of_any_type_is_masked_by_its_name(analyse):
    secret = {"HF_TOKEN": S, "db.password": 1234, "OPENAI_KEY": S.encode(), "blob": f"--token {S}".encode()}
    plain = {"max_new_tokens": "64", "tokenizer": "gpt2", "eos_token": "</s>", "ms_per_token": "0.25", "token": "7"}
    assert shown(analyse, **secret, **plain) == dict.fromkeys(secret, "***") | plain


def exported_trace():
    names = {"process_name": "/host:CPU", "thread_name": "main"}
    events = [{"ph": "M", "pid": 1, "tid": 1, "name": key, "args": {"name": name}} for key, name in names.items()]
    events.append({"ph": "X", "pid": 1, "tid": 1, "name": "load", "ts": 0, "dur": 9, "args": {"api_key": S}})
    return gzip.compress(json.dumps({"metadata": METADATA, "traceEvents": events}).encode())


def test_no_secret_of_any_format_leaves_the_lake(tmp_path, capsys):
    torch, xspace = ddp_job(), steady()
    torch.members |= METADATA | {"ERROR": f"cannot reach https://me:{S}@store"}
    torch.mark("download", 5, 6, {"url": f"https://me:{S}@store"})
    xspace.plane("Task Environment", command_line_args=f"--token={S}")
    xspace.host.kind("load", auth_token=S)
    xspace.host.event("main", "load", 1, 2, password=S)
    files = {"torch/h.pt.trace.json": torch, "xspace/h.xplane.pb": xspace, "json/h.trace.json.gz": exported_trace()}
    lake, out = ["--lake", str(tmp_path / "lake")], tmp_path / "out"
    main(["ingest", str(write(tmp_path / "logs", files)), *lake])
    views = ("environment", "plane_stats", "event_stats", "kind_stats", "problems")
    commands = [
        ["report", "--out", f"{out}/site"],
        ["export", "--out", f"{out}/all"],
        ["export", "--out", f"{out}/stats", *(word for view in views for word in ("--view", view))],
        *(["trace", run, "--out", f"{out}/{run}.json"] for run in ("torch", "xspace", "json")),
        *(["sql", "--format", "csv", f"FROM {view}"] for view in views),
    ]
    assert [main([*command, *lake]) for command in commands] == [0] * len(commands)
    texts = {"terminal": "".join(capsys.readouterr())}
    for file in filter(lambda path: path.is_file(), out.rglob("*")):
        is_table = file.suffix == ".parquet"
        texts[str(file)] = str(pq.read_table(file).to_pydict()) if is_table else file.read_text(errors="replace")
    assert [name for name, text in texts.items() if S in text] == []
    assert '{"HF_TOKEN":"***","NCCL_ALGO":"Ring"}' in texts[f"{out}/all/environment.parquet"]
    assert "https://***@store" in texts[f"{out}/torch.json"]


def test_a_lake_of_an_earlier_release_is_masked_too(tmp_path):
    lake = shutil.copytree(ROOT / "tests/lakes/format-1", tmp_path / "lake")
    for file in lake.glob("data/plane_stats/*.parquet"):
        stats = pq.read_table(file)
        texts = [[f"run --token {S}"] * len(stats)]
        pq.write_table(stats.set_column(stats.column_names.index("text_value"), "text_value", texts), file)
    migrate(lake)
    assert ask(lake, "SELECT DISTINCT text_value FROM plane_stats") == [("run --token ***",)]
