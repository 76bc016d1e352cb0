//! Offers a module to a driver that is older than its `.version`.
//!
//! The directive says which instructions a module may use, and most use none of the newest.

/// The PTX versions that a driver may know, newest first. CUDA 12.4 has PTX 8.4, but some releases
/// kept the version of the one before.
pub(super) fn candidates(driver_version: i32) -> impl Iterator<Item = String> {
    let (major, minor) = (driver_version / 1000 - 4, driver_version % 1000 / 10);
    (0..=minor).rev().map(move |minor| format!("{major}.{minor}"))
}

/// The module with another `.version`, and every line where it was.
pub(super) fn restate(ptx: &str, version: &str) -> Option<String> {
    let start = ptx
        .match_indices(".version")
        .map(|(at, _)| at)
        .find(|&at| ptx[..at].rsplit('\n').next().is_some_and(|before| before.trim().is_empty()))?;
    let number = ptx[start + ".version".len()..].trim_start_matches([' ', '\t']);
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    Some(format!("{}.version {version}{rest}", &ptx[..start]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_directive_changes() {
        let module = |version| format!("// .version 1.0\n .version {version} // x\n.target sm_90");
        assert_eq!(restate(&module("8.7"), "8.2"), Some(module("8.2")));
        assert_eq!(candidates(12020).collect::<Vec<_>>(), ["8.2", "8.1", "8.0"]);
    }
}
