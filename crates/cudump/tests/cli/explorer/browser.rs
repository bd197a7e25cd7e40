//! Headless Chromium, driven through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const OPTIONS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                       --disable-component-update --disable-sync --remote-debugging-pipe";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    /// The page's address without its fragment. Its parts lie below that.
    page: String,
    _profile: TempDir,
    /// Exceptions, refusals of the page's policy, dialogs, and requests for anything but the page.
    incidents: Vec<Value>,
}

impl Browser {
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        // Its sandbox does not start as root.
        let line = format!(
            "exec chromium {OPTIONS} $([ $(id -u) = 0 ] && echo --no-sandbox) \"$0\" 3<&0 4>&1 >/dev/null 2>&1"
        );
        let mut command = Command::new("sh");
        command.args(["-c", &line, &format!("--user-data-dir={}", profile.path().display())]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let (session, calls, page, incidents) = Default::default();
        let mut browser = Self { process, replies, session, calls, page, _profile: profile, incidents };
        browser.call(
            "Browser.grantPermissions",
            json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}),
        );
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        browser.session =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].clone();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser.resize(1600, 1000);
        browser
    }

    /// Loads it afresh, and waits for an element.
    pub fn visit(&mut self, address: &str, selector: &str) {
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.wait("location.href === 'about:blank'");
        self.page = address.split('#').next().unwrap().into();
        self.call("Page.navigate", json!({"url": address}));
        self.wait_for(selector);
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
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
                Some("Network.requestWillBeSent") if self.is_own(&reply["params"]["request"]["url"]) => {}
                Some("Runtime.exceptionThrown" | "Log.entryAdded" | "Network.requestWillBeSent") => {
                    self.incidents.push(reply)
                }
                Some("Page.javascriptDialogOpening") => panic!("{reply}"),
                Some(_) => {}
            }
        }
    }

    fn is_own(&self, address: &Value) -> bool {
        address
            .as_str()
            .is_some_and(|address| ["about:", "data:", &self.page].iter().any(|own| address.starts_with(own)))
    }

    pub fn value(&mut self, expression: &str) -> Value {
        let reply = self
            .call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true, "awaitPromise": true}));
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].clone()
    }

    pub fn wait(&mut self, condition: &str) {
        for _ in 0..3000 {
            if self.value(&format!("Boolean({condition})")) == true {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let text = self.value("location.hash + document.body.innerText.slice(0, 2000)");
        panic!("{condition} never holds: {:?} {text}", self.incidents);
    }

    /// Of each element that fits, with single spaces.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = format!(
            "[...document.querySelectorAll({selector:?})].map(one => one.innerText.trim().replace(/\\s+/g, ' '))"
        );
        serde_json::from_value(self.value(&texts)).unwrap()
    }

    pub fn wait_for(&mut self, selector: &str) {
        self.wait(&format!("document.querySelector({selector:?})"));
    }

    /// Until an element that fits holds `text`.
    pub fn wait_for_text(&mut self, selector: &str, text: &str) {
        self.wait(&element(selector, text));
    }

    /// Such as `Enter`, `s`, `Shift+ArrowDown` or `Ctrl+c`.
    pub fn press(&mut self, keys: &str) {
        let (modifiers, key) = match keys.split_once('+') {
            Some(("Shift", key)) => (8, key),
            Some(("Ctrl", key)) => (2, key),
            _ => (0, keys),
        };
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            "Tab" => (9, ""),
            "Escape" => (27, ""),
            _ => (0, if key.len() == 1 && modifiers != 2 { key } else { "" }),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code, "modifiers": modifiers});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// The left, top, width and height of the first element that fits and holds `text`, which is scrolled into sight.
    pub fn bounds(&mut self, selector: &str, text: &str) -> [f64; 4] {
        let found = element(selector, text);
        self.wait(&found);
        self.value(&format!("{found}.scrollIntoView({{block: 'nearest'}})"));
        let place = self.value(&format!("{found}.getBoundingClientRect().toJSON()"));
        ["x", "y", "width", "height"].map(|side| place[side].as_f64().unwrap())
    }

    /// A point near its top left corner.
    pub fn place(&mut self, selector: &str, text: &str) -> [f64; 2] {
        let [x, y, width, height] = self.bounds(selector, text);
        [x + (width / 2.0).min(6.0), y + (height / 2.0).min(6.0)]
    }

    fn mouse(&mut self, kind: &str, [x, y]: [f64; 2], button: &str) {
        self.call("Input.dispatchMouseEvent", json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1}));
    }

    pub fn point(&mut self, selector: &str, text: &str) {
        let place = self.place(selector, text);
        self.mouse("mouseMoved", place, "none");
    }

    pub fn click(&mut self, selector: &str, text: &str) {
        let place = self.place(selector, text);
        self.drag(place, place);
    }

    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        self.mouse("mousePressed", from, "left");
        self.mouse("mouseMoved", to, "left");
        self.mouse("mouseReleased", to, "left");
    }

    pub fn turn_wheel(&mut self, [x, y]: [f64; 2], distance: f64) {
        self.call(
            "Input.dispatchMouseEvent",
            json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": distance}),
        );
    }

    /// Once the page has said that it copied `what`.
    pub fn copied(&mut self, what: &str) -> String {
        self.wait_for_text("#toast", &format!("Copied {what}"));
        self.value("navigator.clipboard.readText()").as_str().unwrap().into()
    }
}

fn element(selector: &str, text: &str) -> String {
    format!("[...document.querySelectorAll({selector:?})].find(one => one.textContent.includes({text:?}))")
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes. No test passes with an incident.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
        assert!(std::thread::panicking() || self.incidents.is_empty(), "{:?}", self.incidents);
    }
}
