//! Connections to the target, with TLS where it is built in.

use std::error::Error;

use anyhow::Result;
use hyper::Uri;

use super::route::Route;

/// Opens connections, and adds TLS for an https URL.
#[cfg(feature = "tls")]
pub type Connector = hyper_rustls::HttpsConnector<Route>;

/// A connector for URLs of this one's scheme. Certificates are loaded only for https.
#[cfg(feature = "tls")]
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with no more than a C compiler"
)]
pub fn to(url: &Uri) -> Result<Connector> {
    use anyhow::Context;
    use hyper_rustls::ConfigBuilderExt;

    let config = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    )
    .with_safe_default_protocol_versions()?;
    let config = if url.scheme_str() == Some("https") {
        config
            .with_native_roots()
            .context("cannot load the trusted certificates")?
    } else {
        config.with_root_certificates(rustls::RootCertStore::empty())
    };
    let builder =
        hyper_rustls::HttpsConnectorBuilder::new().with_tls_config(config.with_no_client_auth());
    Ok(builder.https_or_http().enable_http1().wrap_connector(Route))
}

/// Opens plain connections.
#[cfg(not(feature = "tls"))]
pub type Connector = Route;

/// A connector for http URLs.
#[cfg(not(feature = "tls"))]
pub fn to(_: &Uri) -> Result<Connector> {
    Ok(Route)
}

/// Whether a failure to connect came after the TCP connection stood, and so in the TLS handshake.
pub fn is_tls_failure(error: &dyn Error) -> bool {
    // The TCP connector's failures have a type of their own, and the handshake's are I/O errors.
    error
        .source()
        .is_some_and(|source| source.is::<std::io::Error>())
}

/// The innermost words of an error, which are the ones that say something.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}
