//! Which files usually hold secrets. They reach neither a model nor the index.

use bstr::ByteSlice;
use docent_error::Result;
use docent_git::Git;
use std::path::{Component, Path, PathBuf};

#[rustfmt::skip]
const SECRET_NAMES: &[&str] = &[
    ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".dockercfg",
    ".dev.vars", "credentials", "kubeconfig", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519",
];
#[rustfmt::skip]
const SECRET_EXTENSIONS: &[&str] =
    &["env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "gpg", "tfvars", "tfstate"];
const SECRET_FOLDERS: &[&str] = &[".ssh", ".gnupg", ".aws", ".kube", ".docker", ".secrets"];
/// These name a secret only together with one of [`DATA_EXTENSIONS`], because a file such as `secrets.rs` is code.
const SECRET_STEMS: &[&str] = &["secret", "secrets", "credentials", "service-account"];
const DATA_EXTENSIONS: &[&str] = &["json", "yml", "yaml", "toml", "ini", "txt", "properties", "xml"];
/// Extensions that are added after a file's whole name, on a backup or on another form of it.
const COPY_EXTENSIONS: &[&str] = &["bak", "backup", "orig", "old", "save", "swp", "tmp", "local", "json"];

/// The reason to withhold a file, judged by its name and its git attributes. `path` is relative to the root of `git`.
/// If the attributes cannot be read, the result is an error, so that the file is not let through unchecked.
pub fn reason_for_path(path: &[u8], git: Option<&Git>) -> Result<Option<&'static str>> {
    if has_secret_name(&path.to_str_lossy()) {
        return Ok(Some("files of this name usually hold secrets"));
    }
    // Tools such as git-crypt use a filter to keep a file encrypted in git and readable on disk.
    if let Some(git) = git
        && let Some(relative) = relative_path(path, git)
        && git.load_attributes(relative.as_os_str().as_encoded_bytes())?.filtered
    {
        return Ok(Some("it is under a git filter"));
    }
    Ok(None)
}

/// `path` relative to the repository's root, or `None` if it lies outside. A patch can name a file anywhere, and git
/// answers only for those inside.
pub fn relative_path(path: &[u8], git: &Git) -> Option<PathBuf> {
    let given = path.to_path_lossy();
    let relative = given.strip_prefix(&git.repo.root).unwrap_or(&given);
    let stays_inside = relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if stays_inside && relative != Path::new("") { Some(relative.into()) } else { None }
}

/// The reason to withhold a file, judged by its content.
pub fn reason_for_content(content: &[u8]) -> Option<&'static str> {
    let opens_key = |at: usize| {
        let label = content[at..].lines().next().unwrap_or_default();
        label[..label.len().min(50)].contains_str(" PRIVATE KEY")
    };
    // The marker is written in two pieces so that this file is not itself taken for a key.
    content.find_iter(concat!("-----", "BEGIN ")).any(opens_key).then_some("it holds a private key")
}

fn has_secret_name(path: &str) -> bool {
    let path = path.to_lowercase();
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.next().unwrap_or_default().trim_matches(['~', '#']);
    is_secret_file_or_copy(name) || parts.any(|folder| SECRET_FOLDERS.contains(&folder))
}

fn is_secret_file_or_copy(mut name: &str) -> bool {
    while !is_secret_file(name) {
        match name.rsplit_once('.') {
            Some((original, extension)) if COPY_EXTENSIONS.contains(&extension) => name = original,
            _ => return false,
        }
    }
    true
}

fn is_secret_file(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
        || SECRET_NAMES.contains(&name)
        || SECRET_EXTENSIONS.contains(&extension)
        || ((SECRET_STEMS.contains(&stem) || stem.starts_with("client_secret")) && DATA_EXTENSIONS.contains(&extension))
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
