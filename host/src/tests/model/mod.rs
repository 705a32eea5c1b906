//! Random sequences of what an agent and a person do, against real git, with an oracle that shares
//! no logic with docent. `DOCENT_SEEDS=0..20000` runs other seeds than the usual ones.

mod agent;
mod oracle;

use super::*;
use agent::Agent;
use oracle::{Copy, Memory, Tree, UPSTREAM, differing, identity, names_of, read_tree};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

const SEEDS: &str = "0..240";
const STEPS: usize = 12;

struct Remark {
    text: String,
    id: String,
    path: String,
    copy: Copy,
    identity: String,
    is_resolved: bool,
}

struct Sequence {
    agent: Agent,
    tab: Tab,
    world: World,
    session: String,
    base: Tree,
    approved: Memory,
    seen: Option<Memory>,
    remarks: Vec<Remark>,
    renames: Vec<(String, String)>,
    /// The paths that have been in the change at some time.
    touched: BTreeSet<String>,
    /// The paths that have differed from the last round at some time since.
    touched_in_round: BTreeSet<String>,
    log: Vec<String>,
}

impl Sequence {
    fn start(seed: u64) -> Self {
        let (mut agent, mut world) = Agent::start(seed);
        world.size = (160, 90);
        let base = read_tree(&world);
        let log = vec![agent.edit(&world), agent.edit(&world)];
        let (session, tab) = world.review("");
        let approved = Memory::of(&base);
        Sequence {
            agent,
            tab,
            world,
            session,
            base,
            approved,
            seen: None,
            remarks: vec![],
            renames: vec![],
            touched: BTreeSet::new(),
            touched_in_round: BTreeSet::new(),
            log,
        }
    }

    fn run(&mut self) {
        for step in 1..=STEPS {
            let now = read_tree(&self.world);
            self.touched.extend(differing(&now, &self.base));
            self.touched_in_round.extend(self.seen.iter().flat_map(|seen| differing(&now, &seen.tree)));
            let done = match self.agent.random.u8(..24) {
                0..=5 => self.agent.edit(&self.world),
                6 => self.rename(),
                7..=10 => self.agent.use_git(&self.world),
                11 | 12 => self.take_upstream(),
                13 => self.switch_away_and_back(),
                14 | 15 => self.approve_a_file(),
                16 => self.approve_hunk_by_hunk(),
                17 | 18 => self.comment(),
                19 => self.resolve(),
                20 | 21 => self.finish(false),
                _ => self.finish(true),
            };
            self.log.push(done);
            // Several things often happen between two looks.
            if step == STEPS || self.agent.random.u8(..3) == 0 {
                self.log.push("verify".into());
                self.verify();
            }
        }
    }

    fn memories(&mut self) -> impl Iterator<Item = &mut Memory> {
        [&mut self.approved].into_iter().chain(&mut self.seen)
    }

    fn rename(&mut self) -> String {
        let Some((from, to)) = self.agent.rename(&self.world) else { return "nothing to rename".into() };
        if let Some(seen) = self.seen.as_mut().filter(|seen| seen.unknown.contains(&from)) {
            seen.unknown.insert(to.clone());
        }
        self.renames.push((from.clone(), to.clone()));
        format!("rename {from} to {to}")
    }

    fn take_upstream(&mut self) -> String {
        let done = self.agent.take_upstream(&self.world);
        self.follow_base();
        done
    }

    fn follow_base(&mut self) {
        let commit = self.agent.base(&self.world);
        let show =
            |path: &String| Copy { text: self.world.git(&format!("show {commit}:{path}")), is_executable: false };
        let after: Tree = self.base.keys().map(|path| (path.clone(), show(path))).collect();
        let (before, renames) = (std::mem::replace(&mut self.base, after.clone()), self.renames.clone());
        self.memories().for_each(|memory| memory.base_moved([&before, &after], &renames));
    }

    fn switch_away_and_back(&mut self) -> String {
        let base = self.agent.base(&self.world);
        let branch = self.world.git("branch --show-current");
        self.world.commit();
        self.world.sh(&format!("git switch -qC other {base}"));
        let listed = self.world.call("comment-list", json!({ "sessionId": self.session }));
        assert_eq!(listed["comments"], json!([]), "another branch has this one's comments");
        assert_eq!(self.world.unapproved(), "");
        self.world.git(&format!("switch --quiet {}", branch.trim()));
        "switch away and back".into()
    }

