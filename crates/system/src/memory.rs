//! Keeps glibc's allocator from doubling the daemon's memory. Other systems' need no help.

/// Left alone, it has a heap for each thread and holds on to big buffers. Call this before any thread starts.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, value) in [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 128 << 10)] {
        // SAFETY: it takes two numbers.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// Returns the free pages inside the heap to the system, after work that needed many.
pub fn give_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that has been freed.
    unsafe {
        libc::malloc_trim(0)
    };
}
