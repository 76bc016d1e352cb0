use super::Intrinsic;
pub(crate) fn inline_asm(_: &ir::InlineAsm, _: &ir::Signature) -> crate::stop::Result<Intrinsic> {
    crate::stop::unsupported("inline assembly")
}
