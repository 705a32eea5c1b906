//! Gives many files their patches with as few gits as it can.

use super::{File, MAX_NAMED_FILES, Origin, SMALL_FILE_BYTES, steps};
use docent_error::LogError;
use docent_git::{Comparison, Entry};
use docent_system::notifier::ChangeNotifier;
use docent_system::pool::{Pool, Priority};
use std::collections::HashMap;
use std::sync::Arc;

/// A file that git has listed, and has yet to compare.
struct Waiting<'a> {
    file: &'a Arc<File>,
    comparison: &'a Comparison,
    entry: &'a Entry,
}

/// `progress` is called after each file.
pub fn compare(files: &[Arc<File>], progress: &dyn Fn()) {
    let mut waiting = Vec::new();
    for file in files.iter().filter(|file| !file.is_compared()).map(File::listed_by_git) {
        if let Origin::Tracked { comparison, entry } = &file.origin
            && !file.is_compared()
        {
            waiting.push(Waiting { file, comparison, entry });
        }
    }
    if waiting.len() > 1 {
        compare_in_one_git(&waiting, progress);
    }
    steps::compare_together(files);
    for file in files.iter().filter(|file| !file.is_compared()) {
        file.wait_until_compared();
        progress();
    }
}

/// Compares files that a window is waiting for, in the pool and ahead of the rest.
pub fn compare_urgently(mut files: Vec<Arc<File>>, pool: &Pool, notifier: &ChangeNotifier) {
    files.retain(|file| !file.is_compared() && file.claim_urgent_comparison());
    let start = |files: Vec<Arc<File>>| {
        let notifier = notifier.clone();
        pool.spawn(Priority::Urgent, move |_| {
            compare(&files, &|| notifier.notify());
            notifier.notify();
        });
    };
    // A big file must not hold up the small ones beside it.
    let (small, big): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.size <= SMALL_FILE_BYTES);
    for file in big {
        start(vec![file]);
    }
    if !small.is_empty() {
        start(small);
    }
}

fn compare_in_one_git(files: &[Waiting], progress: &dyn Fn()) {
    // A file that was kept from an earlier listing has the same old side in the latest one.
    let Some(latest) = files.iter().map(|file| file.comparison).max_by_key(|comparison| comparison.made_at) else {
        return;
    };
    let entries: Vec<_> = files.iter().map(|file| file.entry).collect();
    let named = (files.len() <= MAX_NAMED_FILES).then_some(entries.as_slice());
    let mut by_path: HashMap<_, _> =
        files.iter().map(|waiting| (waiting.entry.path.as_slice(), waiting.file)).collect();
    let mut spill = files[0].file.new_spill_file();
    let result = latest.patches(named, |patch| {
        if let Some(file) = by_path.remove(patch.path()) {
            file.set_patch(Some(patch), &mut spill);
            progress();
        }
    });
    if result.or_debug("comparing several files").is_some() {
        // Git prints nothing for a file that was only touched.
        for file in by_path.values() {
            file.set_patch(None, &mut spill);
        }
        return;
    }
    // One file that git cannot read ends the whole run. Halving finds it, and spares the rest.
    let rest: Vec<_> = files.iter().map(|waiting| waiting.file.clone()).filter(|file| !file.is_compared()).collect();
    for part in rest.chunks(rest.len().div_ceil(2).clamp(1, MAX_NAMED_FILES)) {
        compare(part, progress);
    }
}
