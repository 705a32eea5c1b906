//! The address of a remote repository, checked so that git cannot take it for an option or a command.

use docent_error::{Error, Result};
use std::fmt;
use url::{Host, Url};

/// It never holds a password, so it is safe to put in an argument list or a reply.
#[derive(Clone, Debug, PartialEq)]
pub struct RemoteUrl {
    text: String,
    /// Set for HTTP and HTTPS, where a token can be used.
    web: Option<Url>,
}

/// Whether a secret sent to `url` is hidden from the network.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

impl RemoteUrl {
    /// For an address that a caller gave. Errors do not repeat it, since it may hold a token.
    pub fn parse(text: &str) -> Result<Self> {
        if Url::parse(text.trim()).is_ok_and(|url| url.password().is_some()) {
            return Err(Error::invalid("the repository's URL holds a password")
                .hint("Leave it out, and save it with `docent repo authorize URL`."));
        }
        Self::without_login(text)
    }

    /// For an address from git's configuration. Any password is dropped, and so is an HTTP user name, which is often a
    /// token.
    pub fn without_login(text: &str) -> Result<Self> {
        let text = text.trim();
        let refused = || {
            Error::invalid("that is not a repository's URL")
                .hint("Write https://HOST/PATH, ssh://HOST/PATH, USER@HOST:PATH or an absolute path.")
        };
        if text.starts_with('-') || text.contains(char::is_control) {
            return Err(refused());
        }
        if !text.contains("://") {
            // `transport::address` would have git run a program.
            let is_ssh = text.split_once(':').is_some_and(|(host, path)| !host.contains('/') && !path.starts_with(':'));
            let is_known = is_ssh || std::path::Path::new(text).is_absolute();
            return if is_known { Ok(RemoteUrl { text: text.into(), web: None }) } else { Err(refused()) };
        }
        let mut url = Url::parse(text).map_err(|_| refused())?;
        if url.password().is_some() {
            url.set_password(None).map_err(|()| refused())?;
        }
        match url.scheme() {
            "http" | "https" => {
                url.set_username("").map_err(|()| refused())?;
                url.set_query(None);
                url.set_fragment(None);
                Ok(RemoteUrl { text: url.as_str().trim_end_matches('/').into(), web: Some(url) })
            }
            "ssh" | "git" | "file" => Ok(RemoteUrl { text: url.into(), web: None }),
            _ => Err(refused()),
        }
    }

    /// The addresses under which to save the token of a platform or a host. A server on loopback gets two, since it may
    /// speak either HTTP or HTTPS.
    pub fn of_platform(platform: &str) -> Result<Vec<Self>> {
        let platform = platform.trim().to_lowercase();
        let host = match platform.as_str() {
            "github" => "github.com",
            "gitlab" => "gitlab.com",
            "gitee" => "gitee.com",
            "bitbucket" => "bitbucket.org",
            host => host,
        };
        let is_host = (host.contains(['.', ':']) || host == "localhost") && !host.contains(['/', '\\', '@', '?', '#']);
        let url = match Url::parse(&format!("https://{host}")) {
            Ok(url) if is_host => url,
            _ => {
                return Err(Error::invalid("unknown platform")
                    .hint("Give github, gitlab, gitee, bitbucket, or a host name such as git.example.com."));
            }
        };
        let schemes = if is_loopback(&url) { &["https", "http"][..] } else { &["https"] };
        schemes.iter().map(|scheme| Self::parse(&format!("{scheme}://{host}"))).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The address without `.git` at its end, so that both spellings name one repository.
    pub fn identity(&self) -> &str {
        self.text.trim_end_matches('/').trim_end_matches(".git")
    }

    pub fn name(&self) -> &str {
        self.identity().rsplit(['/', ':', '\\']).next().unwrap_or_default()
    }

    pub fn web(&self) -> Option<&Url> {
        self.web.as_ref()
    }

    /// The address, if a token may be sent to it.
    pub(super) fn for_token(&self) -> Result<&Url> {
        self.web().filter(|url| is_private(url)).ok_or_else(|| {
            Error::invalid("a token is only sent over https, or to this machine")
                .hint("Use the repository's https URL.")
        })
    }
}

impl fmt::Display for RemoteUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_pass() {
        for good in ["https://example.com/a/b.git", "git@example.com:a/b.git", "ssh://git@example.com/a/b"] {
            let url = RemoteUrl::parse(good).unwrap();
            assert_eq!((url.as_str(), url.name()), (good, "b"));
        }
        for bad in ["", "--upload-pack=x", "ext::sh -c x", "odd://example.com/a", "a/b", "https://u:p@example.com/a"] {
            assert!(RemoteUrl::parse(bad).is_err(), "{bad}");
        }
        assert_eq!(
            RemoteUrl::without_login("https://t:u@example.com/a?k=v").unwrap().as_str(),
            "https://example.com/a"
        );
    }

    #[test]
    fn a_token_needs_tls_or_loopback() {
        let takes_token = |text| RemoteUrl::parse(text).unwrap().for_token().is_ok();
        assert!(["https://example.com/a", "http://localhost:1/a", "http://[::1]/a"].into_iter().all(takes_token));
        assert!(!["http://example.com/a", "http://localhost.example.com/a", "h:a"].into_iter().any(takes_token));
    }
}
