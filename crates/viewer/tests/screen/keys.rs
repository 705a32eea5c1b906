//! The table of keys, and the page of the docs that is made from it.

use docent_protocol::keys::{Binding, GROUPS, Scope};

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|(_, bindings)| *bindings)
}

#[test]
fn no_key_means_two_things() {
    for walk in [true, false] {
        let in_scope = bindings().filter(|binding| binding.scope.covers(walk));
        let mut keys: Vec<_> = in_scope.flat_map(|binding| binding.keys).collect();
        keys.sort();
        assert_eq!(keys.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}

/// `UPDATE_DOCS=1 cargo test --workspace` writes the tables afresh.
#[test]
fn the_docs_have_the_table_of_keys() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/keys.md");
    let page = std::fs::read_to_string(path).unwrap();
    let mut wanted = page.split("\n## ").next().unwrap().to_owned();
    for (name, bindings) in GROUPS {
        wanted += &format!("\n## {name}\n\n| Keys | In | What it does | Action |\n|---|---|---|---|\n");
        for binding in *bindings {
            let scope = match binding.scope {
                Scope::Both => "both",
                Scope::Walk => "walk",
                Scope::Change => "change",
                Scope::Summary => "summary",
            };
            let action = serde_json::to_string(&binding.action).unwrap().replace('"', "`");
            wanted += &format!("| `{}` | {scope} | {} | {action} |\n", binding.keys.join("` `"), binding.help);
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, wanted).unwrap();
    } else {
        assert_eq!(page, wanted);
    }
}
