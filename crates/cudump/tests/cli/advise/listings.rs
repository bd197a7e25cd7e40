use serde_json::json;

use super::{MATMUL, PLANTED, items, json};
use crate::run::Folder;

const ROLES: &[u8] = include_bytes!("roles.cubin");

#[test]
fn a_loop_has_its_line_mix_and_cycles() {
    let listing = json(MATMUL, "sass -k naive");
    let kernel = &listing["kernels"][0];
    let main = items(kernel, "loops").find(|one| one["main"] == true).unwrap();
    assert_eq!(
        (&main["source"][0]["line"], &main["mix"]["fp32"], &main["bound"]["pipe"]),
        (&json!(7), &json!(16), &json!("load-store"))
    );
    let own = Vec::from_iter(items(kernel, "instructions").filter(|one| one["loop"] == main["name"]));
    assert_eq!(main["instructions"], own.len());
    assert_eq!(main["cycles"]["most"], own.iter().map(|one| one["schedule"]["stall"].as_u64().unwrap()).sum::<u64>());
}

#[test]
fn roles_are_told_apart_and_loops_that_wait_are_folded() {
    let listing = json(ROLES, "sass");
    let roles =
        Vec::from_iter(items(&listing["kernels"][0], "roles").map(|role| json!([role["registers"], role["work"][0]])));
    assert_eq!(roles, [json!([232, "tensor"]), json!([24, "tma"])]);
    let text = Folder::with_input(ROLES).run("sass input").success();
    assert!(text.contains("\nL2 main  roles.cu:23  1 ") && text.contains("3 more loops only wait"), "{text}");
}

#[test]
fn one_loop_can_be_shown_alone() {
    let folder = Folder::with_input(ROLES);
    let main = folder.run("sass input --loop main").success();
    assert!(
        main.contains("HGMMA") && !main.contains("UTMALDG") && main == folder.run("sass input --loop L2").success()
    );
    folder.run("sass input --loop L77").error(&["there is no loop L77"]);
}

#[test]
fn notes_say_what_instructions_do() {
    for (input, kernel, notes) in [
        (PLANTED, "division_fixed", &["R11 / 10, by its reciprocal", "the reciprocal of 7"][..]),
        (PLANTED, "^neighbours$", &["param0 + 16 * (blockDim.x * blockIdx.x + threadIdx.x) + 12"]),
        (ROLES, "specialised", &["R0 = R2 & 1", "mbarrier.arrive.expect_tx", "wgmma.mma_async.m64n8k16.f32.bf16"]),
    ] {
        let text = Folder::with_input(input).run(&format!("sass input -k {kernel}")).success();
        assert!(notes.iter().all(|note| text.contains(note)), "{text}");
    }
}
