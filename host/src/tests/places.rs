//! The reader keeps their place while the file under them goes and comes back.

use super::*;

fn reading_the_middle_of_a_file() -> (World, Tab) {
    let text = numbered("beta", 200);
    let world = World::new(&[("a.txt", "a\n"), ("m.txt", &text), ("z.txt", "z\n")]);
    world.write("a.txt", "changed\n");
    world.write("z.txt", "changed\n");
    world.write("m.txt", &text.replace("0;", "0!"));
    let (_, mut tab) = world.review("");
    tab.enter("/", "beta 120!").cursor_on("beta 120!").press("esc");
    (world, tab)
}

#[test]
fn a_rename_keeps_the_place_and_the_filter_knows_the_old_name() {
    let (world, mut tab) = reading_the_middle_of_a_file();
    world.git("mv m.txt renamed.txt");
    tab.sync().cursor_on("beta 120!").sees(&["renamed.txt"]);
    tab.enter("f", "m.txt").cursor_on("beta 120!");
}

#[test]
fn a_save_that_empties_the_file_for_a_moment_keeps_the_place() {
    let (world, mut tab) = reading_the_middle_of_a_file();
    let text = world.read("m.txt");
    world.write("m.txt", "");
    assert!(!tab.sync().text().contains("beta 120!"));
    world.write("m.txt", &text);
    tab.sync().cursor_on("beta 120!");
}

#[test]
fn stash_and_pop_keep_the_place() {
    let (world, mut tab) = reading_the_middle_of_a_file();
    world.git("stash");
    tab.sync().sees(&["No changes"]);
    world.git("stash pop");
    tab.sync().cursor_on("beta 120!");
}

#[test]
fn an_edit_takes_back_the_notice_that_everything_is_approved() {
    let world = World::new(&[("a.txt", "a\n")]);
    world.write("a.txt", "b\n");
    let (_, mut tab) = world.review("");
    tab.press("a").sees(&["Everything here is approved"]);
    world.write("a.txt", "b\nc\n");
    assert!(!tab.sync().text().contains("Everything here is approved"));
}

#[test]
fn a_failed_run_stays_in_a_narrow_bar() {
    let mut world = World::new(&[("a.txt", "a\n")]);
    world.size = (20, 70);
    world.write("a.txt", "b\n");
    finishing::record_run(&world, "", 1);
    let (_, mut tab) = world.review("");
    tab.sync().press("n").sees(&["This is the last file", "npm test: ", "c comment", "q finish"]);
}
