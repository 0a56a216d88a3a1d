"""Each ordinary mistake gets exit 2 and its cause, and leaves nothing behind."""

import gzip
import json
import shlex
import shutil

import pytest
from stand_ins import plan_rows, toy_pairs, trace, write_rows

from nearkin.samples import SAMPLES

JISR = "train task=jisr_align encoder.name=bert encoder.layer=null data.train=pairs.jsonl"
STAGE2, IRCP = "train task=execution_stage2", "train task=ircp encoder.name=bert"
ALIGN = "align ar.txt en.txt --src-lang ar --tgt-lang en --model bert"
MISTAKES = {
    "train": "No task is named",
    "train task=jisr": "jisr_align",
    "train jisr_align": "key=value",
    "train task=ircp experiment=jisr_reference": "not for task=ircp",
    "train resume=bert": "no run folder",
    f"{JISR} task.lrr=1": "Did you mean task.lr",
    f"{JISR} task.lr=fast": "task.lr is 'fast'",
    f"{JISR} task.lr=1,2": "Add -m",
    f"{JISR} +task.size=3": "size",
    f"{JISR} task.center=doc": "Choose one of: batch, none",
    f"{JISR} data.train=absent.jsonl": "no such file",
    f"{JISR} data.train=columns.csv": "Columns found: src, tgt",
    f"{JISR} data.train=broken.jsonl": "row 2",
    f"{JISR} data.columns=[en,ar]": "swapped",
    f"{JISR} data.dev=gold.jsonl": "out of range",
    f"{JISR} data.batch_size=5000": "only",
    f"{JISR} encoder.layer=9": "has 2 layers",
    f"{JISR} encoder.name=./absent": "no such model folder",
    f"{JISR} encoder.tags.ar=>>xx<<": "does not know the tag",
    f"{JISR} output_dir=bert": "never overwritten",
    f"{JISR} trainer.precision=half": "trainer.precision",
    f"{JISR} trainer.max_time=20min": "max_time",
    f"{JISR} trainer.devices=0": "devices",
    f"{JISR} trainer.devices=3": "cannot share",
    "train task=jisr_align data.train=pairs.jsonl encoder=plan": "does not suit",
    f"{JISR} loss=[info_nce,cosine]": "cannot be combined",
    f"{JISR} +trainer.enable_checkpointing=false": "cannot be false",
    f"{STAGE2} data.classes=benign": "needs adversarial plans",
    "train task=jisr_align data.dev=gold.jsonl": "no training data",
    f"{STAGE2} data.train=edge.jsonl": "edge.jsonl, row 1, field execution_plan.edges.0",
    f"{STAGE2} data.train=twice.jsonl": "is repeated",
    f"{STAGE2} data.train=label.jsonl": "'malicious'",
    f"{STAGE2} data.train=benign.jsonl": "both benign and adversarial",
    f"{STAGE2} data.train=cut.jsonl.gz": "cut short",
    f"{STAGE2} data.train=huge.jsonl": "limit of 2,000",
    f"{STAGE2} data.train=plans.jsonl encoder=provenance": "encoder=graph",
    f"{STAGE2} task.init_from=bert": "no plan encoder folder",
    f"{STAGE2} encoder=text": "does not suit",
    f"{IRCP} data.database=ar.txt": "not a SQLite database",
    f"{IRCP} data.database=c.db data.weights=[0,0,0,0]": "constant",
    f"{IRCP} data.database=c.db loss=triplet data.query='SELECT 1'": "no column conversation_id",
    f"{IRCP} data.train=scores.jsonl": "field similarity",
    "align ar.txt en.txt": "--src-lang",
    "align ar.txt absent.txt --src-lang ar --tgt-lang en": "no such file",
    "align en.txt ar.txt --src-lang ar --tgt-lang en": "Swap",
    "align ar.txt": "not JSON Lines",
    "align windows.txt en.txt --src-lang ar --tgt-lang en": "--encoding",
    "align c.db en.txt --src-lang ar --tgt-lang en": "binary",
    "align long.txt en.txt --src-lang ar --tgt-lang en": "limit of 200,000",
    f"{ALIGN} --format ods": "tsv, jsonl",
    f"{ALIGN} --format xlsx": "Name a file with -o",
    f"{ALIGN} -o en.txt": "also an input",
    f"{ALIGN} --center global": "stored mean",
    f"{ALIGN} --min-score 80": "less than or equal to 1",
    f"{ALIGN} --device tpu": "not available",
    "evaluate align pairs.jsonl --model bert": "list of sentences",
    "score pairs.jsonl": "`messages`",
    "score plans.jsonl": "encoder=graph",
    "score trace.jsonl --model bert": "no detector folder",
    "score trace.jsonl --model newer": "upgrade",
    "evaluate score trace.jsonl": "field label",
    "calibrate trace.jsonl --fpr 5 -o new": "less than 1",
    "calibrate trace.jsonl -o bert": "never overwritten",
    "import pairs.jsonl --database new.db": "no known chat export",
    "import trace.jsonl --database ar.txt": "not a SQLite database",
    "prepare --database one.db --output-dir new": "Too few conversations",
    "prepare --database c.db --output-dir new --train-split 0.95": "more than 1",
    "embed --database c.db -o c.db": "also an input",
    "search hello --database absent.db": "no such database",
    "evaluate ircp": "No data",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, bert, pairs_file, database):
    from conftest import call_main

    root = tmp_path_factory.mktemp("mistakes")
    shutil.copytree(bert, root / "bert")
    shutil.copy(database, root / "c.db")
    shutil.copy(pairs_file, root / "pairs.jsonl")
    node = {"node_id": "a", "tool_name": "read"}
    plans = {
        "edge": {"nodes": [node], "edges": [["a", "b"]]},
        "twice": {"nodes": [node] * 2},
        "huge": {"nodes": [node] * 2001},
    }
    rows = {name: [{"label": "benign", "execution_plan": plan}] for name, plan in plans.items()} | {
        "plans": plan_rows(200),
        "benign": plan_rows(3)[1:],
        "label": [plan_rows(1)[0] | {"label": "malicious"}],
        "trace": [trace("hello", ("read", {}, "ok"))],
        "gold": [{"ar": ["نعم"], "en": ["yes"], "links": [{"ar": [0], "en": [1]}]}],
        "scores": [{"text1": "a", "text2": "b", "similarity": 4.2}],
    }
    for name, each in rows.items():
        write_rows(root / f"{name}.jsonl", each)
    arabic, english = toy_pairs(1)[0]
    (root / "newer").mkdir()
    files = {
        "ar.txt": arabic.encode(),
        "en.txt": english.encode(),
        "windows.txt": arabic.encode("cp1256"),
        "long.txt": b"\n" * 200_001,
        "columns.csv": b"src,tgt\na,b\n",
        "broken.jsonl": b'{"ar": "a", "en": "b"}\n{"ar": \n',
        "cut.jsonl.gz": gzip.compress((SAMPLES / "traces.jsonl").read_bytes())[:-200],
        "newer/nearkin.json": json.dumps({"kind": "detector", "format_version": 99}).encode(),
    }
    for name, content in files.items():
        (root / name).write_bytes(content)
    assert call_main("import", root / "trace.jsonl", "--database", root / "one.db", "--model", bert) == 0
    return root


@pytest.mark.parametrize("command", MISTAKES)
def test_mistake(nearkin, folder, monkeypatch, command):
    def files():
        return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}

    monkeypatch.chdir(folder)
    before, outcome = files(), nearkin(*shlex.split(command))
    assert outcome.status == 2 and "Traceback" not in outcome.err, outcome.err
    assert MISTAKES[command] in outcome.err.rpartition("Error: ")[2]
    assert files() == before
