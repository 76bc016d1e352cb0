//! Blocks of more than one warp.

use crate::survey::Survey;
use launch::Dim3;

pub(crate) const LEAST_THREADS: u64 = 64;
const USUAL_THREADS: u64 = 256;

/// Ever larger blocks, first those with all the axes whose thread ids the code reads.
pub(crate) fn growing(survey: &Survey<'_>) -> Vec<Dim3> {
    let solid: &[[u32; 3]] = match survey.block_axes() {
        2 => &[[8, 8, 1], [16, 16, 1], [32, 32, 1]],
        3 => &[[4, 4, 4], [8, 8, 4], [8, 8, 8]],
        _ => &[],
    };
    let solid = solid.iter().map(|&[x, y, z]| Dim3::new(x, y, z));
    solid.chain([64u32, 128, 256, 512, 1024].map(Dim3::from)).collect()
}

/// The blocks to try until one is defined: with all axes, and wide enough to be on both sides of
/// what the code compares with, then less so. None if the code cannot tell its threads apart.
pub(crate) fn preferred(survey: &Survey<'_>) -> Vec<Dim3> {
    if survey.block_axes() == 0 && !survey.is_collective() {
        return Vec::new();
    }
    let enough = (survey.compared_id + 1).next_power_of_two().max(USUAL_THREADS);
    let mut blocks = growing(survey);
    blocks.retain(|block| block.count() <= enough);
    blocks.sort_by_key(|block| (block.y == 1, std::cmp::Reverse(block.count())));
    blocks
}
