//! Values that count their own changes, and caches that are keyed on those counts.
//!
//! Nothing in the viewer is ever told that it is out of date. A derived value is stored with the revisions of its
//! inputs, and is worked out again when they differ.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Revision(u64);

impl Revision {
    pub fn next(self) -> Revision {
        Revision(self.0 + 1)
    }
}

/// A value that can be read freely, and changed only through [`Tracked::edit`].
#[derive(Default)]
pub struct Tracked<T> {
    value: T,
    revision: Revision,
}

impl<T> Tracked<T> {
    pub fn new(value: T) -> Self {
        Tracked { value, revision: Revision::default() }
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn edit(&mut self) -> &mut T {
        self.revision = self.revision.next();
        &mut self.value
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Remembers the value that was worked out for the last key.
pub struct Memo<Key, Value>(RefCell<Option<(Key, Rc<Value>)>>);

impl<Key, Value> Default for Memo<Key, Value> {
    fn default() -> Self {
        Memo(RefCell::new(None))
    }
}

impl<Key: PartialEq, Value> Memo<Key, Value> {
    pub fn get(&self, key: Key, work_out: impl FnOnce() -> Value) -> Rc<Value> {
        if let Some((known_key, value)) = &*self.0.borrow()
            && *known_key == key
        {
            return value.clone();
        }
        let value = Rc::new(work_out());
        self.0.replace(Some((key, value.clone())));
        value
    }
}

#[test]
fn a_derived_value_is_worked_out_again_only_after_an_edit() {
    let mut input = Tracked::new(1);
    let memo = Memo::default();
    let first = memo.get(input.revision(), || *input * 2);
    assert!(Rc::ptr_eq(&first, &memo.get(input.revision(), || *input * 2)));
    *input.edit() = 5;
    assert_eq!(*memo.get(input.revision(), || *input * 2), 10);
}
