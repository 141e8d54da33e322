//! A client of the Turborepo remote cache API: `GET` and `PUT /v8/artifacts/{key}`.
//!
//! Bodies pass through nameless files, so that memory stays flat and a signature is checked
//! before anything is unpacked. A server that fails once, after one retry, is not asked again.

mod allowance;
mod artifact;
mod connection;
mod endpoint;
mod failure;
mod proxy;
mod uploads;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use subtle::ConstantTimeEq;
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::{Agent, Body, RequestBuilder};

use self::allowance::Allowance;
use self::connection::{Dialer, is_hang_up};
pub use self::endpoint::Endpoint;
use self::failure::{Answer, Failure};
pub use self::uploads::Uploads;
use super::directory::Directory;
use super::entry::Record;
use super::{Fault, Store};
use crate::digest::Digest;

/// Bytes a second. A transfer that falls behind this, by more than the timeout, is given up.
const SLOWEST: u64 = 100_000;
const MAX_REDIRECTS: usize = 3;
const SIGNATURE: &str = "x-artifact-tag";

pub struct Remote {
    endpoint: Endpoint,
    /// The most that one download may take, packed or unpacked.
    limit: u64,
    /// Built on the first miss.
    agent: OnceLock<Result<Agent, String>>,
    /// Set if the run has a deadline.
    allowance: OnceLock<Allowance>,
    gave_up: AtomicBool,
    /// The token may read but not write.
    refuses_uploads: AtomicBool,
}

impl Remote {
    pub fn new(endpoint: Endpoint, limit: u64) -> Self {
        let (gave_up, refuses_uploads) = Default::default();
        Self {
            endpoint,
            limit,
            agent: OnceLock::new(),
            allowance: OnceLock::new(),
            gave_up,
            refuses_uploads,
        }
    }

    pub fn hurry(&self, deadline: Instant) {
        self.allowance.get_or_init(|| Allowance::until(deadline));
    }

    pub fn is_up(&self) -> bool {
        !self.gave_up.load(Ordering::Relaxed)
    }

    /// Sends the pass that `store` holds for `key`.
    fn upload(&self, key: Digest, store: &Directory) -> Result<(), Fault> {
        if !self.is_up() || self.refuses_uploads.load(Ordering::Relaxed) {
            return Ok(());
        }
        let (record, body) = artifact::pack(key, store)?;
        let signature = self.sign(key, &body)?;
        // A server answers only once it has passed the body on to its own storage.
        let patience = self.patience(body.metadata()?.len());
        let url = self.url(key);
        let sent = self.attempt(None, |agent| {
            let mut request = self.address(agent.put(&url));
            if let Some(signature) = signature {
                request = request.header(SIGNATURE, BASE64_STANDARD.encode(signature));
            }
            let request = request
                .content_type("application/octet-stream")
                .header("x-artifact-duration", record.duration.as_millis().to_string())
                .config()
                .proxy(self.endpoint.proxies.of(&url))
                .timeout_send_body(Some(patience))
                .timeout_recv_response(Some(patience))
                .timeout_per_read(Some(patience))
                .build();
            (&body).rewind()?;
            let answer = self.answer(request.send(&body)?)?;
            // A conflict is an entry that some other job sent first.
            if answer.status.is_success() || answer.status == StatusCode::CONFLICT {
                return Ok(());
            }
            Err(Failure::Answer(answer))
        });
        sent.map_err(|failure| match failure {
            Failure::Answer(Answer { status: StatusCode::PAYLOAD_TOO_LARGE, .. }) => {
                Fault::Artifact("an upload was too large for the server")
            }
            Failure::Answer(Answer { status: StatusCode::FORBIDDEN, reason, .. }) => {
                self.refuses_uploads.store(true, Ordering::Relaxed);
                Fault::Forbidden(reason.unwrap_or("set HAN_CACHE_READONLY=1 if that is intended"))
            }
            // Some systems drop the answer of a server that closes on a body which it refuses.
            Failure::Transport(error) if is_hang_up(&error) => {
                Fault::Artifact("the server closed the connection during an upload")
            }
            failure => self.give_up(failure),
        })
    }

