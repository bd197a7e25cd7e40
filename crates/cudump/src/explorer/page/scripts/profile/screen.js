import { amend, field, go, link } from "../address.js";
import { placeOf } from "../catalog.js";
import { button, element, fill, keysButton, messageList, span } from "../dom.js";
import { titleBar } from "../overview/screen.js";
import { loadPart } from "../parts.js";
import { splitter } from "../splitter.js";
import { Table } from "../table.js";
import { count, cut, duration, grouped, hex, percent } from "../words.js";
import { Timeline } from "./timeline.js";

/** @type {[string, string][]} */
const TIMELINE_KEYS = [
  ["Wheel, + −, w s", "Zoom"],
  ["Drag, a d", "Pan"],
  ["← → ↑ ↓", "Choose the event before, after, above or below"],
  ["f, 0", "Fit the chosen event; show everything"],
  ["Enter, double click", "Open a launch's kernel"],
];

/** A profile's timeline, over the time of its kernels and what to look at. */
class ProfileScreen {
  /** @param {number} number @param {import("../catalog.js").Catalog} catalog @param {Recording} recording @param {Profile} profile */
  constructor(number, catalog, recording, profile) {
    this.number = number;
    this.catalog = catalog;
    this.recording = recording;
    this.profile = profile;
    this.title = catalog.index.profiles[number];
    this.kernelNumbers = new Map(profile.kernels.map(({ name }, index) => [name, index]));
    const names = recording.labels.map((label) => profile.kernels[this.kernelOf(label)]?.short ?? label.name);
    this.details = element(
      "div",
      { id: "event", class: "grow", role: "status" },
      span("dim", "The wheel zooms, and dragging pans. Click an event for its details."),
    );
    /** @type {Timeline} */
    this.timeline = new Timeline(recording, names, {
      chosen: (moment) => this.describe(moment),
      opened: ({ lane, index }) => this.open(this.kernelOf(recording.labels[lane.labels[index]])),
      moved: (from, until) => {
        const isAll = until - from >= recording.end_ns;
        amend({ profile: number, from: isAll ? null : Math.round(from), until: isAll ? null : Math.round(until) });
      },
    });
    const notes = [
      !recording.has_true_times && "Each kernel was replayed to be measured, so the launches are laid end to end.",
      recording.left_out > 0 && `Not shown: ${count(recording.left_out, "event")} without a time, or nested too deep.`,
    ];
    const findings = element(
      "div",
      { class: "scroll padded", tabindex: 0 },
      element("ul", { id: "findings" }, ...profile.findings.map((finding) => this.findingItem(finding))),
      profile.findings.length === 0 && element("p", { class: "dim" }, "Nothing stands out."),
      messageList([...notes.filter((note) => note !== false), ...profile.notes], "dim"),
    );
    const errors = element("div");
    catalog.waitFor(() => undefined).then(() => fill(errors, [messageList(catalog.errors, "bad")]));
    const { length } = catalog.index.profiles;
    const scope = length > 1 ? `, in all ${length} profiles together` : "";
    const panels = element(
      "div",
      { id: "panels" },
      element("section", {}, element("h2", {}, `Kernels by time${scope}`), this.kernelTimes()),
      element("section", {}, element("h2", {}, `What to look at${scope}`), findings),
    );
    const bar = element(
      "div",
      { class: "bar event-bar" },
      this.details,
      button("Show all", () => this.timeline.show(0, Infinity)),
      keysButton(TIMELINE_KEYS),
    );
    const work = element("div", { id: "work" }, element("section", {}, this.timeline.node, bar), splitter("y"), panels);
    this.node = element("main", { id: "profile", class: "full" }, titleBar(catalog.index, number), errors, work);
  }

  /** -1 if it is none. @param {EventLabel} label */
  kernelOf({ kind, name }) {
    return (kind === "kernel" ? this.kernelNumbers.get(name) : undefined) ?? -1;
  }

  /** @param {number} number Among the profile's kernels. @param {number | null} address */
  async open(number, address = null) {
    if (number < 0) return;
    // A namesake from another profile may be read first.
    const isAlone = this.catalog.index.profiles.length === 1;
    await this.catalog.waitFor(() => (isAlone ? this.catalog.ranAs(number, this.title) : undefined));
    const kernel = this.catalog.ranAs(number, this.title);
    const remedy = this.catalog.index.has_binaries
      ? "The binaries have no code for it that its GPU runs."
      : "The profile has no code for it. Give cudump its library too.";
    if (kernel) go({ ...placeOf(kernel), at: address === null ? null : hex(address) });
    else fill(this.details, [element("b", {}, this.profile.kernels[number].short), " ", span("doubt", remedy)]);
  }

