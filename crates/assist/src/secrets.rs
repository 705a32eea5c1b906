//! Which files usually hold secrets. They reach neither a model nor the index.

use bstr::ByteSlice;
use docent_error::Result;
use docent_git::Git;
use std::path::{Component, Path, PathBuf};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".dockercfg",
    ".dev.vars", "credentials", "kubeconfig", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519",
];
#[rustfmt::skip]
const EXTENSIONS: &[&str] =
    &["env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "gpg", "tfvars", "tfstate"];
const FOLDERS: &[&str] = &[".ssh", ".gnupg", ".aws", ".kube", ".docker", ".secrets"];
/// With one of the `DATA` extensions. `secrets.rs` is code.
const STEMS: &[&str] = &["secret", "secrets", "credentials", "service-account"];
const DATA: &[&str] = &["json", "yml", "yaml", "toml", "ini", "txt", "properties", "xml"];
/// Endings that are put after a file's own name, on a backup or on another form of it.
const COPIES: &[&str] = &["bak", "backup", "orig", "old", "save", "swp", "tmp", "local", "json"];

/// Why the file at `path`, from the root of `git`, is kept back. If git cannot say, that is an error.
pub fn in_path(path: &[u8], git: Option<&Git>) -> Result<Option<&'static str>> {
    if has_secret_name(&path.to_str_lossy()) {
        return Ok(Some("files of this name usually hold secrets"));
    }
    let Some((git, inside)) = git.and_then(|git| Some((git, inside(path, git)?))) else { return Ok(None) };
    Ok(git.attributes(inside.as_os_str().as_encoded_bytes())?.filtered.then_some("it is under a git filter"))
}

/// A patch can name a file anywhere, and git only answers for its own.
pub fn inside(path: &[u8], git: &Git) -> Option<PathBuf> {
    let given = path.to_path_lossy();
    let inside = given.strip_prefix(&git.repo.root).unwrap_or(&given);
    let is_plain = inside.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    (is_plain && inside != Path::new("")).then(|| inside.into())
}

pub fn in_content(content: &[u8]) -> Option<&'static str> {
    let opens_key = |at: usize| {
        let label = content[at..].lines().next().unwrap_or_default();
        label[..label.len().min(50)].contains_str(" PRIVATE KEY")
    };
    content.find_iter(concat!("-----", "BEGIN ")).any(opens_key).then_some("it holds a private key")
}

fn has_secret_name(path: &str) -> bool {
    let path = path.to_lowercase();
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.next().unwrap_or_default().trim_matches(['~', '#']);
    let mut names = std::iter::successors(Some(name), |name| {
        name.rsplit_once('.').filter(|(_, ending)| COPIES.contains(ending)).map(|(original, _)| original)
    });
    names.any(is_secret_file) || parts.any(|folder| FOLDERS.contains(&folder))
}

fn is_secret_file(name: &str) -> bool {
    let (stem, extension) =
        (name.split('.').next().unwrap_or_default(), name.rsplit_once('.').map_or("", |(_, end)| end));
    [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
        || NAMES.contains(&name)
        || EXTENSIONS.contains(&extension)
        || ((STEMS.contains(&stem) || stem.starts_with("client_secret")) && DATA.contains(&extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_code_about_them() {
        for path in [".env", "a/.env.local", "prod.env", "TLS.KEY", "id_rsa", ".aws/config", "secrets.prod.yaml"] {
            assert!(has_secret_name(path), "{path}");
        }
        for path in [".env~", "prod.env.bak", "a.tfstate.backup", "a.tfvars.json", "client_secret_1.example.com.json"] {
            assert!(has_secret_name(path), "{path}");
        }
        for path in ["package.json", "env.json", "main.rs.orig", &".bak".repeat(100_000)] {
            assert!(!has_secret_name(path), "{path}");
        }
        for path in ["env.rs", "src/secrets.rs", "key", "keys.rs", "id_rsa.pub", "env/main.py", "credentials.go"] {
            assert!(!has_secret_name(path), "{path}");
        }
    }
}
