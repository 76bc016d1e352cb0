//! Choices beyond the target.

/// What llc takes as flags, or from the triple.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// 32-bit addresses, as for the `nvptx` triple. The module's own triple and layout do not decide this.
    pub pointers_32: bool,
    /// 32-bit pointers into shared, constant and local memory: llc's `--nvptx-short-ptr`.
    pub short_pointers: bool,
    /// Separate textures and samplers, as for an `nvcl` triple. `None` follows the module's triple.
    pub independent_textures: Option<bool>,
    /// Answers for `__nvvm_reflect`, which override the built-in ones.
    pub reflect: Vec<(String, u32)>,
    /// The lanes in a SPIR-V subgroup or an AMDGPU wave: a power of two. `WARP_SZ` is not affected.
    pub warp_size: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            pointers_32: false,
            short_pointers: false,
            independent_textures: None,
            reflect: Vec::new(),
            warp_size: 32,
        }
    }
}
