import json
import zipfile
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

STUBS = "crates/cudump/tests/cli/shipping/stubs.fatbin"
LINES = [
    "info {wheel} samples/spill.cubin missing",
    "runs-on samples/kernels.fatbin",
    f"runs-on {{wheel}} {STUBS} --gpu 70,80,90,100,120 --deep",
    "size {wheel}",
    "size {wheel} --by template,kernel --against samples/spill.cubin --max 1k",
    "extract {wheel} -o {folder}/out",
    "prune {wheel} --keep sm_80 --dry-run",
    "patch samples/spill.cubin samples/spill-fixed.cubin --dry-run",
    "kernels {wheel} samples/spill.cubin --fail-on spills",
    "diff samples/spill.cubin samples/spill-fixed.cubin",
    "diff samples/spill.cubin samples/kernels.fatbin",
    "check {wheel} samples/spill.cubin missing",
    "check crates/cudump-threads/tests/kernels/kernels.fatbin --arch 90 --block-size 128",
    "profile {trace} {analysis} missing --trace --binary samples/kernels.fatbin",
    "diff {trace} {trace} --max-slowdown 5",
    "diff {analysis} {analysis}",
    "sass {analysis}",
    "advise {analysis}",
    "size {wheel} --used-by {trace}",
    "advise {wheel} samples/matmul.cubin crates/cudump/tests/cli/advise/roles.cubin missing",
    "sass samples/spill.cubin crates/cudump/tests/cli/advise/roles.cubin",
    "explain UTMALDG",
    "explain LOP3.LUT R0, R13, 0x3, RZ, 0xc0, !PT",
    "explain --arch sm_52 0x3829000001c71200",
]


def closed(schema):
    """A reader must allow for further fields, but this release has none that its schemas lack."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | extra


@pytest.mark.parametrize("line", LINES)
def test_output_fits_its_schema(line, command, fatbin, trace, analysis, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.zip", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(fatbin, "model/a.fatbin")
        wheel.write(fatbin, "model/b.fatbin")
    files = {"wheel": tmp_path / "model.zip", "folder": tmp_path, "trace": trace, "analysis": analysis}
    words = [word.format(**files) for word in line.split()]
    schema = json.loads(Path(f"docs/schemas/{words[0]}.json").read_text("utf-8"))
    Draft202012Validator.check_schema(schema)
    validator, document = Draft202012Validator(closed(schema)), command.json(*words)
    validator.validate(document)
    assert not validator.is_valid(document | {"errors": None})


def test_each_schema_is_tried():
    assert {line.split()[0] for line in LINES} == {path.stem for path in Path("docs/schemas").iterdir()}
