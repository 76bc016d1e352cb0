//! What depends on the target: sizes, address spaces and predefined macros.

use crate::{
    Language, Options,
    types::{Qualified, Type},
};
use catalog::{
    Platform, Suffix,
    builtins::{CType, Scalar, Vendor},
};
use std::rc::Rc;

/// An address space as the source names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Private,
    Global,
    Shared,
    Constant,
}

pub(crate) struct Machine<'a> {
    pub(crate) options: &'a Options,
    /// The platform whose IR is written.
    pub(crate) output: Platform,
    /// `size_t` has 32 bits.
    narrow: bool,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(options: &'a Options) -> Self {
        let platform = options.platform;
        let output = if options.for_ptx { platform.ptx_target().into() } else { platform };
        Self { options, output, narrow: options.narrow_pointers || platform == Platform::Spirv32 }
    }

    pub(crate) fn is_cuda(&self) -> bool {
        self.options.language == Language::Cuda
    }

    pub(crate) fn is_opencl(&self) -> bool {
        self.options.language == Language::OpenCl
    }

    pub(crate) fn triple(&self) -> &'static str {
        if self.options.narrow_pointers { "nvptx-nvidia-cuda" } else { self.output.triple() }
    }

    pub(crate) fn kernel_convention(&self) -> &'static str {
        match self.output.vendor() {
            Vendor::Nvptx => "ptx_kernel",
            Vendor::Spirv => "spir_kernel",
            Vendor::Amdgpu => "amdgpu_kernel",
        }
    }

    /// Where it differs from LLVM's default in what this front end can write.
    pub(crate) fn data_layout(&self) -> &'static str {
        match self.output {
            Platform::Nvptx(_) if self.options.narrow_pointers => {
                "e-p:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
            }
            Platform::Nvptx(_) => "e-i64:64-i128:128-v16:16-v32:32-n16:32:64",
            Platform::Spirv32 => "e-p:32:32-i64:64-v16:16-v32:32-G1",
            Platform::Spirv64 => "e-i64:64-v16:16-v32:32-G1",
            Platform::Amdgpu(_) => "e-p3:32:32-p5:32:32-i64:64-v16:16-v32:32-n32:64-S32-A5-G1",
        }
    }

    pub(crate) fn space(&self, space: Space) -> u32 {
        match (space, self.output.vendor()) {
            (Space::Generic, Vendor::Spirv) if self.options.language != Language::C => 4,
            (Space::Private, Vendor::Amdgpu) => 5,
            (Space::Generic | Space::Private, _) => 0,
            (Space::Global, _) => 1,
            (Space::Shared, _) => 3,
            (Space::Constant, Vendor::Spirv) => 2,
            (Space::Constant, _) => 4,
        }
    }

    pub(crate) fn pointer_to(&self, pointee: Qualified) -> Type {
        let space = pointee.space.unwrap_or(self.space(Space::Generic));
        pointee.pointer_in(space)
    }

    pub(crate) fn scalar(&self, name: Scalar) -> Type {
        match name {
            Scalar::Void => Type::Void,
            Scalar::Bool => Type::Bool,
            // CUDA takes this from its host, and OpenCL has no `long long`.
            Scalar::Int64 if self.is_opencl() || self.is_cuda() && !self.narrow => {
                self.scalar(Scalar::Long)
            }
            Scalar::Int64 => self.scalar(Scalar::LongLong),
            Scalar::Size => self.scalar(if self.narrow { Scalar::UInt } else { Scalar::ULong }),
            Scalar::Long | Scalar::ULong if self.narrow && !self.is_opencl() => {
                Type::Int { name, bits: 32 }
            }
            _ if name.is_float() => Type::Float(name),
            _ => Type::Int { name, bits: name.bytes() * 8 },
        }
    }

    pub(crate) fn pointer_difference(&self) -> Type {
        self.scalar(if self.narrow { Scalar::Int } else { Scalar::Long })
    }

    /// The signed integer as wide as the output's generic pointers.
    pub(crate) fn index(&self) -> Type {
        if self.options.for_ptx { Type::INT64 } else { self.pointer_difference() }
    }

    pub(crate) fn builtin_type(&self, listed: CType) -> Type {
        let ty = match (self.scalar(listed.scalar), listed.lanes) {
            (scalar, 1) => scalar,
            (scalar, lanes) => Type::Vector(Rc::new(scalar), lanes.into()),
        };
        match listed.pointer {
            Some(space) => Qualified::from(ty).pointer_in(space),
            None => ty,
        }
    }

    pub(crate) fn size(&self, ty: &Type) -> u64 {
        let (leaf, count) = ty.leaves();
        let bits = match leaf.pointee().map(Qualified::space) {
            Some(3 | 5) if self.output.vendor() == Vendor::Amdgpu => 32,
            Some(_) => self.index().bits(),
            None => leaf.bits().max(8),
        };
        count.saturating_mul(u64::from(bits / 8))
    }

    pub(crate) fn align(&self, ty: &Type) -> u64 {
        match ty {
            Type::Array(element, _) => self.align(element),
            _ => self.size(ty),
        }
    }

    /// The definitions that clang makes for this language and platform.
    pub(crate) fn macros(&self) -> String {
        let is_cuda = self.is_cuda();
        let mut macros = vec![
            format!("__SIZE_TYPE__ {}", self.scalar(Scalar::Size)),
            format!("__PTRDIFF_TYPE__ {}", self.pointer_difference()),
            format!("__INT64_TYPE__ {}", self.scalar(Scalar::Int64)),
        ];
        let mut define = |list: &str| macros.extend(list.split(',').map(String::from));
        define(
            "__ATOMIC_RELAXED 0,__ATOMIC_CONSUME 1,__ATOMIC_ACQUIRE 2,__ATOMIC_RELEASE 3,\
             __ATOMIC_ACQ_REL 4,__ATOMIC_SEQ_CST 5,__MEMORY_SCOPE_SYSTEM 0,__MEMORY_SCOPE_DEVICE 1,\
             __MEMORY_SCOPE_WRKGRP 2,__MEMORY_SCOPE_WVFRNT 3,__MEMORY_SCOPE_SINGLE 4,\
             __MEMORY_SCOPE_CLUSTR 5",
        );
        define(match self.options.language {
            Language::C => "__STDC__ 1,__STDC_VERSION__ 201710L",
            Language::Cuda => "__cplusplus 201703L",
            Language::OpenCl => "__OPENCL_C_VERSION__ 200",
        });
        match self.options.platform {
            Platform::Nvptx(target) => {
                let sm = target.arch.sm;
                define(&format!("__NVPTX__ 1,__PTX__ 1,__CUDA_ARCH__ {sm}0"));
                if target.arch.suffix == Suffix::Specific {
                    define(&format!("__CUDA_ARCH_FEAT_SM{sm}_ALL 1"));
                }
                if is_cuda {
                    define("__CUDA__ 1");
                }
            }
            Platform::Spirv32 => define("__SPIRV__ 1,__SPIRV32__ 1"),
            Platform::Spirv64 => define("__SPIRV__ 1,__SPIRV64__ 1"),
            Platform::Amdgpu(gfx) => {
                let name = gfx.to_string();
                let family = name[..name.len() - 2].to_uppercase();
                define(&format!("__AMDGPU__ 1,__AMDGCN__ 1,__{name}__ 1,__{family}__ 1"));
                if is_cuda {
                    define("__HIP__ 1,__HIP_DEVICE_COMPILE__ 1");
                }
            }
        }
        macros.iter().map(|text| format!("#define {text}\n")).collect()
    }
}
