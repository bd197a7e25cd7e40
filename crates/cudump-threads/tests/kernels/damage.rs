//! Damaged code gets some answer.

use cudump_binary::Cubin;
use cudump_threads::{Obstacle, Rule};

use crate::compiled::{IMAGES, launch, with_kernel};

fn code_range(image: &[u8], name: &str) -> Option<std::ops::Range<usize>> {
    let cubin = Cubin::parse(image).unwrap();
    let section = &cubin.sections()[cubin.section_index(format!(".text.{name}").as_bytes())?];
    Some(section.offset as usize..(section.offset + section.size) as usize)
}

#[test]
fn flipped_bits_end_in_a_verdict() {
    let (mut random, mut followed) = (fastrand::Rng::with_seed(1), 0);
    for name in [
        "reused_buffer_broken",
        "producer_loop_fixed",
        "generic_pointer_fixed",
        "half_warps_fixed",
        "copy_pipeline_fixed",
    ] {
        for (image, code) in IMAGES.iter().filter_map(|image| Some((image, code_range(image, name)?))) {
            for _ in 0..20 {
                let mut image = image.clone();
                (0..3).for_each(|_| image[random.usize(code.clone())] ^= 1 << random.u8(..8));
                let outcomes = with_kernel(&image, name, |_, kernel| {
                    Some(kernel.ok()?.check(&launch("40,3"), &Rule::ALL, 30_000))
                });
                followed += usize::from(outcomes.flatten().is_some_and(|outcomes| outcomes.len() == Rule::ALL.len()));
            }
        }
    }
    assert!(followed > 200, "{followed}");
}

#[test]
fn an_unknown_word_is_an_obstacle_even_where_nothing_reaches_it() {
    let (image, code) = IMAGES.iter().rev().find_map(|image| Some((image, code_range(image, "same_value")?))).unwrap();
    let mut image = image.clone();
    image[code.end - 16..code.end].fill(0xff);
    let obstacle = with_kernel(&image, "same_value", |_, kernel| kernel.err()).flatten();
    assert!(matches!(obstacle, Some(Obstacle::UnknownWord(_))), "{obstacle:?}");
}
