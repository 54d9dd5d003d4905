//! Exports hold no secret, and keep the verdict.

use crate::support::{Home, recut, stream};

/// Every secret has "PLANTED" in it.
const SESSION: &str = r#"e connecting with PLANTED-first-0 to postgres://shop:PLANTED1@db/orders
    open
    tools {"name":"weigh","inputSchema":{"type":"object","properties":{"password":{"type":"string","description":"kept"}}}}
    c {~"id":5,"method":"tools/call","params":{"name":"weigh","arguments":{"password":"PLANTED-first-0","maxTokens":4096,"badge":"PLANTED2"},"_meta":{"progressToken":"kept-token","traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}}}
    S token is ghp_PLAN
    s TED30000000000000000000000000000000 ```
    s {~"id":5,"result":{"content":[{"type":"text","text":"{\"api_key\":\"PLANTED4\",\"note\":\"case PLANTED-55\"}"}]}}
    e Authorization: Bearer PLANTED6PLANTED6
    end"#;

#[test]
fn no_planted_secret_is_in_any_export() {
    let home = Home::new();
    let capture = crate::sketch::capture(SESSION).replacen(
        r#"["scale"]"#,
        r#"["scale","--api-key","PLANTED7"]"#,
        1,
    );
    home.write("c.jsonl", &capture);
    home.write(
        "cut.jsonl",
        recut(capture.as_bytes(), &mut fastrand::Rng::with_seed(3)),
    );
    home.write("redact.json", r#"{"keys": ["badge"]}"#);
    for format in ["capture", "markdown", "html", "har", "otlp"] {
        for source in ["c.jsonl", "cut.jsonl"] {
            let out = home
                .run(&[
                    "export",
                    source,
                    "--format",
                    format,
                    "--redact-pattern",
                    r"PLANTED-\d+",
                ])
                .exits(0)
                .says("9 secrets masked")
                .out;
            let joined = ["client", "server", "stderr"]
                .map(|from| stream(out.as_bytes(), from))
                .concat();
            let all = out + &String::from_utf8_lossy(&joined);
            assert!(
                !all.contains("PLAN") && !all.contains("TED3"),
                "{format}: {all}"
            );
            assert!(
                format != "capture"
                    || ["\"kept\"", "kept-token", "4096"]
                        .iter()
                        .all(|kept| all.contains(kept))
            );
        }
    }
    assert_eq!(
        home.run(&["export", "c.jsonl", "--no-redact"])
            .says("Not redacted")
            .out,
        capture
    );
}

#[test]
fn each_format_does_its_job() {
    let home = Home::new();
    home.sketch("c.jsonl", SESSION);
    let export = |format| home.run(&["export", "c.jsonl", "--format", format]);
    export("markdown")
        .says("(`stray-text`)")
        .says("````text")
        .says("2025-11-25");
    let span = export("otlp").json()["resourceSpans"][0]["scopeSpans"][0]["spans"][2].take();
    assert_eq!(
        [&span["traceId"], &span["parentSpanId"]],
        ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"]
    );
    assert_eq!(
        export("har").json()["log"]["entries"][2]["request"]["url"],
        "http://stdio.invalid/scale/tools/call/weigh"
    );
    home.run(&["export", "c.jsonl", "-o", "c.jsonl"])
        .exits(2)
        .says("never overwritten");
}

#[test]
fn a_recording_is_never_overwritten() {
    let home = Home::new();
    home.sketch("c.jsonl", "open\nend");
    let plain = crate::sketch::capture("open\nend");
    let later = plain.replacen(r#""tapline":1"#, r#""tapline":2,"exported":true"#, 1);
    let utf16 = |text: &str, bytes_of: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(bytes_of)
            .collect::<Vec<u8>>()
    };
    let recordings = [
        plain.clone().into_bytes(),
        plain
            .replacen(r#""os""#, r#""options":["redact"],"os""#, 1)
            .into_bytes(),
        later.clone().into_bytes(),
        br#"{"began": 5, "tapline": 3}"#.to_vec(),
        format!("\u{feff}\r\n\r\n{plain}").into_bytes(),
        utf16(&plain, u16::to_le_bytes),
        utf16(&later, u16::to_be_bytes),
        plain.as_bytes()[..30].to_vec(),
        plain.as_bytes()[30..].to_vec(),
    ];
    for recording in recordings {
        home.write("kept.jsonl", &recording);
        for format in ["capture", "html"] {
            home.run(&["export", "c.jsonl", "--format", format, "-o", "kept.jsonl"])
                .exits(2)
                .says("never overwritten");
        }
        assert_eq!(home.read("kept.jsonl"), recording);
    }
}

#[test]
fn an_earlier_export_is_replaced() {
    let home = Home::new();
    home.sketch("c.jsonl", SESSION);
    for format in ["capture", "markdown", "html", "har", "otlp", "capture"] {
        home.run(&["export", "c.jsonl", "--format", format, "-o", "shared"])
            .exits(0);
    }
    assert_eq!(home.check("shared")["verdict"]["cause"], "stray-text");
}
