<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="warpcheck" tests="5" failures="4" errors="0">
    <testsuite name="llc-22 sm_90:ptx87 -O2" tests="5" disabled="0" errors="0" failures="4" skipped="0">
        <testcase name="atomics/load/i128/seq_cst/system/global" classname="llc-22 sm_90:ptx87 -O2">
            <failure message="crash: NVPTX AtomicCode Printer does not support &quot;seq_cst&quot; ordering. (findings/crash-77452bfaf2.ll)" type="crash">warpcheck run findings/crash-77452bfaf2.ll --compiler llc-22 --ptxas none</failure>
        </testcase>
        <testcase name="atomics/rmw/add/i32/acquire/device/global" classname="llc-22 sm_90:ptx87 -O2">
            <failure message="weak-ordering: ordering dropped on a native read-modify-write (findings/weak-ordering-2eb5daf4e6.ll)" type="weak-ordering">warpcheck run findings/weak-ordering-2eb5daf4e6.ll --compiler llc-22 --ptxas none</failure>
        </testcase>
        <testcase name="atomics/rmw/add/i32/monotonic/device/global" classname="llc-22 sm_90:ptx87 -O2">
        </testcase>
        <testcase name="atomics/rmw/fadd/f32/acquire/device/global" classname="llc-22 sm_90:ptx87 -O2">
            <failure message="wrong-value: atomics/rmw/fadd: float 1.1754944e-38 (0x00800000) instead of 1.1754945e-38 (0x00800001) (findings/wrong-value-4b1487f421.ll); weak-ordering: ordering dropped on a native read-modify-write (findings/weak-ordering-2eb5daf4e6.ll)" type="wrong-value">warpcheck run findings/wrong-value-4b1487f421.ll --compiler llc-22 --ptxas none</failure>
        </testcase>
        <testcase name="atomics/rmw/fadd/f32/monotonic/device/global" classname="llc-22 sm_90:ptx87 -O2">
            <failure message="wrong-value: atomics/rmw/fadd: float 1.1754944e-38 (0x00800000) instead of 1.1754945e-38 (0x00800001) (findings/wrong-value-4b1487f421.ll)" type="wrong-value">warpcheck run findings/wrong-value-4b1487f421.ll --compiler llc-22 --ptxas none</failure>
        </testcase>
    </testsuite>
</testsuites>
