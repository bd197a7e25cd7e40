// The parts of the page, as the Rust files of the same names write them.

interface Index {
  inputs: string[];
  version: string;
  /** A server has no limit. */
  max_instructions: number | null;
  has_source: boolean;
  has_binaries: boolean;
  cubins: number;
  targets: Record<string, [stored: number, unpacked: number]>;
  profiles: string[];
}

interface KernelName {
  name: string;
  mangled: string;
  id: string;
  short: string;
}

type Traffic = [stores: number, loads: number];

interface Row {
  name_index: number;
  file: string;
  module: number;
  target: string;
  stub: boolean;
  registers: number;
  reallocated_registers: number[];
  shared: number;
  dynamic_shared: number | null;
  stack: number | null;
  spills: Traffic;
  subroutine_spills: Traffic;
  shared_spills: Traffic;
  other_local: Traffic;
  spills_estimated: boolean;
  code_size: number;
  instructions: number;
  mix: [kind: string, count: number][];
  tensor_cores: string[];
  occupancy: {
    block_size: number;
    warps: number;
    max_warps: number;
    limited_by: string[];
    is_upper_bound: boolean;
  } | null;
  profiled: [kernel: number, nanoseconds: number] | null;
  has_code: boolean;
  findings: number | null;
}

interface Kernel extends Row {
  number: number;
  name: KernelName;
  /** Among those of its name and target, from 1. */
  copy: number;
}

interface Batch {
  names: KernelName[];
  kernels: Row[];
  cubins_read: number;
  end: { short_names: string[]; errors: string[]; notes: string[] } | null;
}

type SizeCell = [labels: number[], stored: number, unpacked: number, isEstimate: boolean];

interface Sizes {
  labels: [text: string, id: string | null][];
  cells: SizeCell[];
}

type Verdict = "native" | "jit" | "unknown" | "fails";

interface Gpu {
  gpu: string;
  names: string[];
  cards: string[];
  verdict: Verdict;
  modules: Record<Verdict, number>;
}

interface Measured {
  samples: number;
  charged: number;
  stalls: [reason: string, samples: number][];
  executions: number | null;
  sectors: [actual: number, ideal: number] | null;
  wavefronts: [actual: number, ideal: number] | null;
  waits_for: number[];
}

interface Instruction {
  address: number;
  guard?: string;
  head: string;
  operands: string;
  class: string;
  live: number;
  reads: string;
  writes: string;
  schedule?: [stall: string, waits: string, readBarrier: string, writeBarrier: string];
  note?: string;
  label?: string;
  spill?: boolean;
  branch?: boolean;
  targets?: number[];
  source?: number[];
  ptx?: number;
  measured?: Measured;
}

interface Block {
  start: number;
  loop: number | null;
  successors: number[];
  calls: number[];
}

interface Loop {
  name: string;
  header: number;
  parent: number | null;
  only_waits: boolean;
  main: boolean;
}

interface Code {
  sass: Instruction[];
  source: [file: number, line: number, text: string | null][];
  files: string[];
  ptx: [line: number, text: string][];
  unlinked_ptx: string | null;
  blocks: Block[];
  loops: Loop[];
  loop_table: string[][];
  role_table: string[][];
  roles: number[];
  operations: Record<string, { summary: string | null; pipe: string | null; latency: string | null } | undefined>;
  stalls: Record<string, [waitsFor: string, fix: string] | undefined>;
  errors: string[];
}

interface Finding {
  severity: "error" | "warning" | "advice";
  rule: string;
  message: string;
  fix: string;
  addresses: number[];
}

interface Findings {
  findings: Finding[];
  verdicts: [rule: string, verdict: "clean" | "found" | "unknown", reason: string | null][];
  unknown: string | null;
  block: [sides: number[], source: string] | null;
  errors: string[];
}

interface ProfiledKernel {
  name: string;
  short: string;
  calls: number;
  total_ns: number;
  mean_ns: number;
  launched_by: string | null;
  samples: number;
  doubt: string | null;
}

interface ProfileFinding {
  rule: string;
  at_stake_ns: number;
  message: string;
  fix: string;
  kernel: number | null;
  address: number | null;
  worst: [profile: number, start: number, duration: number] | null;
}

interface Profile {
  kernels: ProfiledKernel[];
  findings: ProfileFinding[];
  notes: string[];
}

interface EventLabel {
  kind: string;
  name: string;
  details: string;
}

interface PackedLane {
  pauses: number[];
  durations: number[];
  labels: number[];
  calls: number[];
}

interface Recording {
  end_ns: number;
  has_true_times: boolean;
  labels: EventLabel[];
  tracks: { owner: string; title: string; lanes: PackedLane[] }[];
  left_out: number;
}

interface ComparedKernel {
  name: string;
  id: string;
  short: string;
  target: string;
  registers: number;
  code_size: number;
}

type StyledCell = [text: string, style: string];

interface Change {
  kernel: ComparedKernel;
  old: { short: string; id: string; target: string };
  figures: StyledCell[];
  growth: StyledCell;
  mix: string;
  has_code: boolean;
}

interface Comparison {
  inputs: [old: string, new: string];
  version: string;
  targets: { target: string; unchanged: number; changed: number; added: number; removed: number }[];
  titles: string[];
  changed: Change[];
  added: ComparedKernel[];
  removed: ComparedKernel[];
  variables: [name: string, target: string][];
  ptx: [name: string, target: string][];
  errors: string[];
}

type ChangeLine = [
  oldAddress: number | null,
  newAddress: number | null,
  label: string | null,
  labelOnlyIn: "old" | "new" | null,
  text: string,
  note: string,
  source: string | null,
];

interface Parts {
  index: Index;
  sizes: Sizes;
  gpus: Gpu[];
  profile: Profile;
  comparison: Comparison;
  kernels: Batch;
  code: Code;
  findings: Findings;
  timeline: Recording;
  change: ChangeLine[];
}

/** What fills the window. */
interface PageScreen {
  node: HTMLElement;
  title: string;
  /** Is called whenever the address has changed, and still leads here. */
  follow(): void;
  /** Returns whether the key meant something. */
  press?(event: KeyboardEvent): boolean;
}

type Child = Node | string | false | null | undefined;