    /// The body and its signature, which may be empty. `None` is a miss.
    fn download(
        &self,
        agent: &Agent,
        key: Digest,
        home: &Directory,
        cutoff: Option<Instant>,
    ) -> Result<Option<(File, Vec<u8>)>, Failure> {
        let mut response = self.get(agent, key, cutoff)?;
        if response.status() != StatusCode::OK {
            return match self.answer(response)? {
                Answer { status: StatusCode::NOT_FOUND, .. } => Ok(None),
                answer => Err(Failure::Answer(answer)),
            };
        }
        let signature = response.headers().get(SIGNATURE);
        let signature = signature.and_then(|text| BASE64_STANDARD.decode(text).ok());
        let file = home.scratch()?;
        self.receive(response.body_mut().as_reader().take(self.limit), &file)?;
        Ok(Some((file, signature.unwrap_or_default())))
    }

    /// Follows redirects, as to a CDN. The token goes only to the server's own origin.
    fn get(
        &self,
        agent: &Agent,
        key: Digest,
        cutoff: Option<Instant>,
    ) -> Result<Response<Body>, Failure> {
        let first = self.url(key);
        let (mut url, mut request) = (first.clone(), self.address(agent.get(&first)));
        for _ in 0..=MAX_REDIRECTS {
            let time_left = cutoff.map(|cutoff| cutoff.saturating_duration_since(Instant::now()));
            let config = request.config().proxy(self.endpoint.proxies.of(&url));
            let response = config.timeout_global(time_left).build().call()?;
            let Some(next) = redirect(&url, &response) else { return Ok(response) };
            url = next;
            request = agent.get(&url);
            if url.scheme() == first.scheme() && url.authority() == first.authority() {
                request = self.authorize(request);
            }
        }
        Err(ureq::Error::TooManyRedirects.into())
    }

    /// Reads an answer that holds no pass. A connection is used again only once that is done.
    fn answer(&self, mut response: Response<Body>) -> Result<Answer, Failure> {
        let mut body = Vec::new();
        match self.receive(response.body_mut().as_reader().take(1 << 16), &mut body) {
            // The status stands even if the server closes before the end of its explanation.
            Err(Failure::Transport(error)) if is_hang_up(&error) => {}
            read => read?,
        }
        Ok(Answer::new(response.status(), response.headers(), &body))
    }

    /// Every body is read through here, so that none can keep han waiting by coming slowly.
    fn receive(&self, mut body: impl Read, mut to: impl Write) -> Result<(), Failure> {
        let (started, mut received, mut buffer) = (Instant::now(), 0, vec![0; 1 << 16]);
        while let length @ 1.. = body.read(&mut buffer).map_err(ureq::Error::from)? {
            to.write_all(&buffer[..length])?;
            received += length as u64;
            if started.elapsed() > self.patience(received) {
                return Err(ureq::Error::Timeout(ureq::Timeout::RecvBody).into());
            }
        }
        Ok(())
    }

    /// Makes a request, and once more if its failure may pass before the timeout and `cutoff`.
    fn attempt<T>(
        &self,
        cutoff: Option<Instant>,
        send: impl Fn(&Agent) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let agent = self.agent.get_or_init(|| agent(&self.endpoint));
        let agent = agent.as_ref().map_err(|cause| ureq::Error::Io(io::Error::other(&**cause)))?;
        let result = send(agent);
        let Some(pause) = result.as_ref().err().and_then(Failure::pause) else { return result };
        let is_late = pause > self.endpoint.timeout
            || cutoff.is_some_and(|cutoff| Instant::now() + pause > cutoff);
        if is_late || !self.is_up() {
            return result;
        }
        std::thread::sleep(pause);
        send(agent)
    }