  /** @param {import("./timeline.js").Moment} moment */
  describe({ lane, index }) {
    const label = this.recording.labels[lane.labels[index]];
    const [number, start, [partner]] = [this.kernelOf(label), lane.starts[index], this.timeline.related];
    const isCall = label.kind === "call";
    const delay = partner && Math.max(0, (partner.lane.starts[partner.index] - start) * (isCall ? 1 : -1));
    fill(this.details, [
      element("b", { title: cut(label.name, 600) }, cut(this.timeline.names[lane.labels[index]], 120)),
      ` ${duration(lane.ends[index] - start)} at ${duration(start, 7)} `,
      span("dim", `${label.details} `),
      partner &&
        button(
          isCall ? `its work starts after ${duration(delay)}` : `queued for ${duration(delay)}`,
          () => this.timeline.choose(partner),
          { class: "link" },
        ),
      " ",
      number >= 0 && button("Open the kernel", () => this.open(number), { id: "open-kernel", class: "small" }),
    ]);
  }

  /** Lets a kernel's launches stand out, and chooses the longest. @param {number} number */
  spotlight(number) {
    const { timeline, recording } = this;
    const isIts = recording.labels.map((label) => this.kernelOf(label) === number);
    /** @type {import("./timeline.js").Moment | null} */
    let longest = null;
    let most = -1;
    for (const lane of timeline.stack.lanes) {
      for (let index = 0; index < lane.length; index++) {
        const length = lane.ends[index] - lane.starts[index];
        if (isIts[lane.labels[index]] && length > most) [longest, most] = [{ lane, index }, length];
      }
    }
    timeline.spotlight = (label) => label.kind !== "kernel" || this.kernelOf(label) === number;
    timeline.recolour();
    if (longest) timeline.choose(longest);
    else fill(this.details, [span("doubt", "It has no timed launch in this profile.")]);
  }

  kernelTimes() {
    const { kernels } = this.profile;
    const total = kernels.reduce((sum, kernel) => sum + kernel.total_ns, 0);
    /** @type {(title: string, key: (kernel: ProfiledKernel) => number, show: (value: number) => string) => import("../table.js").Column<number>} */
    const figure = (title, key, show) => ({
      title,
      style: "number",
      key: (at) => key(kernels[at]),
      show: (at) => show(key(kernels[at])),
    });
    const name = (/** @type {number} */ at) =>
      button(kernels[at].short, () => this.spotlight(at), { class: "link", title: cut(kernels[at].name, 600) });
    const code = (/** @type {number} */ at) => {
      const kernel = this.catalog.ranAs(at, this.title);
      return kernel && link(placeOf(kernel), {}, kernels[at].samples ? "samples" : "code");
    };
    const table = new Table("kernel-times", [
      { title: "Kernel", style: "wide name", key: (at) => kernels[at].short, show: name },
      figure("Time", (kernel) => kernel.total_ns, duration),
      figure(
        "Share",
        (kernel) => kernel.total_ns,
        (time) => percent(time, total),
      ),
      figure("Calls", (kernel) => kernel.calls, grouped),
      figure("Mean", (kernel) => kernel.mean_ns, duration),
      { title: "Open", show: code },
    ]);
    table.show([...kernels.keys()]);
    this.catalog.waitFor(() => undefined).then(() => table.show(table.items, true));
    return table.node;
  }

  /** @param {ProfileFinding} finding */
  findingItem({ rule, at_stake_ns, message, fix, kernel, address, worst }) {
    const inCode =
      kernel !== null &&
      address !== null &&
      button("Show the instruction", () => this.open(kernel, address), { class: "link" });
    const inTime =
      worst &&
      link(
        { profile: worst[0], from: Math.max(0, worst[1] - worst[2]), until: worst[1] + 2 * worst[2] },
        {},
        "Show the worst",
      );
    return element(
      "li",
      {},
      element("b", {}, duration(at_stake_ns)),
      span("chip advice", rule),
      ` ${message}. `,
      span("dim", `${fix} `),
      inCode || inTime,
    );
  }

  follow() {
    const [from, until] = [Number(field("from") ?? 0), Number(field("until") ?? Infinity)];
    if (from < until && from <= this.recording.end_ns) this.timeline.show(from, until);
    else fill(this.details, [span("doubt", `This profile has no time from ${field("from")} to ${field("until")} ns.`)]);
    this.timeline.node.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  press({ key, ctrlKey, metaKey, target }) {
    if (key === "Escape") {
      this.timeline.spotlight = null;
      this.timeline.recolour();
      return true;
    }
    const isElsewhere = target !== this.timeline.node && (key === "Enter" || key.startsWith("Arrow"));
    return !ctrlKey && !metaKey && !isElsewhere && this.timeline.press(key);
  }
}

/** @param {number} number @param {import("../catalog.js").Catalog} catalog @returns {Promise<PageScreen>} */
export async function profileScreen(number, catalog) {
  const [recording, profile] = await Promise.all([loadPart("timeline", number), catalog.profile()]);
  return new ProfileScreen(number, catalog, recording, profile);
}
