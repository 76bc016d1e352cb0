//! Memory that outlives a launch.

use super::program;
use launch::{Arg, Launch};
use warpcheck_sim::{Device, DeviceError, Error, Options};

#[test]
fn a_large_grid_keeps_atomics_and_neighbouring_bytes_apart() {
    const THREADS: usize = 64 * 255;
    let body =
        "red.add.u64 [count], 1; cvt.u64.u32 %d0, %id; add.u64 %d0, %d0, %out; st.u8 [%d0], %id;";
    let mut device = Device::new(1 << 20);
    let module = device.load(program(".global .u64 count = 5;", body).into()).unwrap();
    let buffer = device.allocate(THREADS as u64).unwrap();
    let launch = Launch::new("k", 64, 255, vec![Arg::Scalar(buffer.to_le_bytes().into()); 2]);
    for _ in 0..2 {
        device.launch(&module, &launch, &Options::default()).unwrap();
    }
    let (mut count, mut bytes) = ([0; 8], vec![0; THREADS]);
    device.read(module.variable("count").unwrap().0, &mut count).unwrap();
    device.read(buffer, &mut bytes).unwrap();
    assert_eq!(usize::from_le_bytes(count), 5 + 2 * THREADS);
    assert!(bytes.iter().enumerate().all(|(index, &byte)| byte == index as u8));

    device.free(buffer).unwrap();
    assert!(matches!(device.launch(&module, &launch, &Options::default()), Err(Error::Fault(_))));
    device.unload(module);
    assert_eq!(device.free_bytes(), 1 << 20);
}

#[test]
fn the_host_stays_inside_allocations() {
    let mut device = Device::new(100);
    let buffer = device.allocate(10).unwrap();
    device.write(buffer + 1, &[1, 2, 3, 4, 5, 6, 7, 8, 9]).unwrap();
    let mut bytes = [0; 6];
    device.read(buffer + 3, &mut bytes).unwrap();
    assert_eq!(bytes, [3, 4, 5, 6, 7, 8]);
    assert_eq!(device.extent(buffer + 9), Ok((buffer, 10)));
    assert_eq!(device.read(buffer + 5, &mut bytes), Err(DeviceError::BadAddress));
    assert_eq!(device.free(buffer + 1), Err(DeviceError::BadAddress));
    assert_eq!(device.allocate(91), Err(DeviceError::OutOfMemory));
}
