//! Allocation, copies and memset.

use crate::{
    attributes::MEMORY_BYTES,
    driver::{Driver, Handle, current_context, in_context, in_stream},
    errors::{CUresult::*, Result, of_memory, require},
    ffi::{Pointer, entry_points},
};

const HOST_ALIGN: usize = 256;

entry_points! {
    fn cuMemGetInfo | cuMemGetInfo_v2(free: Pointer<u64>, total: Pointer<u64>) {
        in_context(|driver| free.offer(driver.device.free_bytes()).and(total.offer(MEMORY_BYTES)))
    }

    fn cuMemAlloc | cuMemAlloc_v2(address: Pointer<u64>, len: u64) {
        in_context(|driver| allocate(driver, address, len))
    }

    fn cuMemAllocAsync(address: Pointer<u64>, len: u64, stream: Handle) {
        in_stream(stream, |driver| if len == 0 { address.set(0) } else { allocate(driver, address, len) })
    }

    fn cuMemFree | cuMemFree_v2(address: u64) {
        in_context(|driver| free(driver, address))
    }

    fn cuMemFreeAsync(address: u64, stream: Handle) {
        in_stream(stream, |driver| free(driver, address))
    }

    fn cuMemGetAddressRange | cuMemGetAddressRange_v2(base: Pointer<u64>, len: Pointer<u64>, address: u64) {
        in_context(|driver| {
            let (start, size) = driver.device.extent(address).map_err(|_| CUDA_ERROR_NOT_FOUND)?;
            base.offer(start).and(len.offer(size))
        })
    }

    fn cuMemAllocHost | cuMemAllocHost_v2(address: Pointer<usize>, len: usize) {
        in_context(|driver| allocate_host(driver, address, len))
    }

    fn cuMemHostAlloc(address: Pointer<usize>, len: usize, _flags: u32) {
        in_context(|driver| allocate_host(driver, address, len))
    }

    fn cuMemFreeHost(address: usize) {
        in_context(|driver| require(address == 0 || driver.host_blocks.remove(&address).is_some()))
    }

    fn cuMemcpyHtoD | cuMemcpyHtoD_v2(to: u64, from: Pointer<u8>, len: usize) {
        in_context(|driver| upload(driver, to, from, len))
    }

    fn cuMemcpyHtoDAsync | cuMemcpyHtoDAsync_v2(to: u64, from: Pointer<u8>, len: usize, stream: Handle) {
        in_stream(stream, |driver| upload(driver, to, from, len))
    }

    fn cuMemcpyDtoH | cuMemcpyDtoH_v2(to: Pointer<u8>, from: u64, len: usize) {
        in_context(|driver| download(driver, to, from, len))
    }

    fn cuMemcpyDtoHAsync | cuMemcpyDtoHAsync_v2(to: Pointer<u8>, from: u64, len: usize, stream: Handle) {
        in_stream(stream, |driver| download(driver, to, from, len))
    }

    fn cuMemcpyDtoD | cuMemcpyDtoD_v2(to: u64, from: u64, len: usize) {
        in_context(|driver| copy_within(driver, to, from, len))
    }

    fn cuMemcpyDtoDAsync | cuMemcpyDtoDAsync_v2(to: u64, from: u64, len: usize, stream: Handle) {
        in_stream(stream, |driver| copy_within(driver, to, from, len))
    }

    fn cuMemcpy(to: Pointer<u8>, from: Pointer<u8>, len: usize) {
        in_context(|driver| copy_anywhere(driver, to, from, len))
    }

    fn cuMemcpyAsync(to: Pointer<u8>, from: Pointer<u8>, len: usize, stream: Handle) {
        in_stream(stream, |driver| copy_anywhere(driver, to, from, len))
    }

    fn cuMemsetD8 | cuMemsetD8_v2(to: u64, value: u8, count: usize) {
        in_context(|driver| fill(driver, to, &[value], count))
    }

    fn cuMemsetD16 | cuMemsetD16_v2(to: u64, value: u16, count: usize) {
        in_context(|driver| fill(driver, to, &value.to_le_bytes(), count))
    }

    fn cuMemsetD32 | cuMemsetD32_v2(to: u64, value: u32, count: usize) {
        in_context(|driver| fill(driver, to, &value.to_le_bytes(), count))
    }

    fn cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle) {
        in_stream(stream, |driver| fill(driver, to, &[value], count))
    }

    fn cuMemsetD16Async(to: u64, value: u16, count: usize, stream: Handle) {
        in_stream(stream, |driver| fill(driver, to, &value.to_le_bytes(), count))
    }

    fn cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) {
        in_stream(stream, |driver| fill(driver, to, &value.to_le_bytes(), count))
    }
}

