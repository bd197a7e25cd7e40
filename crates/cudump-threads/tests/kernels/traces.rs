//! What a trace tells of addresses, threads and branches.

use cudump_threads::{AccessKind, Divergence, Settings, Space, Symbol};

use crate::compiled::{each, launch};

#[test]
fn an_address_is_numbers_and_symbols() {
    each("transpose", |sm, kernel| {
        let trace = kernel.follow(&launch("16,16"), &Settings::default());
        let of = |kind, space| trace.accesses().filter(move |access| (access.kind, access.space) == (kind, space));
        for store in of(AccessKind::Store, Space::Shared) {
            let address = trace.expression(store.address);
            let expected = (0..256).map(|thread| kernel.shared_start() as u32 + 4 * (thread / 16 * 17 + thread % 16));
            assert_eq!((address.known, address.terms, store.width), (expected.collect(), Vec::new(), 4), "sm_{sm}");
        }
        let load = of(AccessKind::Load, Space::Global).next().unwrap();
        let terms = trace.expression(load.address).terms;
        let factors =
            |symbol| terms.iter().find(|term| term.symbol == symbol).map(|term| [term.factors[0], term.factors[16]]);
        assert_eq!(factors(Symbol::Parameter(0.into())), Some([1, 1]), "sm_{sm}: {}", trace.describe(load.address));
        assert_eq!(factors(Symbol::Parameter(2.into())), Some([0, 4]), "sm_{sm}: {}", trace.describe(load.address));
        assert_eq!(factors(Symbol::BlockIndex(0)), Some([64, 64]));

        for load in of(AccessKind::Load, Space::Shared) {
            assert!(trace.possible_threads(load.active).iter().eq((0..256).filter(|thread| thread % 16 < 8)));
        }
        assert!(of(AccessKind::Store, Space::Global).any(|store| store.is_any_turn) && trace.open_loops().count() > 0);
    });
}

#[test]
fn an_address_can_be_read() {
    each("vector_load_fixed", |_, kernel| {
        let mut settings = Settings::default();
        settings.keeps_values = true;
        let trace = kernel.follow(&launch("128"), &settings);
        let load = trace.accesses().next().unwrap();
        let mut parts = Vec::from_iter(trace.describe(load.address).split(" + ").map(String::from));
        parts.sort();
        assert_eq!(parts, ["16", "16 * threadIdx.x", "2048 * blockIdx.x", "param0"]);
        assert_eq!(trace.written(load.place).len(), 4);
    });
}

#[test]
fn a_loop_diverges_if_its_limit_differs_within_a_warp() {
    let worst = |name, expected| {
        each(name, |sm, kernel| {
            let trace = kernel.follow(&launch("128"), &Settings::default());
            let exits = trace.branches().filter(|branch| branch.leaves_loop.is_some());
            assert_eq!(exits.map(|branch| branch.divergence).max(), Some(expected), "{name} on sm_{sm}");
        });
    };
    worst("reused_buffer_fixed", Divergence::Never);
    worst("zeroing_histogram_fixed", Divergence::Possible);
}
