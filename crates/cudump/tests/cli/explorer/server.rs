//! `cudump view`, and whom it answers.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use super::browser::Browser;
use super::{NAMES, Served, assert_at, library_with_a_new_stub, open_kernel, shapes_with_source, unpack};
use crate::run::{Folder, SAMPLE};
use crate::tuning::assert_error;

impl Served {
    /// The host with its port, and the token.
    fn place(&self) -> (&str, &str) {
        self.address.strip_prefix("http://").unwrap().strip_suffix('/').unwrap().split_once('/').unwrap()
    }

    /// The status and the body. `head` has the request's first line, and any headers.
    fn ask(&self, head: &str) -> (u16, Vec<u8>) {
        let (mut stream, mut reply) = (TcpStream::connect(self.place().0).unwrap(), Vec::new());
        write!(stream, "{head}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_end(&mut reply).unwrap();
        let body = memchr::memmem::find(&reply, b"\r\n\r\n").unwrap() + 4;
        (String::from_utf8_lossy(&reply[9..12]).parse().unwrap(), reply[body..].into())
    }

    fn get(&self, path: &str, host: &str) -> (u16, Vec<u8>) {
        self.ask(&format!("GET {path} HTTP/1.1\r\nHost: {host}"))
    }
}

#[test]
fn only_the_token_and_a_local_name_get_anything() {
    let folder = shapes_with_source();
    let (served, other) = (Served::new(&folder, "--source"), Served::new(&folder, ""));
    let (host, token) = served.place();
    assert!(host.starts_with("127.0.0.1:") && token.len() == 32 && token != other.place().1);
    for local in [host, "localhost:9", "[::1]:9", "localhost"] {
        let (status, page) = served.get(&format!("/{token}/"), local);
        assert!(status == 200 && page.starts_with(b"<!doctype html>"), "{local}");
    }
    for foreign in ["example.test", "127.0.0.1.example.test:80", "localhost@example.test", ""] {
        assert_eq!(served.get(&format!("/{token}/index"), foreign), (403, vec![]), "{foreign}");
    }
    assert_eq!(served.ask(&format!("GET /{token}/index HTTP/1.0")), (403, vec![]));
    assert_eq!(served.ask(&format!("POST /{token}/index HTTP/1.1\r\nHost: {host}")), (404, vec![]));
    let strangers =
        ["/".into(), "/index".into(), "//index".into(), format!("/{}/", &token[1..]), format!("/{}/", other.place().1)];
    let absent = ["input", "shapes.cu", "../input", "code/../../input", "code/4", "code/-1", "kernels/5", "timeline/0"];
    for path in strangers.into_iter().chain(absent.map(|name| format!("/{token}/{name}"))) {
        assert_eq!(served.get(&path, host), (404, vec![]), "{path}");
    }
}

#[test]
fn source_is_served_only_from_under_the_root() {
    let folder = shapes_with_source();
    std::fs::create_dir(folder.path("root")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("../shapes.cu", folder.path("root/shapes.cu")).unwrap();
    for (options, has_text) in [("", false), ("--source-root root", false), ("--source-root .", true)] {
        let served = Served::new(&folder, &format!("-k nested {options}"));
        let (host, token) = served.place();
        let code = unpack(&served.get(&format!("/{token}/code/0"), host).1);
        assert_eq!(
            (code["sass"].as_array().unwrap().len(), code.to_string().contains("row_sums[row]")),
            (41, has_text)
        );
    }
}

#[test]
fn nothing_is_served_of_nothing() {
    let (folder, taken) = (Folder::with_input(SAMPLE), TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    assert_error(folder.run("view absent"), "absent");
    assert_error(folder.run("view input --arch 70"), "there is no machine code for sm_70");
    assert_error(folder.run(&format!("view input --port {}", taken.local_addr().unwrap().port())), "cannot listen");
}

#[test]
#[ignore = "needs chromium"]
fn every_kernel_is_served_and_a_link_to_nothing_says_so() {
    let folder = Folder::with_input(&library_with_a_new_stub());
    let (served, mut browser) = (Served::new(&folder, ""), Browser::start());
    browser.visit(&served.address, "#totals.complete");
    browser.wait_for(".measured");
    assert_eq!(browser.texts(NAMES), ["gemm", "gemm"]);
    open_kernel(&mut browser, "gemm");
    browser.wait_for("#verdicts");
    let id = browser.value("new URLSearchParams(location.hash.slice(1)).get('kernel')").as_str().unwrap().to_owned();
    browser.click("#siblings a", "sm_86");
    browser.wait_for_text("#figures", "a stub");
    assert_eq!(browser.texts("#sass .mnemonic"), ["EXIT"]);

    browser.visit(&format!("{}#kernel={id}&at=0010", served.address), "#sass .row");
    assert_eq!(browser.texts("#siblings [aria-current]"), ["sm_80"]);
    assert_at(&mut browser, "0010 ");
    for (place, message) in [
        (format!("kernel={id}&at=0018"), "This kernel has no instruction at 0018."),
        (format!("kernel={id}&target=sm_90"), "for sm_90 here."),
        ("kernel=<b>".into(), "There is no kernel with the ID <b> here."),
        ("profile=0".into(), "There is no profile 0 here."),
    ] {
        browser.visit(&format!("{}#{place}", served.address), "#missing:not([hidden])");
        browser.wait_for_text("#missing", message);
    }
}
