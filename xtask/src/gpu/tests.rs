//! The runner, against a mock of the driver.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::runner::write_runner;
use crate::toolkit::succeed;

const MODULES: [&str; 8] = ["copy", "ptx", "one-wrong", "idle", "foreign", "fault", "hang", "crash-loading"];
const LIBRARY: &str = "int k(unsigned *out, const unsigned *in, int blocks, int threads) {
    for (int index = 0; index < blocks * threads; index++) out[index] = in[index];
    return STATUS;
}";

struct Bench(TempDir);

impl Bench {
    fn new(run_limit: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        write_runner(folder.path(), &["-DCASE_LIMIT=2", &format!("-DRUN_LIMIT={run_limit}")]).unwrap();
        let files = [("mock.c", include_str!("mock.c")), ("library.c", LIBRARY)];
        for (name, contents) in files.into_iter().chain(MODULES.map(|module| (module, module))) {
            fs::write(folder.path().join(name), contents).unwrap();
        }
        for line in
            ["mock.c -o libcuda.so.1", "library.c -DSTATUS=0 -o copy.so", "library.c -DSTATUS=209 -o failing.so"]
        {
            succeed(Command::new("cc").args(["-shared", "-fPIC"]).args(line.split(' ')).current_dir(&folder)).unwrap();
        }
        Self(folder)
    }

    /// Returns the status, and the rows of the results file without their groups and names.
    fn run(&self, cases: &str, variables: &[(&str, &str)]) -> (i32, Vec<String>) {
        fs::write(self.0.path().join("cases.tsv"), cases).unwrap();
        let mut run = Command::new("sh");
        run.arg("run").current_dir(&self.0).env("LD_LIBRARY_PATH", self.0.path()).envs(variables.iter().copied());
        let status = run.output().unwrap().status.code().unwrap();
        let results = fs::read_to_string(self.0.path().join("results.tsv")).unwrap();
        (status, results.lines().skip(2).map(|row| Vec::from_iter(row.split('\t').skip(3)).join(": ")).collect())
    }
}

fn case(expectation: &str, subject: &str, baseline: &str) -> String {
    format!("90\t12000\t13000\t-\ta group\ta name\t{expectation}\t{subject}\tk\t{baseline}\tk\n")
}

#[test]
fn each_expectation_passes_and_fails() {
    let table = [
        ("same", "copy", "copy", "passed: 0 of 8192 words differ"),
        ("same", "one-wrong", "copy", "FAILED: 1 of 8192 words differ"),
        ("same", "idle", "copy", "FAILED: wrote 0 of 8192 words"),
        ("same", "idle", "idle", "NO BASELINE: wrote 0 of 8192 words"),
        ("same", "foreign", "copy", "FAILED: cuModuleLoadData: error 209"),
        ("same", "hang", "copy", "FAILED: timed out while running"),
        ("same", "./copy.so", "copy", "passed: 0 of 8192 words differ"),
        ("same", "./failing.so", "./copy.so", "FAILED: k: error 209"),
        ("different", "one-wrong", "copy", "passed: 1 of 8192 words differ"),
        ("different", "copy", "copy", "FAILED: 0 of 8192 words differ"),
        ("different", "fault", "copy", "FAILED: cuCtxSynchronize: error 700"),
        ("harm", "one-wrong", "copy", "passed: 1 of 8192 words differ"),
        ("harm", "fault", "copy", "passed: cuCtxSynchronize: error 700"),
        ("harm", "copy", "copy", "FAILED: 0 of 8192 words differ"),
        ("harm", "foreign", "copy", "FAILED: cuModuleLoadData: error 209"),
        ("harm", "one-wrong", "fault", "NO BASELINE: cuCtxSynchronize: error 700"),
        ("runs", "ptx", "-", "passed: runs"),
        ("runs", "foreign", "-", "FAILED: cuModuleLoadData: error 209"),
        ("runs-without-jit", "copy", "-", "passed: runs"),
        ("runs-without-jit", "ptx", "-", "FAILED: cuModuleLoadData: error 209"),
        ("refused-without-jit", "ptx", "-", "passed: cuModuleLoadData: error 209"),
        ("refused", "foreign", "-", "passed: cuModuleLoadData: error 209"),
        ("refused", "copy", "-", "FAILED: runs"),
        ("refused", "crash-loading", "-", "FAILED: crashed while loading"),
        ("refused", "missing", "-", "FAILED: missing: error -1"),
        ("anything", "foreign", "copy", "noted: cuModuleLoadData: error 209"),
        ("misspelt", "copy", "copy", "FAILED: 0 of 8192 words differ"),
    ];
    let cases: String =
        table.iter().map(|(expectation, subject, baseline, _)| case(expectation, subject, baseline)).collect();
    assert_eq!(Bench::new(450).run(&cases, &[]), (1, table.map(|row| row.3.to_owned()).to_vec()));
}

#[test]
fn the_status_is_0_only_if_some_case_ran_and_all_passed() {
    let (bench, passing) = (Bench::new(450), case("same", "copy", "copy"));
    assert_eq!(bench.run(&passing, &[]).0, 0);
    for variable in [("MOCK_SM", "80"), ("MOCK_DRIVER", "11080"), ("MOCK_DRIVER", "13010"), ("MOCK_NO_DEVICE", "1")] {
        assert_eq!(bench.run(&passing, &[variable]), (2, Vec::new()), "{variable:?}");
    }
    assert_eq!(bench.run(&passing.replace("\t-\t", "\tvax\t"), &[]).0, 2);
    assert_eq!(bench.run(&format!("{passing}90\tdamaged\n"), &[]).0, 2);
}

#[test]
fn cases_for_which_no_time_is_left_are_not_run() {
    let cases = case("harm", "hang", "copy").repeat(2) + &case("same", "copy", "copy");
    let (status, rows) = Bench::new(4).run(&cases, &[]);
    assert_eq!((status, &*rows[2]), (1, "NOT RUN: there was no time left"));
}