    fn files(&self) -> Vec<Value> {
        let review = self.world.call("review", json!({ "sessionId": self.session }));
        review["review"]["files"].as_array().unwrap().clone()
    }

    fn approve_a_file(&mut self) -> String {
        let Some(file) = self.agent.pick(self.files()) else { return "nothing to approve".into() };
        let path = file["path"].as_str().unwrap();
        let approvals = self.world.call("approvals", json!({ "sessionId": self.session }));
        // On a file that is approved already, the key would take that back.
        if !approvals["files"]
            .as_array()
            .unwrap()
            .iter()
            .any(|left| left["path"] == path && left["reason"] != "only-in-index")
        {
            return format!("{path} is approved");
        }
        self.world.call("navigate", json!({ "sessionId": self.session, "file": path, "hunk": 1 }));
        self.tab.sync().approve_file();
        let now = read_tree(&self.world);
        for (former, _) in self.renames.iter().filter(|(former, _)| names_of(former, &self.renames).contains(&path)) {
            self.approved.supersede(former);
        }
        for name in [path].into_iter().chain(file["previousPath"].as_str()) {
            self.approved.read(name, &now);
        }
        format!("approve {path}")
    }

    /// As a person does who reads all that is left, with `u` and `a`.
    fn approve_hunk_by_hunk(&mut self) -> String {
        let Some(file) = self.files().into_iter().next() else { return "nothing to approve".into() };
        self.world.call("navigate", json!({ "sessionId": self.session, "file": file["path"], "hunk": 1 }));
        self.tab.sync();
        let mut presses = 0;
        while !self.tab.press("u").text().contains("Everything here is approved") {
            presses += 1;
            assert!(presses < 100, "the approving never ends on\n{}", self.tab.text());
            self.tab.press("a").sync();
        }
        self.approved.read_all(&read_tree(&self.world));
        format!("approve {presses} hunks")
    }

    fn comment(&mut self) -> String {
        let (now, files) = (read_tree(&self.world), self.files());
        let shown = now.iter().filter(|(path, _)| files.iter().any(|file| file["path"] == **path));
        let lines = shown.flat_map(|(path, copy)| copy.text.lines().zip(1..).map(move |line| (path, copy, line)));
        let Some((path, copy, (_, number))) = self.agent.pick(lines.filter(|(.., (line, _))| line.starts_with(' ')))
        else {
            return "nothing to comment on".into();
        };
        let text = format!("Remark{}.", self.remarks.len());
        let id = comment(&self.world, &mut self.tab, &self.session, (path, number), &text);
        let identity = identity(copy, number as usize);
        self.remarks.push(Remark { text, id, path: path.clone(), copy: copy.clone(), identity, is_resolved: false });
        format!("comment on {path}:{number}")
    }

    fn resolve(&mut self) -> String {
        let Some(remark) = self.agent.pick(self.remarks.iter_mut().filter(|remark| !remark.is_resolved)) else {
            return "nothing to resolve".into();
        };
        self.world.call("comment-resolve", json!({ "sessionId": self.session, "commentId": remark.id }));
        remark.is_resolved = true;
        format!("resolve {}", remark.text)
    }

