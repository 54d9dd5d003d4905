//! Deleting captures one by one, and bounding the store.

use std::fs;

use crate::sketch;
use crate::support::{Home, column};

/// A home with a capture of about 600 KB for each name, each written later than the one before.
fn home_with(names: &[&str]) -> Home {
    let home = Home::new();
    fs::create_dir(home.path("captures")).unwrap();
    let capture = sketch::capture(&format!("open\ne {}\nend", "word ".repeat(120_000)));
    for (age, name) in (1..).zip(names.iter().rev()) {
        let path = home.path(&format!("captures/{name}.jsonl"));
        fs::write(&path, &capture).unwrap();
        let written = std::time::SystemTime::now() - std::time::Duration::from_secs(60 * age);
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_modified(written).unwrap();
    }
    home
}

fn names(home: &Home) -> Vec<String> {
    let listed = column(&home.tapline("ls --format json").json(), "name");
    let mut names: Vec<String> = listed
        .iter()
        .map(|it| it.as_str().unwrap().into())
        .collect();
    names.sort();
    names
}

#[test]
fn rm_takes_whole_names_and_deletes_nothing_if_one_is_wrong() {
    let home = home_with(&["first", "second", "third"]);
    home.write("labels.json", r#"{"third": "the leak"}"#);
    home.sketch("elsewhere.jsonl", "open");

    home.tapline("rm first sec")
        .exits(2)
        .says("no capture named \"sec\"");
    home.tapline("rm elsewhere.jsonl").exits(2);
    assert_eq!(names(&home), ["first", "second", "third"]);

    home.tapline("check 'the leak'").exits(0);
    home.tapline("rm first 'the leak'")
        .exits(0)
        .says("Deleted third");
    assert_eq!(names(&home), ["second"]);
    assert!(!home.read_text("labels.json").contains("leak"));
}

#[test]
fn a_limit_holds_from_each_recording_on_and_spares_what_is_named() {
    let home = home_with(&["a-named", "b-old", "c-new"]);
    home.write("labels.json", r#"{"a-named": "keep"}"#);
    let record = || {
        home.run(&[
            "wrap",
            "--name",
            "z",
            "--",
            crate::support::TAPLINE,
            "--version",
        ])
    };
    record();
    assert_eq!(names(&home).len(), 4);

    home.tapline("prune --limit 500")
        .exits(2)
        .says("1 MB or more");
    home.write("store.json", r#"{"max_bytes": 1500000, "later": 1}"#);
    record();
    assert_eq!(names(&home)[..2], ["a-named", "c-new"]);

    home.tapline("prune --limit 500MB")
        .exits(0)
        .says("now 500 MB.");
    home.tapline("prune --limit none").exits(0);
    assert_eq!(
        home.read_text("store.json").replace([' ', '\n'], ""),
        r#"{"later":1}"#
    );
}
