//! Headless Chromium, driven through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

const OPTIONS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                       --disable-component-update --disable-sync --window-size=1400,900 --remote-debugging-pipe";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    /// Exceptions, refusals of the page's policy, dialogs, and requests for anything but the page.
    pub incidents: Vec<Value>,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        // Its sandbox does not start as root.
        let line = format!(
            "exec chromium {OPTIONS} $([ $(id -u) = 0 ] && echo --no-sandbox) \"$0\" 3<&0 4>&1 >/dev/null 2>&1"
        );
        let mut command = Command::new("sh");
        command.args(["-c", &line, &format!("--user-data-dir={}", page.with_extension("profile").display())]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: Value::Null, calls: 0, incidents: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        browser.session =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].clone();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        browser.wait("document.querySelector('#overview:not([hidden]) .tile')");
        browser
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": parameters});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_mut().unwrap(), "{request}\0").expect("chromium is installed");
        loop {
            let mut text = Vec::new();
            self.replies.read_until(0, &mut text).unwrap();
            let reply: Value =
                serde_json::from_slice(text.strip_suffix(b"\0").expect("chromium is installed")).unwrap();
            match reply["method"].as_str() {
                None => return reply.get("result").unwrap_or_else(|| panic!("{method}: {reply}")).clone(),
                Some("Network.requestWillBeSent") if reply["params"]["type"] == "Document" => {}
                Some("Runtime.exceptionThrown" | "Log.entryAdded" | "Network.requestWillBeSent") => {
                    self.incidents.push(reply)
                }
                Some("Page.javascriptDialogOpening") => panic!("{reply}"),
                Some(_) => {}
            }
        }
    }

    pub fn value(&mut self, expression: &str) -> Value {
        let reply = self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].clone()
    }

    pub fn wait(&mut self, condition: &str) {
        for _ in 0..1200 {
            if self.value(&format!("Boolean({condition})")) == true {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        panic!("{condition} never holds: {:?}", self.incidents);
    }

    /// Of each element that fits, with single spaces.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = format!(
            "[...document.querySelectorAll({selector:?})].map(one => one.innerText.trim().replace(/\\s+/g, ' '))"
        );
        serde_json::from_value(self.value(&texts)).unwrap()
    }

    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            "Tab" => (9, ""),
            _ => (0, if key.len() == 1 { key } else { "" }),
        };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code}),
            );
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// The first element that fits and holds `text`.
    pub fn click(&mut self, selector: &str, text: &str) {
        let found =
            format!("[...document.querySelectorAll({selector:?})].find(one => one.textContent.includes({text:?}))");
        let place = self.value(&format!("{found}.getBoundingClientRect().toJSON()"));
        let [x, y] = ["x", "y"].map(|axis| place[axis].as_f64().unwrap() + 6.0);
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}
