; An initialiser is the variable's bytes as they lie in memory, less any zeros at the end.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK: .visible .global .align 4 .u32 word = 42;
@word = addrspace(1) global i32 42

; The vector is padded to eight bytes.
; CHECK-NEXT: .const .align 8 .u8 padded[16] = {1, 0, 2, 0, 3, 0, 0, 0, 4};
@padded = internal addrspace(4) constant { <3 x i16>, i16 } { <3 x i16> <i16 1, i16 2, i16 3>, i16 4 }

; CHECK-NEXT: .shared .align 4 .u8 tile[256];
@tile = internal addrspace(3) global [64 x float] undef

; A variable is declared before an initialiser names it.
; CHECK-NEXT: .weak .global .align 1 .u8 later[2];
; CHECK-NEXT: .visible .global .align 8 .u64 pointers[2] = {word, generic(later)+1};
@pointers = global { ptr addrspace(1), ptr } { ptr addrspace(1) @word, ptr getelementptr (i8, ptr @later, i64 1) }
@later = weak global [2 x i8] zeroinitializer

; CHECK-NEXT: .u8 packed[9] = {7, 0xFF(word), 0xFF00(word), {{.*}}, 0xFF00000000000000(word)};
@packed = global <{ i8, ptr addrspace(1) }> <{ i8 7, ptr addrspace(1) @word }>, align 1

; CHECK-NEXT: .extern .global .align 8 .u64 ring;
; CHECK-NEXT: .visible .global .align 8 .u64 ring = generic(ring);
@ring = global ptr @ring

; CHECK-NEXT: .u8 not_$_legal = 1;
@not.legal = private global i8 1
