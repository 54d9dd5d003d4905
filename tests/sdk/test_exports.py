"""Exports are valid for their own tools."""

import base64
import json
import os
import shutil

import pytest
from conftest import HERE, SERVERS, TAPLINE, run, visit, wrap
from google.protobuf import json_format
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData


@pytest.fixture
def session(home):
    visit("py1", *wrap(home), *SERVERS["py1"])


def test_har_passes_its_validator(session):
    validate = 'require("har-validator").har(JSON.parse(require("fs").readFileSync(0))).then((har) => console.log(har.log.entries.length))'
    har = run(TAPLINE, "export", "--format", "har")
    assert int(run("node", "--input-type=commonjs", "-e", validate, input=har, cwd=HERE)) > 8


def test_otlp_fits_the_protocol_buffers(session):
    traces = json.loads(run(TAPLINE, "export", "--format", "otlp"))
    # OTLP's JSON has ids in hex, where that of protocol buffers has base64.
    for span in traces["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
    spans = json_format.ParseDict(traces, TracesData()).resource_spans[0].scope_spans[0].spans
    by_name = {span.name: span for span in spans}
    assert by_name["elicitation/create"].parent_span_id == by_name["tools/call buy"].span_id
    assert all(len(span.trace_id) == 16 and span.end_time_unix_nano >= span.start_time_unix_nano for span in spans)


def test_traffic_stays_text_in_a_browser(tmp_path):
    markup = "</pre></summary><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
    run(TAPLINE, "wrap", "--name", markup, "--", "echo", markup, input="")
    run(TAPLINE, "export", "-o", tmp_path / "page.html")
    offline = [
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    browser = [
        shutil.which("chromium"),
        "--headless",
        "--disable-gpu",
        f"--user-data-dir={tmp_path / 'profile'}",
        *offline,
    ]
    page = run(*browser, *["--no-sandbox"] * (os.geteuid() == 0), "--dump-dom", (tmp_path / "page.html").as_uri())
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<img" not in page