fn allocate(driver: &mut Driver, address: Pointer<u64>, len: u64) -> Result<()> {
    require(len > 0 && !address.is_null())?;
    let start = driver.device.allocate(len).map_err(of_memory)?;
    driver.allocations.insert(start, current_context().unwrap_or_default());
    address.set(start)
}

fn free(driver: &mut Driver, address: u64) -> Result<()> {
    match driver.allocations.remove(&address) {
        Some(_) => driver.device.free(address).map_err(of_memory),
        None => require(address == 0),
    }
}

/// Kernels cannot reach this memory.
fn allocate_host(driver: &mut Driver, address: Pointer<usize>, len: usize) -> Result<()> {
    let mut block = Vec::new();
    block
        .try_reserve_exact(len.saturating_add(HOST_ALIGN))
        .map_err(|_| CUDA_ERROR_OUT_OF_MEMORY)?;
    let start = (block.as_mut_ptr() as usize).next_multiple_of(HOST_ALIGN);
    address.set(start)?;
    driver.host_blocks.insert(start, block);
    Ok(())
}

/// Whether there is anything to do in this range of device memory.
fn check_range(driver: &Driver, address: u64, len: usize) -> Result<bool> {
    if len > 0 {
        let (start, size) = driver.device.extent(address).map_err(of_memory)?;
        require(len as u64 <= start + size - address)?;
    }
    Ok(len > 0)
}

fn upload(driver: &mut Driver, to: u64, from: Pointer<u8>, len: usize) -> Result<()> {
    if check_range(driver, to, len)? {
        driver.device.write(to, from.bytes(len)?).map_err(of_memory)?;
    }
    Ok(())
}

fn download(driver: &Driver, to: Pointer<u8>, from: u64, len: usize) -> Result<()> {
    if check_range(driver, from, len)? {
        driver.device.read(from, to.bytes_mut(len)?).map_err(of_memory)?;
    }
    Ok(())
}

fn copy_within(driver: &mut Driver, to: u64, from: u64, len: usize) -> Result<()> {
    if check_range(driver, from, len)? {
        let mut bytes = vec![0; len];
        driver.device.read(from, &mut bytes).map_err(of_memory)?;
        driver.device.write(to, &bytes).map_err(of_memory)?;
    }
    Ok(())
}

fn copy_anywhere(
    driver: &mut Driver,
    to: Pointer<u8>,
    from: Pointer<u8>,
    len: usize,
) -> Result<()> {
    let on_device = |pointer: Pointer<u8>| {
        Some(pointer.address() as u64).filter(|&address| driver.device.extent(address).is_ok())
    };
    match (on_device(to), on_device(from)) {
        (Some(to), Some(from)) => copy_within(driver, to, from, len),
        (Some(to), None) => upload(driver, to, from, len),
        (None, Some(from)) => download(driver, to, from, len),
        (None, None) => {
            let bytes = from.bytes(len)?.to_vec();
            to.bytes_mut(len).map(|to| to.copy_from_slice(&bytes))
        }
    }
}

fn fill(driver: &mut Driver, to: u64, element: &[u8], count: usize) -> Result<()> {
    require(to.is_multiple_of(element.len() as u64))?;
    if check_range(driver, to, count.saturating_mul(element.len()))? {
        driver.device.write(to, &element.repeat(count)).map_err(of_memory)?;
    }
    Ok(())
}