    /// Leaves the server alone from now on, if the failure was its own.
    fn give_up(&self, failure: Failure) -> Fault {
        if let Failure::Other(fault) = failure {
            return fault;
        }
        self.gave_up.store(true, Ordering::Relaxed);
        Fault::Server(format!("{}: {}", self.endpoint.host, failure.describe(&self.endpoint)))
    }

    fn url(&self, key: Digest) -> Uri {
        let url = format!("{}/{key}", self.endpoint.url);
        url.parse().expect("the endpoint's URL was checked, and a key is hexadecimal")
    }

    fn address<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        self.authorize(request.query(self.endpoint.team_parameter(), &self.endpoint.team))
    }

    fn authorize<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.endpoint.authorization {
            Some(value) => request.header("authorization", value),
            None => request,
        }
    }

    fn sign(&self, key: Digest, body: &File) -> io::Result<Option<hmac::Tag>> {
        let Endpoint { team, signature_key, .. } = &self.endpoint;
        let team_id = if self.endpoint.team_parameter() == "teamId" { team } else { "" };
        signature_key.as_ref().map(|secret| artifact::sign(secret, key, team_id, body)).transpose()
    }

    /// The time allowed for a transfer of `length` bytes.
    fn patience(&self, length: u64) -> Duration {
        self.endpoint.timeout + Duration::from_millis(length / (SLOWEST / 1000))
    }
}

impl Store for Remote {
    fn fetch(&self, key: Digest, home: &Directory) -> Result<Option<Record>, Fault> {
        let lookup = self.allowance.get().map(Allowance::begin);
        let cutoff = lookup.as_ref().map(|lookup| lookup.cutoff);
        let found = self.attempt(cutoff, |agent| self.download(agent, key, home, cutoff));
        drop(lookup);
        let found = found.map_err(|failure| self.give_up(failure))?;
        let Some((body, signature)) = found else { return Ok(None) };
        if let Some(expected) = self.sign(key, &body)?
            && bool::from(expected.as_ref().ct_ne(&signature))
        {
            return Err(Fault::Artifact("ignored an entry whose signature is missing or wrong"));
        }
        artifact::unpack(key, &body, home, self.limit).map(Some)
    }
}

/// Where the answer to a request for `url` sends the client, if it does.
fn redirect(url: &Uri, response: &Response<Body>) -> Option<Uri> {
    let location =
        response.headers().get("location").filter(|_| response.status().is_redirection());
    let (location, scheme, host) = (location?.to_str().ok()?, url.scheme()?, url.authority()?);
    let dir = url.path().rsplit_once('/')?.0;
    let whole = match location {
        _ if location.starts_with("http://") || location.starts_with("https://") => location.into(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{host}{location}"),
        _ => format!("{scheme}://{host}{dir}/{location}"),
    };
    whole.parse().ok()
}

fn agent(endpoint: &Endpoint) -> Result<Agent, String> {
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, and builds far faster")]
    let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
    let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    if let Some(path) = endpoint.authorities.as_ref()
        && endpoint.url.starts_with("https")
    {
        let pem = fs_err::read(path).map_err(|error| format!("SSL_CERT_FILE: {error}"))?;
        let certificates = ureq::tls::parse_pem(&pem).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        });
        tls = tls.root_certs(RootCerts::from(certificates));
    }
    let timeout = Some(endpoint.timeout);
    let config = Agent::config_builder()
        .user_agent(concat!("han/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.build())
        .http_status_as_error(false)
        // Each request names its own proxy. Following a redirect would turn an upload into a GET.
        .proxy(None)
        .max_redirects(0)
        .max_idle_connections(32)
        .max_idle_connections_per_host(32)
        .timeout_resolve(timeout)
        .timeout_connect(timeout)
        .timeout_send_request(timeout)
        .timeout_recv_response(timeout)
        .timeout_per_read(timeout)
        .timeout_per_write(timeout)
        .build();
    Ok(Agent::with_parts(config.clone(), Dialer::new(config), DefaultResolver::default()))
}