    fn finish(&mut self, wants_to_approve: bool) -> String {
        let screen = self.tab.sync().quit();
        let listed = |remark: &&Remark| screen.lines().any(|line| line.contains('┃') && line.contains(&remark.text));
        let in_summary: Vec<_> = self.remarks.iter().filter(listed).map(|remark| &remark.text).collect();
        let approves = wants_to_approve && self.tab.viewer.is_active() && screen.contains("Approve all");
        if approves && self.tab.press("a").viewer.is_active() {
            self.tab.press("a");
        } else if self.tab.viewer.is_active() {
            self.tab.press("enter");
        }

        let outcome = self.world.outcome(&self.session);
        let owed: Vec<_> =
            self.remarks.iter().filter(|remark| !remark.is_resolved).map(|remark| &remark.text).collect();
        let mut delivered: Vec<_> = outcome["comments"].as_array().unwrap().iter().map(|one| &one["summary"]).collect();
        delivered.sort_by_key(|text| text.as_str());
        assert_eq!(outcome["finished"], true, "{}", self.tab.text());
        assert!(!outcome["warning"].to_string().contains("not recorded"), "{outcome}");
        assert_eq!(json!([in_summary, delivered]), json!([owed, owed]), "{screen}");

        let now = read_tree(&self.world);
        if approves {
            self.approved.read_all(&now);
        }
        assert!(outcome["verdict"] != "approved" || self.approved.unread(&now).is_empty(), "{screen}");
        assert_eq!(outcome["verdict"] == "changes", !approves && !owed.is_empty(), "{screen}");
        let mut seen = Memory::of(&now);
        seen.unknown = self.touched.iter().filter(|path| now.get(*path) == self.base.get(*path)).cloned().collect();
        if let Some(last) = &self.seen {
            let may_have_left_round = |path: &String| last.unknown.contains(path) || last.has_same_work(path, &now);
            seen.unknown.extend(std::mem::take(&mut self.touched_in_round).into_iter().filter(may_have_left_round));
        }
        self.seen = Some(seen);
        assert_eq!(self.world.open(""), self.session);
        self.tab.sync();
        format!("finish with {}", outcome["verdict"])
    }

    fn verify(&mut self) {
        let now = read_tree(&self.world);
        self.verify_check(&now);
        if let Some(seen) = &self.seen {
            seen.verify_round(&now, &self.base, &self.world.next_round());
        }
        for remark in &self.remarks {
            let comment = find_comment(&self.world, &self.session, &remark.text);
            if comment["outdated"] == true {
                assert_ne!(now.get(&remark.path), Some(&remark.copy), "its file is the same: {comment}");
            } else {
                let copy = &now[comment["filePath"].as_str().unwrap()];
                assert_eq!(identity(copy, comment["line"].as_u64().unwrap() as usize), remark.identity, "{comment}");
            }
        }
    }

    fn verify_check(&self, now: &Tree) {
        let (unapproved, unread) = (self.world.unapproved(), self.approved.unread(now));
        assert!(unread.is_empty() || !unapproved.is_empty(), "check passes, and {unread:?} is not approved");
        if !unread.is_empty() {
            return;
        }
        let staged = self.world.git("diff --cached --no-renames --unified=0");
        let mut added =
            staged.lines().filter(|line| !line.starts_with("+++")).filter_map(|line| line.strip_prefix('+'));
        if let Some(line) = added.find(|line| !line.starts_with(UPSTREAM) && !self.approved.lines.contains(*line)) {
            assert_ne!(unapproved, "", "check passes, and the index has {line}");
        }
        let is_about_index = unapproved.split(", ").all(|file| file.ends_with("(only-in-index)"));
        let index_differs = || !self.world.git("ls-files --modified --others").is_empty();
        let is_excused = !self.approved.is_sure(now) || (is_about_index && index_differs());
        assert!(unapproved.is_empty() || is_excused, "all is approved, and check names {unapproved}");
    }
}

#[test]
fn what_docent_says_is_true_after_any_sequence() {
    let seeds = std::env::var("DOCENT_SEEDS").unwrap_or(SEEDS.into());
    let (first, end) = seeds.split_once("..").unwrap();
    let fails = |seed: &u64| {
        let mut sequence = Sequence::start(*seed);
        let has_failed = catch_unwind(AssertUnwindSafe(|| sequence.run())).is_err();
        if has_failed {
            eprintln!("Seed {seed} failed after: {}\n{}", sequence.log.join(" | "), sequence.tab.text().trim_end());
        }
        has_failed
    };
    let seeds = parking_lot::Mutex::new(first.parse().unwrap()..end.parse().unwrap());
    let work = || std::iter::from_fn(|| seeds.lock().next()).filter(fails).collect::<Vec<_>>();
    let failed: Vec<_> = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().unwrap().get();
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert_eq!(failed, [0; 0]);
}
