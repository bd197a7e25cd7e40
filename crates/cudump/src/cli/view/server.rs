//! Serves the page on the loopback interface, to whoever has its address.

use std::io::{self, Cursor};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use cudump_core::ordered::STACK_SIZE;
use sha2::{Digest, Sha256};
use tiny_http::{Header, Method, Request, Response};

use crate::explorer::page::{self, Part};

const HEADERS: [(&str, &str); 5] = [
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Content-Security-Policy", "frame-ancestors 'none'"),
];

type Reply = Response<Cursor<Vec<u8>>>;

pub struct Server {
    http: tiny_http::Server,
    pub port: u16,
    token: String,
    /// Other users can read the command line that starts a browser, so that has a token which works only once.
    ticket: String,
    is_ticket_valid: AtomicBool,
}

impl Server {
    /// Port 0 is any that is free.
    pub fn listen(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let port = listener.local_addr()?.port();
        let http = tiny_http::Server::from_listener(listener, None).map_err(io::Error::other)?;
        Ok(Self {
            http,
            port,
            token: random_token()?,
            ticket: random_token()?,
            is_ticket_valid: AtomicBool::new(false),
        })
    }

    pub fn address(&self) -> String {
        format!("http://{}:{}/{}/", Ipv4Addr::LOCALHOST, self.port, self.token)
    }

    /// It leads to the other once.
    pub fn address_for_one_visit(&self) -> String {
        self.is_ticket_valid.store(true, Ordering::SeqCst);
        format!("http://{}:{}/{}/", Ipv4Addr::LOCALHOST, self.port, self.ticket)
    }

    /// Each part is made on a thread of its own, so a slow one holds up no other. Returns only if listening fails.
    pub fn serve(&self, part_named: impl Fn(&str) -> Option<Part> + Sync) -> io::Error {
        let part_named = &part_named;
        thread::scope(|scope| {
            loop {
                let request = match self.http.recv() {
                    Ok(request) => request,
                    Err(error) => return error,
                };
                match self.admit(&request) {
                    Err(refusal) => send(request, refusal),
                    Ok(name) if name.is_empty() => send(request, content(page::without_parts().into(), "text/html")),
                    Ok(name) => {
                        let answer = move || match part_named(&name) {
                            Some(Part(packed)) => send(request, content(packed, "application/zlib")),
                            None => send(request, empty(404)),
                        };
                        // A request that is dropped is answered with an error.
                        let _ = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, answer);
                    }
                }
            }
        })
    }

    /// The name of the part that it may have, or the answer in its place.
    fn admit(&self, request: &Request) -> Result<String, Reply> {
        let hosts = Vec::from_iter(request.headers().iter().filter(|header| header.field.equiv("Host")));
        if !matches!(hosts[..], [host] if is_loopback(host.value.as_str())) {
            return Err(empty(403));
        }
        let path = request.url().strip_prefix('/').filter(|_| *request.method() == Method::Get);
        match path.and_then(|path| path.split_once('/')) {
            Some((token, name)) if is_same(token, &self.token) => Ok(name.into()),
            Some((ticket, ""))
                if is_same(ticket, &self.ticket) && self.is_ticket_valid.swap(false, Ordering::SeqCst) =>
            {
                Err(empty(303).with_header(header("Location", &format!("/{}/", self.token))))
            }
            _ => Err(empty(404)),
        }
    }
}

/// Any other name may be one that a web site has pointed here. The port is free, since a tunnel may change it.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// By their hashes, so that the time does not tell how much of a guess was right.
fn is_same(guess: &str, secret: &str) -> bool {
    Sha256::digest(guess) == Sha256::digest(secret)
}

fn random_token() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("our headers are ASCII")
}

fn empty(status: u16) -> Reply {
    Response::from_data(Vec::new()).with_status_code(status)
}

fn content(bytes: Vec<u8>, kind: &str) -> Reply {
    Response::from_data(bytes).with_header(header("Content-Type", kind)).with_chunked_threshold(usize::MAX)
}

fn send(request: Request, reply: Reply) {
    // A browser that has gone elsewhere needs no answer.
    let _ = request.respond(HEADERS.iter().fold(reply, |reply, (name, value)| reply.with_header(header(name, value))));
}

#[cfg(test)]
#[test]
fn the_address_for_the_browser_works_once() {
    let server = Server::listen(0).unwrap();
    let visit = || {
        let request = tiny_http::TestRequest::new().with_path(&format!("/{}/", server.ticket));
        server.admit(&request.with_header(header("Host", "localhost")).into()).err().unwrap().status_code().0
    };
    assert_eq!(visit(), 404);
    assert!(!server.address_for_one_visit().contains(&server.token));
    assert_eq!([visit(), visit()], [303, 404]);
}
