//! Keeps glibc's allocator from doubling the daemon's memory. On other systems these functions do nothing.

/// Makes all threads share one heap, and gives each big buffer its own mapping so that freeing it returns the memory.
/// By default glibc has a heap for each thread and holds on to such buffers. Call this before any thread starts.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, value) in [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 128 << 10)] {
        // SAFETY: `mallopt` takes two integers and no pointer.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// Returns the free pages inside the heap to the system, after work that needed many.
pub fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` touches only memory that has been freed.
    unsafe {
        libc::malloc_trim(0)
    };
}
